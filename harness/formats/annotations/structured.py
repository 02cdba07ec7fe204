"""Annotation files that are not tables: Praat's TextGrid and AviaNZ's JSON."""

import json
from pathlib import Path

import numpy as np
from praatio.utilities.errors import PraatioException  # type: ignore[import-untyped]
from praatio.utilities.textgrid_io import parseTextgridStr  # type: ignore[import-untyped]

from callmark.contract.errors import InputError, unknown_name
from callmark.formats.annotations.sounds import Annotations, Sounds, sound_table
from callmark.formats.tables.reading import MissingColumnsError
from callmark.formats.tables.table import Table, column_key

_AVIANZ_UNKNOWN = "Don't Know"


def read_textgrid(path: Path, text: str, tier: str | None) -> Annotations:
    """The labelled intervals or points of one `tier` of the TextGrid `text`, which came from `path`."""
    try:
        # praatio loses the last interval unless a line break follows it.
        grid = parseTextgridStr(text.replace("\r\n", "\n").replace("\r", "\n") + "\n")
        tiers: dict[str, list[tuple[str, ...]]] = {}
        for each in grid["tiers"]:
            tiers.setdefault(each["name"], []).extend(entry for entry in each["entries"] if entry[-1].strip())
    except (PraatioException, ValueError, IndexError):
        raise InputError(f"{path}: the TextGrid is damaged. Save it from Praat again, as text.") from None
    chosen = [name for name in tiers if (column_key(name) == column_key(tier) if tier else tiers[name])]
    if tier and not chosen:
        raise InputError(f"{path}: {unknown_name('tier', tier, tiers)}")
    if len(chosen) > 1:
        raise InputError(f"{path}: it has the tiers {', '.join(chosen)}. Choose one with --label-column.")
    name = chosen[0] if chosen else ""
    entries = tiers.get(name, [])
    # A point has one time and an interval two, before the label.
    sounds = _sounds(
        path, [(entry[0], entry[-2]) for entry in entries], label=[e[-1].strip() for e in entries]
    )
    return Annotations(sounds, "Praat TextGrid", name)


def read_avianz(path: Path, text: str) -> Annotations:
    """The segments of the AviaNZ file `text`, which came from `path`, with a sound for each species."""
    try:
        segments = [segment for segment in json.loads(text) if isinstance(segment, list)]
        found = [(segment, label) for segment in segments for label in segment[4]]
        bands = np.array([segment[2:4] for segment, _ in found], float).reshape(-1, 2)
        labels = ["" if label["species"] == _AVIANZ_UNKNOWN else str(label["species"]) for _, label in found]
        certain = [label["certainty"] == 100 for _, label in found]
    except (ValueError, TypeError, LookupError, RecursionError):
        raise MissingColumnsError(f"{path}: it is not in the format of AviaNZ 2 or later.") from None
    # A segment without a box has 0 for both frequencies.
    bands[bands[:, 1] == 0] = np.nan
    times = [(segment[0], segment[1]) for segment, _ in found]
    return Annotations(
        _sounds(path, times, low=bands[:, 0], high=bands[:, 1], label=labels, certain=certain), "AviaNZ"
    )


def _sounds(path: Path, times: list[tuple[str, str]], **columns: object) -> Sounds:
    """The times go through a table, which checks them as it does those of every other format."""
    cells = [[str(pair[side]) for pair in times] for side in (0, 1)]
    table = Table(path, ["start", "end"], cells, range(1, len(times) + 1), ",")
    return sound_table(table.spans("start", "end"), table.row_numbers, **columns)
