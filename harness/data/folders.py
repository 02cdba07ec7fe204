"""Finding a data set's files in a folder, past whatever else has gathered there."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from callmark.contract.errors import InputError
from callmark.formats.tables.table import column_key

MOST_FILES = 500_000

TRAINING, VALIDATION, DEVELOPMENT = "trainingset", "validationset", "developmentset"
CHALLENGE_FILE, KIT_TEST, KIT_DEVELOPMENT = "challenge.json", "test", "development"
_NOT_SCORED = {TRAINING, "results", "leaderboards"}
# Operating systems leave these in archives and at the top of drives. Some are locked, or hold deleted files.
_SYSTEM_FOLDERS = {"__macosx", "$recycle.bin", "system volume information", "lost+found"}


def visible_files(folder: Path, skip: Callable[[Path], bool] = lambda _: False) -> Iterator[Path]:
    """Every file under a folder, in order and through links, except hidden ones and `skip`ped folders."""
    count = 0
    waiting = [(folder, frozenset[Path]())]
    while waiting:
        here, above = waiting.pop()
        if (real := here.resolve()) in above:
            continue
        with os.scandir(here) as listing:
            entries = sorted((entry.name, entry.is_dir()) for entry in listing if not _is_hidden(entry.name))
        count += len(entries)
        if count > MOST_FILES:
            raise InputError(f"{folder}: it is past the limit of {MOST_FILES:,} files. Name a folder in it.")
        yield from (here / name for name, is_folder in entries if not is_folder)
        inner = [here / name for name, is_folder in reversed(entries) if is_folder]
        waiting += [(path, above | {real}) for path in inner if not skip(path)]


def scored_files(folder: Path) -> list[Path]:
    """The visible files under `folder`, except those of a training set and of callmark's own output."""
    return list(visible_files(folder, lambda inner: column_key(inner.name) in _NOT_SCORED))


def is_kit(folder: Path) -> bool:
    """Whether `folder` is what a challenge hands to its entrants."""
    return (folder / CHALLENGE_FILE).is_file() and (folder / KIT_TEST).is_dir()


def home_of(folder: Path) -> Path:
    """The folder of the whole data set, if `folder` is its validation set or a subset; else `folder`."""
    if is_kit(folder.parent):
        return folder.parent
    if column_key(folder.parent.name) == VALIDATION:
        folder = folder.parent
    return folder.parent if column_key(folder.name) == VALIDATION else folder


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.casefold() in _SYSTEM_FOLDERS


def folders_called(key: str, folder: Path, depth: int = 3) -> list[Path]:
    """The nearest folders under this one whose name is `key`, whatever its case and punctuation."""
    level = [folder]
    for _ in range(depth):
        level = [inner for outer in level for inner in _subfolders(outer)]
        if found := [path for path in level if column_key(path.name) == key]:
            return found
    return []


def _subfolders(folder: Path) -> list[Path]:
    with os.scandir(folder) as listing:
        return sorted(Path(entry) for entry in listing if entry.is_dir() and not _is_hidden(entry.name))
