"""Tables without a header: label tracks from Audacity and BirdNET, and layers from Sonic Visualiser."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from callmark.contract.errors import InputError
from callmark.formats.annotations.sounds import Annotations, sound_table, spans_of_durations
from callmark.formats.tables.numbers import is_number
from callmark.formats.tables.reading import table_without_header
from callmark.formats.tables.table import Table

_START, _END, _LABEL = "the start", "the end", "the label"
_LOW, _HIGH, _DURATION = "the low frequency", "the high frequency", "the duration"


def read_headerless(path: Path, text: str) -> Annotations | None:
    """The sounds in `text`, which came from `path`, or None if it doesn't begin with a row of times."""
    if not text.strip() and path.suffix.lower() == ".txt":
        return Annotations(sound_table(np.empty((0, 2)), []), "Audacity")
    table = table_without_header(path, text, fewest_columns=3)
    if table is None:
        return None
    # The first two columns are times in every format, so only the others tell the formats apart.
    numeric = [True, True, *map(_holds_numbers, table.cells[2:])]
    if numeric[2:4] == [True, True] and (len(numeric) == 5 or table.separator != "\t"):
        return _boxes(_titled(table, [_START, _END, _LOW, _HIGH, _LABEL]))
    if numeric[2] and len(numeric) == 4 and table.separator != "\t":
        return _regions(_titled(table, [_START, "the value", _DURATION, _LABEL]))
    if len(numeric) > 3 and not numeric[3]:
        raise _unknown_columns(table)
    return _label_track(_titled(table, [_START, _END, _LABEL, "the confidence"]))


def _holds_numbers(cells: list[str]) -> bool:
    return any(cells) and all(map(is_number, filter(str.strip, cells)))


def _unknown_columns(table: Table) -> InputError:
    return table.error(0, "the columns have no names. Add a header such as start,end,label.")


def _titled(table: Table, titles: list[str]) -> Table:
    if len(table.titles) > len(titles):
        raise _unknown_columns(table)
    blank = [[""] * len(table)] * (len(titles) - len(table.titles))
    return replace(table, titles=titles, cells=table.cells + blank)


def _boxes(table: Table) -> Annotations:
    low, high = (table.numbers(title, required=False) for title in (_LOW, _HIGH))
    sounds = sound_table(
        table.spans(_START, _END), table.row_numbers, low=low, high=high, label=table.text(_LABEL)
    )
    return Annotations(sounds, "Sonic Visualiser")


def _regions(table: Table) -> Annotations:
    spans = spans_of_durations(table, _START, _DURATION)
    return Annotations(sound_table(spans, table.row_numbers, label=table.text(_LABEL)), "Sonic Visualiser")


def _label_track(table: Table) -> Annotations:
    # A line that starts with a backslash holds the frequencies of the line above.
    is_band = np.array([cell == "\\" for cell in table.text(_START)], dtype=bool)
    labels, bands = (table.select(np.flatnonzero(chosen).tolist()) for chosen in (~is_band, is_band))
    owners = np.cumsum(~is_band)[is_band] - 1
    if (owners < 0).any():
        raise table.error(0, "it holds frequencies, but no label is above it. Export the track again.")
    bands = replace(bands, titles=["the backslash", _LOW, _HIGH, ""])
    limits = np.full((len(labels), 2), np.nan)
    limits[owners] = np.column_stack([bands.numbers(_LOW), bands.numbers(_HIGH)])
    limits[limits < 0] = np.nan
    spans = labels.spans(_START, _END)
    sounds = sound_table(
        spans, labels.row_numbers, low=limits[:, 0], high=limits[:, 1], label=labels.text(_LABEL)
    )
    return Annotations(sounds, "Audacity")
