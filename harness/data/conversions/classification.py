"""Confirmed and rejected rows from a labelled folder.

Recordings are paired by length, and each is asked about its partner's boxes as well as its own. Both then
have the same rows, so only the sound can tell which of them a box was drawn in.
"""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from intervaltree import Interval, IntervalTree
from numpy.typing import NDArray

from callmark.contract.errors import InputError
from callmark.contract.tasks import Spans
from callmark.data.classes import ANY_CLASS
from callmark.data.folds import row_folds
from callmark.data.labelled import LabelledFolder
from callmark.data.model import SHOTS, ClassificationSet, Provenance
from callmark.data.recordings import Probed
from callmark.data.rfcx import sorted_rows, species_order
from callmark.formats.annotations import rfcx

REQUIREMENT = f"a class with {SHOTS} calls over two recordings or groups, and three recordings with calls"

_FEWEST_RECORDINGS = 3
_PARTNERS_CONSIDERED = 50
# These costs add to the logarithm of the ratio of two recordings' lengths.
_SHARED_CLASS_COST, _OTHER_RATE_COST = 0.5, 0.3
_CLEARANCE_SECONDS = 0.25
_DECIMALS = 6
_log = logging.getLogger("callmark")


@dataclass(frozen=True)
class _Recording:
    name: str
    seconds: float
    rate: int
    labels: frozenset[str]


def usable_calls(labelled: LabelledFolder) -> pd.DataFrame:
    """The calls of those classes of `labelled` that can be learnt in one fold and scored in another."""
    calls = labelled.calls
    groups = calls["recording"].map(labelled.groups).groupby(calls["label"])
    calls = calls[(groups.transform("size") >= SHOTS) & (groups.transform("nunique") > 1)]
    return calls if calls["recording"].nunique() >= _FEWEST_RECORDINGS else calls[:0]


def make(
    labelled: LabelledFolder, provenance: Provenance, probed: Mapping[str, Probed], fold_seed: int
) -> ClassificationSet:
    """The classification set of `labelled`, whose readable recordings are `probed`."""
    calls = usable_calls(labelled)
    if unread := sorted(set(calls["recording"]) - probed.keys()):
        raise InputError(
            f"{labelled.folder}: the recording {unread[0]} is missing or can't be read, and rejected rows "
            "depend on its length. Restore it, or move it and its labels away."
        )
    labels = calls.groupby("recording")["label"].agg(frozenset)
    recordings = {
        name: _Recording(name, found.seconds, found.rate, labels.get(name, frozenset()))
        for name, found in probed.items()
    }
    nyquist = calls["recording"].map({name: each.rate / 2 for name, each in recordings.items()})
    calls = calls.assign(low=calls["low"].fillna(0.0), high=calls["high"].fillna(nyquist))
    calls = calls.round({"start": _DECIMALS, "end": _DECIMALS})
    partners = _partners(recordings, labelled.groups)
    rejected = _rejected(calls, labelled.boxes, recordings, partners)
    rows = sorted_rows(pd.concat([_as_rows(calls, present=True), _as_rows(rejected, present=False)]))
    # A pair stays in one fold, or a training row would give away the answer for its copy.
    groups = {
        name: min(group, labelled.groups[partners.get(name, name)]) for name, group in labelled.groups.items()
    }
    rows["fold"] = row_folds(rows, groups, fold_seed)
    species = species_order(calls["label"])
    names = sorted(recordings)
    truth = pd.DataFrame(
        [[each in recordings[name].labels for each in species] for name in names], names, species
    )
    truth = truth.rename_axis(index=rfcx.RECORDING, columns=rfcx.SPECIES)
    return ClassificationSet(provenance, rows, species, labelled.audio, {}, truth, groups)


def _partners(recordings: Mapping[str, _Recording], groups: Mapping[str, str]) -> dict[str, str]:
    """Each recording's partner, from its own group if it has one. The odd one out is its own partner."""
    sizes = pd.Series(groups).value_counts()
    pools: dict[str | None, list[_Recording]] = {}
    for recording in sorted(recordings.values(), key=lambda each: (each.seconds, each.name)):
        group = groups[recording.name]
        pools.setdefault(group if sizes[group] > 1 else None, []).append(recording)
    partners = {}
    for waiting in pools.values():
        while waiting:
            first = waiting.pop()
            candidates = waiting[: -_PARTNERS_CONSIDERED - 1 : -1]
            costs = [_mismatch(first, other) for other in candidates]
            second = waiting.pop(-1 - int(np.argmin(costs))) if costs else first
            partners[first.name], partners[second.name] = second.name, first.name
    return partners


def _mismatch(first: _Recording, second: _Recording) -> float:
    return (
        abs(math.log(first.seconds / second.seconds))
        + _SHARED_CLASS_COST * bool(first.labels & second.labels)
        + _OTHER_RATE_COST * (first.rate != second.rate)
    )


def _rejected(
    calls: pd.DataFrame,
    boxes: pd.DataFrame,
    recordings: Mapping[str, _Recording],
    partners: Mapping[str, str],
) -> pd.DataFrame:
    """Each call's box in the partner recording, at a like place but clear of that class."""
    box_rows: dict[Any, Any] = boxes.groupby(["recording", "label"]).indices
    call_rows: dict[Any, Any] = calls.groupby(["recording", "label"]).indices
    box_spans, call_spans = (table[["start", "end"]].to_numpy(np.float64) for table in (boxes, calls))
    copied_rows, copies = [], []
    for (name, label), rows in sorted(call_rows.items()):
        source, host, spans = recordings[name], recordings[partners[name]], call_spans[rows]
        lengths = np.minimum(spans[:, 1] - spans[:, 0], host.seconds)
        wanted = _moved_starts(spans, source.seconds, host.seconds)
        if host is source:
            # A recording without a partner gets its own boxes in reverse order.
            wanted = host.seconds - wanted - lengths
        wanted = wanted.clip(0, host.seconds - lengths)
        in_host = [row for each in (label, ANY_CLASS) for row in box_rows.get((host.name, each), ())]
        taken = _taken(box_spans[in_host])
        starts = np.array(
            [_clear_start(taken, *box, host.seconds) for box in zip(wanted, lengths, strict=True)]
        )
        # A copy has as many decimals as its original, or their number would tell the two apart.
        decimals = next((n for n in range(_DECIMALS) if np.array_equal(spans.round(n), spans)), _DECIMALS)
        starts = starts.round(decimals)
        copied_rows += rows.tolist()
        copies.append(np.column_stack([starts, (starts + lengths).round(decimals)]))
    originals, moved = calls.iloc[copied_rows], np.vstack(copies)
    rejected = originals.assign(
        recording=originals["recording"].map(partners), start=moved[:, 0], end=moved[:, 1]
    )
    if crowded := int(rejected["start"].isna().sum()):
        _log.warning("%d call(s) have no rejected row, for want of a place without their class.", crowded)
    return rejected.dropna(subset="start").drop_duplicates(["recording", "label", "start", "end"])


def _moved_starts(spans: Spans, source_seconds: float, host_seconds: float) -> NDArray[np.float64]:
    """The starts of `spans` in a recording of another length. They keep their rhythm if there is room."""
    first, extent = spans.min(), np.ptp(spans)
    share_of_room_before = min(first / max(source_seconds - extent, 1e-9), 1)
    squeeze = min(host_seconds / max(extent, 1e-9), 1)
    return np.asarray(share_of_room_before * max(host_seconds - extent, 0) + (spans[:, 0] - first) * squeeze)


def _taken(spans: Spans) -> IntervalTree:
    """The stretches of a recording that a rejected row must keep clear of, given the class's `spans`."""
    taken = IntervalTree(
        Interval(start - _CLEARANCE_SECONDS, end + _CLEARANCE_SECONDS) for start, end in spans.tolist()
    )
    taken.merge_overlaps()
    return taken


def _clear_start(taken: IntervalTree, wanted: float, length: float, seconds: float) -> float:
    """The start nearest to `wanted` of a box that overlaps nothing `taken`, or NaN if there is no room."""
    earlier = later = wanted
    while blocking := taken.overlap(earlier, earlier + length):
        earlier = min(blocking).begin - length - 1e-6
    while blocking := taken.overlap(later, later + length):
        later = max(blocking).end
    inside = [start for start in (earlier, later) if 0 <= start <= seconds - length]
    return min(inside, key=lambda start: abs(start - wanted), default=math.nan)


def _as_rows(boxes: pd.DataFrame, *, present: bool) -> pd.DataFrame:
    columns = ["recording", "label", "song_type", "start", "low", "end", "high"]
    rows = boxes.assign(song_type=rfcx.DEFAULT_SONG_TYPE)[columns].set_axis(list(rfcx.BOX_COLUMNS), axis=1)
    return rows.assign(present=present)
