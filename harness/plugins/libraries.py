"""Which code is installed: callmark's own, and each library's."""

import os
import platform
import re
import sys
import sysconfig
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.machinery import PathFinder
from pathlib import Path

import callmark
from callmark.contract.digests import digest_of, remembered_digest, stamp_of

_SITE_NAMES = ("site-packages", "dist-packages")
# Installers write a package's files and its RECORD at nearly the same time.
_SECONDS_TO_INSTALL = 1.0
# Looked up at import, since sysconfig reads the environment and a worker's tracer asks about each such read.
# On Windows, Python's compiled modules lie in DLLs, beside the others.
_STANDARD_LIBRARY = (sysconfig.get_path("stdlib") + os.sep, f"{sys.base_exec_prefix}{os.sep}DLLs{os.sep}")


def is_library(file: str) -> bool:
    """Whether a file belongs to a package that an installer put in place."""
    return any(f"{os.sep}{name}{os.sep}" in file for name in _SITE_NAMES)


def is_installed(file: str) -> bool:
    """Whether a file belongs to a library or to Python itself."""
    return is_library(file) or file.startswith(_STANDARD_LIBRARY)


@cache
def callmark_folders() -> tuple[str, ...]:
    """The folders of callmark's code. In a checkout, three lie side by side."""
    harness = Path(callmark.__path__[0])
    beside = [harness.with_name(name) for name in ("systems", "metrics") if harness.name == "harness"]
    return tuple(f"{folder}{os.sep}" for folder in (harness, *beside))


def callmark_digest() -> str:
    """The hash of all of callmark's code as it is on disk now, with Python's version."""
    digests = []
    for top in callmark_folders():
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = [name for name in subfolders if name != "__pycache__"]
            digests += [
                remembered_digest(f"{folder}{os.sep}{name}") for name in names if name.endswith(".py")
            ]
    return digest_of(sorted(digests), platform.python_version())


@dataclass(frozen=True)
class Library:
    """`versions` are those of the distributions that provide it. `installed` is a Unix time."""

    versions: dict[str, str]
    digest: str
    installed: float


class Libraries:
    """The libraries on an import path, as they are when each is first asked for."""

    def __init__(self, import_path: list[str]) -> None:
        self._sites = [entry for entry in import_path if is_library(entry + os.sep)]
        self._stamps = list(map(stamp_of, self._sites))
        self._found: dict[str, Library] = {}

    @property
    def is_outdated(self) -> bool:
        """Whether anything has been installed or removed since this was made."""
        return self._stamps != list(map(stamp_of, self._sites))

    def __getitem__(self, package: str) -> Library:
        if package not in self._found:
            self._found[package] = self._from_records(package) or self._from_files(package)
        return self._found[package]

    @cached_property
    def _records(self) -> dict[Path, bytes]:
        """Each distribution's list of its files, with their hashes."""
        paths = (path for site in self._sites for path in sorted(Path(site).glob("*.dist-info/RECORD")))
        return {path: b"\n" + path.read_bytes() for path in paths}

    def _from_records(self, package: str) -> Library | None:
        line = re.compile(rb"\n(%s(?:/[^,\n]*|\.[^,/\n]*)),(sha[^,\n]+)" % re.escape(package.encode()))
        named = [path for path in self._records if path.parent.name.lower().startswith(f"{package.lower()}-")]
        listed = {
            path: files for path in named or self._records if (files := line.findall(self._records[path]))
        }
        if not listed:
            return None
        hashes = []
        for record, files in listed.items():
            site, installed = str(record.parents[1]), record.stat().st_mtime + _SECONDS_TO_INSTALL
            for name, recorded in files:
                file = f"{site}{os.sep}{name.decode()}"
                stamp = stamp_of(file)
                is_edited = stamp is None or stamp.modified_ns / 1e9 > installed
                hashes.append(remembered_digest(file) if is_edited else recorded.decode())
        versions = dict(path.parent.stem.partition("-")[::2] for path in listed)
        return Library(versions, digest_of(versions, hashes), max(path.stat().st_ctime for path in listed))

    def _from_files(self, package: str) -> Library:
        """For a package that came without a list of its files, as from a Linux distribution."""
        spec = PathFinder.find_spec(package, self._sites)
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        files = [file for place in places for file in (Path(place), *sorted(Path(place).rglob("*")))]
        kept = [file for file in files if file.is_file() and file.suffix != ".pyc"]
        return Library({}, digest_of([remembered_digest(file) for file in kept]), 0.0)


def loaded_libraries() -> set[str]:
    """The top-level names of the libraries that this process has imported."""
    return {name.partition(".")[0] for name, file in loaded_files().items() if is_library(file)} - {
        "callmark"
    }


def loaded_files() -> dict[str, str]:
    """The file of each module that this process has imported."""
    # Asking a lazy module for an attribute that it lacks would load it.
    attributes = {name: getattr(module, "__dict__", {}) for name, module in sys.modules.copy().items()}
    return {
        name: file for name, known in attributes.items() if isinstance(file := known.get("__file__"), str)
    }
