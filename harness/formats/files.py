"""Writing a file so that it appears whole or not at all, under a safe name."""

import os
import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from callmark.contract.digests import digest_of

LONGEST_NAME = 80

# Windows keeps these names for devices, whatever follows a dot.
_DEVICE_NAME = re.compile(r"(CON|PRN|AUX|NUL|(COM|LPT)[\d¹²³])(?=\.|$)", re.IGNORECASE)
# Windows' "access denied" and "sharing violation", which it gives for a file that is open elsewhere.
_IN_USE_CODES = (5, 32)
_SECONDS_TO_WAIT_FOR_READERS = 2.0


def move(source: Path, target: Path) -> None:
    """Rename a file or folder, replacing any file at `target`. Raises as `require_closed` does."""
    _when_closed(source.replace, target)


def require_closed(paths: Iterable[Path]) -> None:
    """Raise `PermissionError` if Windows keeps one of these files from being replaced, since it is open.

    Call it before replacing files that belong together. Renaming a file to its own name is the test.
    """
    for path in paths:
        if path.is_file():
            _when_closed(path.rename, path)


def _when_closed(rename_to: Callable[[Path], object], target: Path) -> None:
    """Virus scanners and indexers hold a new file open for a moment, so a refusal is retried."""
    deadline = time.monotonic() + _SECONDS_TO_WAIT_FOR_READERS
    while True:
        try:
            rename_to(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE_CODES:
                raise
            if time.monotonic() > deadline:
                raise PermissionError(
                    f"{target} is open in another program, or is read-only. "
                    "Close it, and run the command again."
                ) from error
        time.sleep(0.05)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which replaces `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:16]}{path.suffix}")
    try:
        yield draft
        move(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, so that `path` never holds only part of it."""
    with whole_file(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def work_folder(output: Path) -> Path:
    """Create and return the folder for unfinished work inside `output`. Git ignores it."""
    ignore = output / ".work" / ".gitignore"
    if not ignore.exists():
        write_whole(ignore, "*\n")
    return ignore.parent


def relative_path(path: str | Path, start: Path) -> str:
    """`path` as seen from the folder `start`, with forward slashes. It stays absolute on another drive."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        return Path(path).as_posix()


def safe_name(text: str) -> str:
    """A readable file name for any text, on any operating system. A hash keeps altered names apart."""
    plain = re.sub(r"[^\w.+-]+", "-", text).strip(".-")[:LONGEST_NAME]
    plain = f"_{plain}" if _DEVICE_NAME.match(plain) else plain
    return plain if plain == text and plain else f"{plain or 'unnamed'}-{digest_of(text)[:6]}"
