"""The recordings that a user means by files and folders."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from callmark.commands.detect.project.store import PROJECT_FOLDER
from callmark.contract.errors import InputError
from callmark.data.folders import visible_files
from callmark.formats.annotations.reading import ANNOTATION_SUFFIXES
from callmark.formats.audio_files import is_audio_file

Places = str | Path | Sequence[str | Path]
_MOST_SUFFIXES_NAMED = 10


@dataclass(frozen=True)
class Found:
    """Audio files by their absolute `paths`, and the folder that all the places named share.

    Where the places lie on several Windows drives, `root` is that of the first place's drive.
    `others` counts the files beside them that are neither audio nor tables, by suffix.
    """

    paths: list[Path]
    root: Path
    others: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        passed_over = f" Passed over, as not audio: {_listed(self.others)}." if self.others else ""
        return f"Found {len(self.paths):,} recording(s): {_listed(_by_suffix(self.paths))}.{passed_over}"

    @cached_property
    def _distinct(self) -> frozenset[Path]:
        return frozenset(self.paths)

    def __contains__(self, path: object) -> bool:
        return path in self._distinct


def name_under(root: Path, path: Path) -> str:
    """A file's path from `root`, with forward slashes. On another drive, it starts at that drive's top."""
    return path.relative_to(root if path.is_relative_to(root) else path.anchor).as_posix()


def as_paths(places: Places | None) -> list[Path]:
    """One path, several or None as a list."""
    return [Path(place) for place in ([places] if isinstance(places, str | Path) else places or [])]


def absolute(path: Path) -> Path:
    """The absolute path without following links, so that names are those that the user sees."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _files_in(place: Path) -> list[Path]:
    if not place.exists():
        raise InputError(f"{place}: there is no such file or folder.")
    # A project's own clips are not recordings.
    return (
        list(visible_files(place, lambda folder: folder.name == PROJECT_FOLDER))
        if place.is_dir()
        else [place]
    )


def _by_suffix(paths: Iterable[Path]) -> Counter[str]:
    return Counter(path.suffix.lower() or "without a suffix" for path in paths)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {suffix}" for suffix, count in counts.most_common(_MOST_SUFFIXES_NAMED))


def find_audio(places: Sequence[Path]) -> Found:
    """The files named in `places`, and the recordings under its folders. There must be one at least."""
    places = [absolute(place) for place in places]
    files, named = {path for place in places for path in _files_in(place)}, set(places)
    paths = sorted((path for path in files if path in named or is_audio_file(path)), key=str)
    if not paths:
        raise InputError(f"There is no WAV, FLAC, MP3 or other audio file in {', '.join(map(str, places))}.")
    others = _by_suffix(
        path for path in files.difference(paths) if path.suffix.lower() not in ANNOTATION_SUFFIXES
    )
    folders = [place if place.is_dir() else place.parent for place in places]
    root = os.path.commonpath([folder for folder in folders if folder.is_relative_to(folders[0].anchor)])
    return Found(paths, Path(root), others)
