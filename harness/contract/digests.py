"""SHA-256 hashes of values, files and folders."""

import hashlib
import json
import os
import time
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from callmark.contract.change_times import change_time_ns

_SETTLED_NANOSECONDS = 2 * 10**9


def digest_of(*values: object) -> str:
    """SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    """SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Stamp(NamedTuple):
    """What the file system says of a file. Any write or replacement changes it, even one that is undone."""

    size: int
    modified_ns: int
    changed_ns: int
    inode: int


def stamp_of(path: str | Path) -> Stamp | None:
    """The stamp of a file or folder, or None if there is none."""
    try:
        status = os.stat(path)  # noqa: PTH116 - called thousands of times, on text
    except (OSError, ValueError):
        return None
    return Stamp(status.st_size, status.st_mtime_ns, change_time_ns(path, status), status.st_ino)


def remembered_digest(path: str | Path) -> str:
    """As `file_digest`, but read again only if the file's stamp has changed. Empty if it can't be read."""
    stamp = stamp_of(path)
    if stamp is None:
        return ""
    # On a file system with a coarse clock, a file that was just written may change and keep its stamp.
    is_settled = time.time_ns() - stamp.changed_ns > _SETTLED_NANOSECONDS
    try:
        return _digest_at(path, stamp) if is_settled else file_digest(Path(path))
    except OSError:
        return ""


@lru_cache(maxsize=100_000)
def _digest_at(path: str | Path, stamp: Stamp) -> str:
    return file_digest(Path(path))


def sorted_paths(paths: Iterable[Path]) -> list[Path]:
    """The paths in one order on every operating system. `sorted` ignores their case on Windows."""
    return sorted(paths, key=lambda path: path.parts)


def files_in(path: Path) -> list[Path]:
    """The file at `path`, or all the files in that folder, following links. Bytecode is left out."""
    files, visited = [], set()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        visited.add(Path(folder).resolve())
        subfolders[:] = sorted(
            name
            for name in subfolders
            if name != "__pycache__" and Path(folder, name).resolve() not in visited
        )
        files += [Path(folder, name) for name in names]
    return sorted_paths(file for file in (path, *files) if file.is_file())


def content_digest(path: Path) -> str:
    """The hash of a file or of all the files in a folder; empty if there is nothing there."""
    if path.is_dir():
        return digest_of(
            [(file.relative_to(path).as_posix(), remembered_digest(file)) for file in files_in(path)]
        )
    return remembered_digest(path) if path.is_file() else ""
