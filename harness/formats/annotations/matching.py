"""Finds the recording that each row of an annotation table belongs to."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from callmark.contract.errors import InputError
from callmark.formats.audio_files import is_audio_file

LOSSY_SUFFIXES = frozenset({".mp3", ".ogg", ".opus", ".m4a", ".aac"})
# What annotation programs and people add to a recording's name: a.Table.1.selections, a.wav, a_labels.
_TABLE_ENDING = re.compile(
    r"(\.table\.\d+\.selections|\.selections?|\.birdnet(\..*)?|[._ -](labels?|annotations?|annot))$",
    re.IGNORECASE,
)


def _key(name: str) -> str:
    # macOS hands out accented file names in another Unicode form than people type them.
    return unicodedata.normalize("NFC", name).casefold()


def _without_audio_suffix(name: str) -> str:
    return Path(name).stem if is_audio_file(Path(name)) else name


def path_parts(written: str) -> list[str]:
    """The folders and the name in a path that was written on any operating system."""
    return [part for part in re.split(r"[/\\]", written) if part not in ("", ".", "..")] or [written]


def recording_stem(table: Path) -> str:
    """The stem of the recording that the file `table` is named after: "a" for a.Table.1.selections.txt."""
    return _without_audio_suffix(_TABLE_ENDING.sub("", table.stem) or table.stem)


class RecordingIndex:
    """Audio files, looked up by name whatever its letter case and suffix."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._by_stem: dict[str, list[Path]] = {}
        self.folder_names: set[str] = set()
        for path in dict.fromkeys(files):
            self._by_stem.setdefault(_key(path.stem), []).append(path)
            self.folder_names.add(_key(_folder_of(path).name))

    def called(self, name: str) -> list[Path]:
        """The files whose name or stem is `name`."""
        return self._by_stem.get(_key(_without_audio_suffix(name))) or self._by_stem.get(_key(name), [])

    def of_table(self, table: Path) -> Path | None:
        """The recording that the file `table` is named after, or None. Of namesakes, the nearest."""
        for name in (table.stem, recording_stem(table), table.stem.rpartition(".")[0]):
            if files := self.called(name):
                return _best_match(files, [name], table)
        return None


def find_recordings(files: Collection[str], table: Path, recordings: RecordingIndex) -> list[Path | None]:
    """The recording of each row of the file `table`. `files` is its `file` column from `read_annotations`.

    A row that names a file gets the one of `recordings` with that name and the most folders in common. A row
    that names none gets the recording that the table is named after. The result is None where there is no
    such recording, and an InputError is raised where several fit equally well.
    """
    found: dict[str, Path | None] = {}
    claims: dict[Path, list[str]] = {}
    for written in dict.fromkeys(files):
        found[written] = path = _named(written, table, recordings) if written else recordings.of_table(table)
        if path and len(path_parts(written)) > 1:
            claims.setdefault(path, []).append(written)
    for path, rivals in claims.items():
        found |= dict.fromkeys(_other_recordings(path, rivals, table))
    return [found[written] for written in files]


def _folder_of(path: Path) -> Path:
    return Path(os.path.abspath(path)).parent  # noqa: PTH100 (resolving a link would lose its folder)


def _common_ending(first: Sequence[str], second: Sequence[str]) -> int:
    """How many folders, counted from the innermost, two paths have in common."""
    equal = [_key(a) == _key(b) for a, b in zip(reversed(first), reversed(second), strict=False)]
    return [*equal, False].index(False)


def _named(written: str, table: Path, recordings: RecordingIndex) -> Path | None:
    *folders, name = parts = path_parts(written)
    files = recordings.called(name)
    if folders and not any(_common_ending(folders, _folder_of(path).parts) for path in files):
        # Recordings get moved, so an unknown folder is no obstacle. A folder that is here is another site.
        is_known = _key(folders[-1]) in recordings.folder_names
        files = [path for path in files if not (is_known or (_folder_of(path).parent / folders[-1]).is_dir())]
    return _best_match(files, parts, table) if files else None


def _best_match(files: list[Path], parts: list[str], table: Path) -> Path:
    if len(files) == 1:
        return files[0]
    *folders, name = parts
    table_folder = _folder_of(table)

    def fit(path: Path) -> tuple[int, ...]:
        folder = _folder_of(path)
        return (
            folder == table_folder.joinpath(*folders),
            _common_ending(folders, folder.parts),
            folder.is_relative_to(table_folder),
            len(set(folder.parts) & set(table_folder.parts)),
            name in (path.name, path.stem),
            # Of a recording and its converted copies, the lossless one was labelled.
            path.suffix.lower() not in LOSSY_SUFFIXES,
        )

    best, *others = sorted(files, key=fit, reverse=True)
    if others and fit(others[0]) == fit(best):
        raise InputError(
            f"{table}: both {best} and {others[0]} could be its recording {name!r}. "
            "Put the table beside its recording, give the folder in the table, or use `detect`'s --from."
        )
    return best


def _other_recordings(path: Path, rivals: list[str], table: Path) -> list[str]:
    """Of several paths in a table that led to one file, those that mean a namesake in another folder."""
    folders = {written: path_parts(written)[:-1] for written in rivals}
    shared = {written: _common_ending(folders[written], _folder_of(path).parts) for written in rivals}
    best = max(rivals, key=lambda written: shared[written])
    others = [
        written
        for written in rivals
        if _common_ending(folders[written], folders[best]) < min(len(folders[written]), len(folders[best]))
    ]
    if tied := [written for written in others if shared[written] == shared[best]]:
        raise InputError(
            f"{table}: both {best} and {tied[0]} could be {path}. Keep recordings in the table's folders."
        )
    return others
