"""Sorts the labelled rows into targets, and checks each target's examples against their recordings."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from callmark.commands.detect.example_tables import POS
from callmark.commands.detect.project.clips import probe
from callmark.contract.errors import InputError
from callmark.data.recordings import Probed, why_unsearchable
from callmark.formats.annotations.matching import recording_stem
from callmark.formats.annotations.sounds import label_key

EVERY_LABEL = "*"
# Decoders disagree by about this much on the length of a compressed file.
_PAST_THE_END_SECONDS = 0.06
_MOST_LISTED = 20
_log = logging.getLogger("callmark")


@dataclass(frozen=True)
class Examples:
    """One target's `rows` of `read_example_tables`, and their `recordings`. `channel` counts from 0."""

    label: str
    rows: pd.DataFrame
    recordings: dict[Path, Probed]
    channel: int


def counted(texts: "pd.Series[str]") -> str:
    """The commonest of `texts`, each with its count."""
    counts = texts.value_counts()
    listed = [f"{text!r} ({count})" for text, count in counts.head(_MOST_LISTED).items()]
    return ", ".join(listed + [f"{len(counts) - _MOST_LISTED} more"] * (len(counts) > _MOST_LISTED))


def choose_examples(
    rows: pd.DataFrame, labels: Sequence[str], targets: Sequence[str], channel: int | None
) -> list[Examples]:
    """The examples of each target. The labels that no target uses are logged.

    Args:
        rows: From `read_example_tables`.
        labels: Labels to join into one target.
        targets: Labels that each make a target, or NAME=LABEL to give one a name or more labels.
        channel: The channel that the user chose, from 0.
    """
    calls = rows[rows["kind"] == POS]
    if calls.empty:
        raise InputError(f"{rows['table'].iloc[0]}: all its rows are UNK or NEG. Mark at least one as POS.")
    keys = rows["label"].map(label_key)
    chosen = _labels_by_target(calls, labels, targets)
    unused = calls[~keys[calls.index].isin(list(set().union(*chosen.values())))]
    if len(unused):
        _log.warning("Left out %d row(s) labelled %s.", len(unused), counted(unused["label"]))
    for_all = (keys == "") & (rows["kind"] != POS)
    return [_checked(name, rows[keys.isin(list(own)) | for_all], channel) for name, own in chosen.items()]


def _labels_by_target(
    calls: pd.DataFrame, labels: Sequence[str], targets: Sequence[str]
) -> dict[str, set[str]]:
    keys = calls["label"].map(label_key)
    spellings = calls["label"].groupby(keys, sort=False).first().to_dict()
    if "" in spellings:
        # Calls without a label are named after their table, so that another table makes another target.
        spellings[""] = recording_stem(calls["table"][keys == ""].iloc[0])

    def key_of(label: str) -> str:
        if label_key(label) not in spellings:
            raise _choice_needed(calls, f"no row is labelled {label!r}")
        return label_key(label)

    if not labels and not targets:
        mixed = keys.groupby(calls["table"], sort=False).transform("nunique") > 1
        if mixed.any():
            raise _choice_needed(calls[mixed], f"it has {keys[mixed].nunique()} labels")
        targets = [EVERY_LABEL]
    groups: list[tuple[str, set[str]]] = []
    if labels:
        joined = set(map(str, spellings) if EVERY_LABEL in labels else map(key_of, labels))
        groups.append(("+".join(sorted(spellings[key] for key in joined)), joined))
        if len(joined) > 1:
            _log.warning("--label joins its labels into one target. For a target each, use --target.")
    for target in targets:
        name, equals, label = target.partition("=")
        if target == EVERY_LABEL:
            groups += [(spelling, {str(key)}) for key, spelling in spellings.items()]
        elif equals and name.strip() and label_key(target) not in spellings:
            groups.append((name.strip(), {key_of(label)}))
        else:
            groups.append((spellings[key_of(target)], {key_of(target)}))
    names = {label_key(name): name for name, _ in reversed(groups)}
    chosen: dict[str, set[str]] = {}
    for name, own in groups:
        chosen.setdefault(names[label_key(name)], set()).update(own)
    return chosen


def _choice_needed(calls: pd.DataFrame, problem: str) -> InputError:
    table, column = calls["table"].iloc[0], calls["column"].iloc[0]
    where = f" in the column {column!r} (see --label-column)" if column else ""
    return InputError(
        f"{table}: {problem}{where}. Choose with --label from {counted(calls['label'])}, "
        f'or search for each with --target "{EVERY_LABEL}".'
    )


def _on_channel(rows: pd.DataFrame, chosen: int | None) -> tuple[pd.DataFrame, int]:
    labelled = sorted(rows["channel"][rows["kind"] == POS].unique().tolist())
    if len(labelled) == 1:
        return rows[rows["channel"] == labelled[0]], labelled[0]
    if chosen is None or chosen not in labelled:
        choices = " and ".join(str(number + 1) for number in labelled)
        raise InputError(
            f"{rows['table'].iloc[0]}: the examples are on channels {choices}. Choose one with --channel."
        )
    _log.warning("Left out %d row(s) on other channels.", (rows["channel"] != chosen).sum())
    return rows[rows["channel"] == chosen], chosen


def _probed(path: Path, labelled: int, chosen: int | None) -> Probed:
    probed = probe(path, labelled)
    # Tables without channels default to the first, so only that gives way to the user's choice.
    if chosen and labelled == 0 and chosen < probed.channels:
        other = probe(path, chosen)
        probed = probed if other.is_silent else other
    if problem := why_unsearchable(probed):
        raise InputError(f"The examples can't be heard. {problem}")
    return probed


def _checked(label: str, rows: pd.DataFrame, chosen: int | None) -> Examples:
    rows, labelled = _on_channel(rows, chosen)
    if rows["path"].isna().any():
        lost = rows[rows["path"].isna()].iloc[0]
        raise InputError(
            f"{lost['table']}, row {lost['row']}: its recording {lost['file']} was not found. "
            "Name the folder that holds it with --from."
            if lost["file"]
            else f"{lost['table']}: it doesn't say which recording was labelled. Name that with --from."
        )
    recordings = {path: _probed(path, labelled, chosen) for path in rows["path"].unique()}
    for row in rows.to_dict("records"):
        place, duration = f"{row['table']}, row {row['row']}", recordings[row["path"]].seconds
        if row["kind"] != POS:
            continue
        if row["start"] >= duration or row["end"] > duration + _PAST_THE_END_SECONDS:
            raise InputError(
                f"{place}: the example ends at {row['end']:g} s, but {row['path'].name} lasts "
                f"{duration:g} s. Name the recording that was labelled with --from."
            )
        if row["start"] == row["end"]:
            raise InputError(f"{place}: the example is a point in time. Select the whole call.")
    rows = rows.assign(end=np.minimum(rows["end"], [recordings[path].seconds for path in rows["path"]]))
    channel = max(probed.channel for probed in recordings.values())
    return Examples(label, rows[rows["end"] > rows["start"]], recordings, channel)
