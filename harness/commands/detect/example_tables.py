"""Reads the tables of examples, and finds the recording that each row was labelled in."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from callmark.commands.detect.recordings import absolute, find_audio
from callmark.contract.errors import InputError
from callmark.formats.annotations.matching import RecordingIndex, find_recordings
from callmark.formats.annotations.reading import read_annotation_file
from callmark.formats.audio_files import is_audio_file

POS, NEG, UNK = "POS", "NEG", "UNK"
_log = logging.getLogger("callmark")


def read_example_tables(
    tables: Sequence[Path], sources: Sequence[Path], searched: Sequence[Path], label_column: str | None
) -> pd.DataFrame:
    """The rows of all tables.

    Args:
        tables: The annotation files.
        sources: What `--from` named: a recording for each table, or any files and folders to look in.
        searched: The recordings to be searched, which are looked in too, as are those beside a table.
        label_column: The column that holds the labels, if not the usual one.

    Returns:
        The columns of `read_annotations`, and each row's `table`, label `column`, `kind` (POS, NEG or UNK)
        and recording's `path`, which is None if it was not found.
    """
    files = [path for source in sources for path in find_audio([source]).paths]
    is_paired = len(sources) == len(tables) and not any(source.is_dir() for source in sources)
    parts = []
    for index, table in enumerate(tables):
        rows = _read(table, label_column)
        if is_paired:
            rows = _in_recording(rows, table, _partner(tables, files, index))
        else:
            beside = filter(is_audio_file, absolute(table).parent.iterdir())
            rows = _in_any_recording(rows, table, files, [*searched, *beside])
        parts.append(rows)
    return pd.concat(parts, ignore_index=True)


def _read(table: Path, label_column: str | None) -> pd.DataFrame:
    if is_audio_file(table):
        raise InputError(f"{table} is audio. Name the table with --examples, and its recording with --from.")
    annotations = read_annotation_file(table, label_column)
    if annotations.doubt:
        _log.warning("%s: %s", table, annotations.doubt)
    rows = annotations.sounds.frame()
    rows["kind"] = rows["certain"].map({True: POS, False: UNK})
    # In any format, a row labelled NEG or UNK is so for every target.
    marks = rows["label"].str.upper()
    is_mark = marks.isin([NEG, UNK])
    rows = rows.assign(kind=rows["kind"].mask(is_mark, marks), label=rows["label"].mask(is_mark, ""))
    if annotations.negatives is not None:
        rows = pd.concat([rows, annotations.negatives.frame().assign(kind=NEG)], ignore_index=True)
    if rows.empty:
        raise InputError(f"{table}: it has no labelled sounds. Label at least one call.")
    return rows.assign(
        table=pd.Series([table] * len(rows), rows.index, object), column=annotations.label_column
    )


def _partner(tables: Sequence[Path], files: Sequence[Path], index: int) -> Path:
    """Tables and recordings pair up in the order given, unless all their names show another order."""
    if len({file.stem.casefold() for file in files}) == len(files):
        by_name = [RecordingIndex(files).of_table(table) for table in tables]
        if set(by_name) == set(files):
            return by_name[index] or files[index]
    return files[index]


def _with_paths(rows: pd.DataFrame, paths: Sequence[Path | None]) -> pd.DataFrame:
    return rows.assign(path=pd.Series(paths, rows.index, object))


def _in_recording(rows: pd.DataFrame, table: Path, recording: Path) -> pd.DataFrame:
    named = find_recordings(rows["file"], table, RecordingIndex([recording]))
    is_here = [not file or path is not None for file, path in zip(rows["file"], named, strict=True)]
    if not any(is_here):
        files = ", ".join(rows["file"].unique()[:5])
        raise InputError(f"{table}: its rows are in {files}, not in {recording.name}. Name one with --from.")
    if others := is_here.count(False):
        _log.warning(
            "%s: %d row(s) are in other recordings, and are not used. Leave out --from to use them all.",
            *(table, others),
        )
    return _with_paths(rows[is_here], [recording] * sum(is_here))


def _in_any_recording(
    rows: pd.DataFrame, table: Path, named: Sequence[Path], others: Sequence[Path]
) -> pd.DataFrame:
    paths = find_recordings(rows["file"], table, RecordingIndex(named))
    if len(named) == 1:
        paths = [path if file else named[0] for file, path in zip(rows["file"], paths, strict=True)]
    is_missing = [path is None for path in paths]
    elsewhere = iter(find_recordings(rows["file"][is_missing], table, RecordingIndex(others)))
    paths = [
        path or next(elsewhere) or _as_written(file, table)
        for file, path in zip(rows["file"], paths, strict=True)
    ]
    return _with_paths(rows, paths)


def _as_written(file: str, table: Path) -> Path | None:
    path = absolute(table.parent / file.replace("\\", "/"))
    return path if is_audio_file(path) and path.is_file() else None
