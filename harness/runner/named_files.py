"""Finds the files that a system names, since Python sees no `open` when a compiled library reads one.

safetensors, ONNX Runtime, HDF5 and libsndfile all open files themselves. The system still has to spell out
the path: as text in its code or in an environment variable, as a `Path`, or with `os.path.join`.
"""

# ruff: noqa: PTH100, PTH111, PTH112, PTH113

import os
import pickletools
import re
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path, PurePath
from types import CodeType

from callmark.contract.digests import Stamp, stamp_of
from callmark.plugins.inputs import Places
from callmark.plugins.neighbours import may_be_model_data
from callmark.runner.processes import bytes_written

# A system that walks through a whole corpus must not have all of it hashed.
_MOST_FILES = 1000
_LONGEST_PATH = 1000
_DISK_BLOCK_BYTES = 4096
_VARIABLE_NAME = re.compile(r"[A-Z][A-Z0-9_]+")


class NamedFiles:
    """`stamps` has each named file as it was when first named. `counts(path)` says which paths matter.

    `variable_names` has the pieces of text that look like the name of an environment variable.

    It works on text, since making a `Path` here would call the hook that `watch_paths` installs.
    """

    def __init__(self, places: Places, counts: Callable[[str], bool]) -> None:
        self.stamps: dict[str, Stamp] = {}
        self.variable_names: set[str] = set()
        self._counts = counts
        self._folders = {
            str(folder) for folder in (places.folder, places.working_folder, Path.home()) if folder
        }
        self._file_names: set[str] = set()
        self._written_at_start = bytes_written()

    def add_path(self, path: str) -> None:
        """Note a whole path that the system has built."""
        path = os.path.abspath(path)
        is_wanted = path not in self.stamps and len(self.stamps) < _MOST_FILES and self._counts(path)
        stamp = stamp_of(path) if is_wanted and may_be_model_data(path) and os.path.isfile(path) else None
        # An empty file is a flag or a lock, and holds nothing for a library to read.
        if stamp and stamp.size:
            self.stamps[path] = stamp

    def add_text(self, text: str) -> None:
        """Note a piece of text that may be a path, a folder, or the name of a file in such a folder."""
        if not 1 < len(text) < _LONGEST_PATH or not text.isprintable():
            return
        if _VARIABLE_NAME.fullmatch(text):
            self.variable_names.add(text)
        text = os.path.expanduser(text)
        if os.path.isdir(text):
            folder = os.path.abspath(text)
            self._folders.add(folder)
            paths = [f"{folder}{os.sep}{name}" for name in self._file_names]
        elif may_be_model_data(text) and not text.isidentifier():  # A bare word is rarely a file's name.
            self._file_names.add(text)
            paths = [text, *(f"{folder}{os.sep}{text}" for folder in self._folders)]
        else:
            paths = []
        for path in paths:
            self.add_path(path)

    def add_code(self, code: CodeType) -> None:
        """Note the text constants of a module and of its functions."""
        for text in _texts_in(code):
            self.add_text(text)

    def add_pickle(self, pickled: bytes) -> None:
        """Note the text in a pickled class or instance, which includes the constants of its methods."""
        for _, value, _ in pickletools.genops(pickled):
            if isinstance(value, str):
                self.add_text(value)

    def is_own_output(self, path: str) -> bool:
        """Whether the file has changed, and this process has written enough to be the cause."""
        before, now = self.stamps[path], stamp_of(path)
        if now is None or now == before:
            return False
        written = bytes_written()
        if written is None or self._written_at_start is None:
            return True
        least_needed = now.size - before.size if now.size > before.size else now.size
        printed = os.fstat(1).st_size
        return written - self._written_at_start - printed >= min(least_needed, _DISK_BLOCK_BYTES)


def watch_paths(note: Callable[[str], None]) -> None:
    """From now on, call `note` with each `Path` that is turned into text and each `os.path.join`."""

    def watched(make_path: Callable[..., object]) -> Callable[..., object]:
        @wraps(make_path)
        def wrapper(*parts: object) -> object:
            path = make_path(*parts)
            if isinstance(path, str):
                note(path)
            return path

        return wrapper

    PurePath.__str__ = watched(PurePath.__str__)  # type: ignore[method-assign, assignment]
    os.path.join = watched(os.path.join)  # type: ignore[assignment]


def _texts_in(constant: object) -> Iterator[str]:
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, CodeType | tuple):
        for item in constant.co_consts if isinstance(constant, CodeType) else constant:
            yield from _texts_in(item)
