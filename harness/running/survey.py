"""Hashes and checks recordings, and remembers the answer for as long as a file stays untouched."""

import json
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

from callmark.audio import Audio
from callmark.errors import InputError
from callmark.files import file_digest, write_whole

# A file changed again within its file system's time resolution would keep its stamp.
_SETTLED_NANOSECONDS = 2 * 10**9
_HASHING_THREADS = 4


@dataclass(frozen=True)
class Surveyed:
    """`problem` names the file and says why it can't be used; it is empty for a sound one."""

    digest: str
    seconds: float
    problem: str = ""


def survey(paths: Iterable[Path], channel: int, memory: Path) -> dict[Path, Surveyed]:
    known: dict[str, list[object]] = {}
    with suppress(FileNotFoundError, ValueError):
        known = json.loads(memory.read_bytes())
    found, stamps = {}, {}
    for path in paths:
        status = path.stat()
        stamp = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, channel]
        match known.get(str(path.absolute())):
            case [earlier, str(digest), float(seconds), ""] if earlier == stamp:
                found[path] = Surveyed(digest, seconds)
            case _:
                stamps[path] = stamp if time.time_ns() - status.st_ctime_ns > _SETTLED_NANOSECONDS else None
    if stamps:
        with ThreadPoolExecutor(_HASHING_THREADS) as pool:
            for path, digest in zip(stamps, pool.map(_digest, stamps), strict=True):
                found[path] = _examine(path, channel, digest)
                known[str(path.absolute())] = [stamps[path], *astuple(found[path])]
        write_whole(memory, json.dumps(known))
    return found


def _digest(path: Path) -> str:
    try:
        return file_digest(path)
    except OSError:  # `_examine` meets the same error, and names the file.
        return ""


def _examine(path: Path, channel: int, digest: str) -> Surveyed:
    audio = Audio.open(path, channel)
    try:
        audio.check()
    except InputError as error:
        return Surveyed(digest, 0.0, str(error))
    return Surveyed(digest, audio.duration)
