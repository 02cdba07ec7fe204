"""Reads the annotation tables of a labelled folder, and finds the recording of each row."""

import logging
import os
from pathlib import Path

import pandas as pd

from callmark.contract.errors import InputError
from callmark.data.dcase import class_name
from callmark.formats.annotations.matching import RecordingIndex, find_recordings, path_parts, recording_stem
from callmark.formats.annotations.reading import ANNOTATION_SUFFIXES, read_annotation_file
from callmark.formats.annotations.sounds import Annotations, Sounds, concatenate
from callmark.formats.audio_files import is_audio_file
from callmark.formats.tables.reading import MissingColumnsError

_log = logging.getLogger("callmark")


def read_tables(
    folder: Path, files: list[Path], label_column: str | None, *, audio_required: bool
) -> tuple[pd.DataFrame, set[Path]]:
    """The sounds in all tables among the `files` of `folder`, and the recordings that the tables cover.

    The sounds have the columns of `read_annotations`, their `table`, and their recording's `path`. A table
    for many recordings covers all those in the same folder, so one that it doesn't name has no calls.
    """
    recordings = list(filter(is_audio_file, files))
    index = RecordingIndex(recordings)
    parts, labelled, covered_folders = [], set(), set()
    table_by_row, path_by_row = list[str](), list[Path]()
    for table, annotations in _annotation_files(folder, files, index, label_column).items():
        sounds, own = annotations.sounds, index.of_table(table)
        paths = _paths(sounds, table, index, audio_required=audio_required)
        if annotations.format == "DCASE":
            sounds = sounds.assign(label=[class_name(label or "Q", table) for label in sounds["label"]])
        parts.append(sounds)
        table_by_row += [str(table)] * len(sounds)
        path_by_row += paths
        labelled |= {*paths, own} if own else set(paths)
        if own is None and any(sounds["file"]):
            covered_folders.add(Path(os.path.commonpath([path.parent for path in set(paths)])))
        elif own is None and not len(sounds) and not audio_required:
            labelled.add(table.with_name(f"{recording_stem(table)}.wav"))
    named = {path.with_suffix("") for path in labelled}
    quiet = {
        path.with_suffix(""): path
        for path in recordings
        if path.with_suffix("") not in named and not covered_folders.isdisjoint(path.parents)
    }
    if quiet:
        _log.warning(
            "%d recording(s) have no row, and count as without calls, such as %s.", len(quiet), min(quiet)
        )
    boxes = concatenate(parts).frame().assign(table=table_by_row, path=pd.Series(path_by_row, dtype=object))
    return boxes, labelled | set(quiet.values())


def _annotation_files(
    folder: Path, files: list[Path], index: RecordingIndex, label_column: str | None
) -> dict[Path, Annotations]:
    tables, others = {}, []
    for path in files:
        if path.suffix.lower() in ANNOTATION_SUFFIXES:
            try:
                tables[path] = read_annotation_file(path, label_column)
            except MissingColumnsError as error:
                # A file of something else is passed over only if it can't be a recording's damaged labels.
                if index.of_table(path):
                    raise
                others.append((path, error))
    if not tables:
        raise (
            others[0][1]
            if others
            else InputError(f"{folder}: it holds no CSV or other table of labels, outside any Training_Set.")
        )
    if others:
        _log.warning(
            "%d file(s) are not tables of labels and are left out, such as %s.", len(others), others[0][0]
        )
    doubts = {each.doubt: path for path, each in reversed(tables.items()) if each.doubt}
    for doubt, path in doubts.items():
        _log.warning("%s: %s", path, doubt)
    return tables


def _paths(sounds: Sounds, table: Path, index: RecordingIndex, *, audio_required: bool) -> list[Path]:
    """Each row's recording. One that isn't there, and needn't be, gets the path that it would have."""
    found = find_recordings(sounds["file"], table, index)
    paths = []
    for path, written, row in zip(found, sounds["file"], sounds["row"], strict=True):
        if path is None and audio_required:
            raise InputError(
                f"{table}, row {row}: there is no recording {written!r}. Add it, or delete its rows."
                if written
                else f"{table}: there is no audio for it. Put {recording_stem(table)}.wav beside it, "
                "or name each row's recording in a column called File."
            )
        paths.append(path or _expected_path(written or recording_stem(table), table))
    return paths


def _expected_path(written: str, table: Path) -> Path:
    path = table.parent.joinpath(*path_parts(written))
    return path if is_audio_file(path) else path.with_name(f"{path.name}.wav")
