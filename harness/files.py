"""Where callmark keeps things, and how a file comes to appear whole or not at all."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

LONGEST_NAME = 80


def cache_folder(*parts: str) -> Path:
    """A folder for what can be made again, under `CALLMARK_CACHE` or the user's cache folder."""
    folder = Path(os.environ.get("CALLMARK_CACHE") or platformdirs.user_cache_dir("callmark"), *parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which replaces `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    with whole_file(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def digest_of(*values: object) -> str:
    """SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def safe_name(text: str) -> str:
    """A readable file name for any text. It holds no path, and a hash keeps altered names apart."""
    plain = re.sub(r"[^\w.+-]+", "-", text).strip(".-")[:LONGEST_NAME]
    return plain if plain == text and plain else f"{plain or 'unnamed'}-{digest_of(text)[:6]}"


def content_digest(path: Path) -> str:
    """The hash of a file or of all the files in a folder; empty if there is nothing there."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        return digest_of([(file.relative_to(path).as_posix(), file_digest(file)) for file in files])
    return file_digest(path) if path.is_file() else ""
