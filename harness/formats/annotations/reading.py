"""Labelled sounds from any annotation file: its format is recognised from its content."""

import logging
import unicodedata
from dataclasses import replace
from pathlib import Path

import pandas as pd

from callmark.contract.errors import InputError
from callmark.formats.annotations.headed import read_headed
from callmark.formats.annotations.headerless import read_headerless
from callmark.formats.annotations.sounds import Annotations
from callmark.formats.annotations.structured import read_avianz, read_textgrid
from callmark.formats.tables.reading import read_text

ANNOTATION_SUFFIXES = frozenset({".txt", ".csv", ".tsv", ".textgrid", ".data"})
_log = logging.getLogger("callmark")


def read_annotations(path: str | Path, label_column: str | None = None) -> pd.DataFrame:
    """Read a file of labelled sounds in any of the formats in docs/annotations.md.

    Args:
        path: The file.
        label_column: The column, or a TextGrid's tier, that holds the labels. Without it the usual one is
            read, with a warning if another might be meant.

    Returns:
        One row for each sound, in the file's order: start and end (seconds), low and high (Hz, NaN if not
        given), label, certain (false for UNK), channel (from 0), file (the recording with its folders, blank
        unless the table names it) and row (its number in the file).
    """
    annotations = read_annotation_file(Path(path), label_column)
    if annotations.doubt:
        _log.warning("%s: %s", path, annotations.doubt)
    return annotations.sounds.frame()


def read_annotation_file(path: Path, label_column: str | None = None) -> Annotations:
    """What `read_annotations` returns, with the format and the label column, and without any warning."""
    annotations = _read_any_format(path, label_column)
    labels = [unicodedata.normalize("NFC", label) for label in annotations.sounds["label"]]
    return replace(annotations, sounds=annotations.sounds.assign(label=labels))


def _read_any_format(path: Path, label_column: str | None) -> Annotations:
    text = read_text(path)
    if text.lstrip().startswith('File type = "ooTextFile'):
        return read_textgrid(path, text, label_column)
    if path.suffix.lower() == ".data":
        annotations = read_avianz(path, text)
    else:
        annotations = read_headerless(path, text) or read_headed(path, text, label_column)
    if label_column and not annotations.label_column and len(annotations.sounds):
        raise InputError(f"{path}: {annotations.format} files have no choice of label column. Name none.")
    return annotations
