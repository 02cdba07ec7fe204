"""Detection tasks from a labelled folder: one for each recording and class with enough calls."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from callmark.contract.tasks import Spans
from callmark.data.classes import ANY_CLASS
from callmark.data.labelled import LabelledFolder
from callmark.data.model import SHOTS, DetectionSet, Provenance, Reference

REQUIREMENT = f"a class with more than {SHOTS} calls in one recording"


def usable_calls(labelled: LabelledFolder) -> pd.DataFrame:
    """The calls of `labelled` that become part of a task: the shots, and at least one more to find."""
    calls = labelled.calls
    return calls[calls.groupby(["recording", "label"])["start"].transform("size") > SHOTS]


def make(labelled: LabelledFolder, provenance: Provenance) -> DetectionSet:
    """The detection set of `labelled`, with a subset for each class."""
    calls = usable_calls(labelled)
    uncertain = labelled.boxes[~labelled.boxes["certain"]]
    spans, uncertain_spans = _spans(calls), _spans(uncertain)
    uncertain_rows: dict[Any, Any] = uncertain.groupby(["label", "recording"]).indices
    call_rows: dict[Any, Any] = calls.groupby(["label", "recording"]).indices
    endings = _name_endings(sorted(set(calls["label"])))
    references, recording_of = [], {}
    for (label, recording), rows in sorted(call_rows.items()):
        unknown = sorted(
            row for each in (label, ANY_CLASS) for row in uncertain_rows.get((each, recording), ())
        )
        references.append(Reference(label, recording + endings[label], spans[rows], uncertain_spans[unknown]))
        recording_of[references[-1].name] = recording
    audio = {name: labelled.audio[each] for name, each in recording_of.items() if each in labelled.audio}
    groups = {name: labelled.groups[each] for name, each in recording_of.items()}
    references.sort(key=lambda reference: (reference.subset, reference.name))
    return DetectionSet(provenance, references, audio, groups=groups)


def boxes_of_tasks(dataset: DetectionSet, folder: Path) -> LabelledFolder:
    """The labels of the DCASE tasks in `folder` as boxes, with each subset standing for a class."""
    boxes = [
        (reference.name, reference.subset, start, end, certain)
        for reference in dataset.references
        for certain, spans in ((True, reference.calls), (False, reference.unknown))
        for start, end in spans.tolist()
    ]
    columns = ["recording", "label", "start", "end", "certain"]
    return LabelledFolder(folder, dataset.audio, pd.DataFrame(boxes, columns=columns), dataset.groups)


def _spans(boxes: pd.DataFrame) -> Spans:
    return boxes[["start", "end"]].to_numpy(np.float64, copy=True)


def _name_endings(labels: list[str]) -> dict[str, str]:
    """What follows the recording in each class's task names, made safe for file names."""
    if len(labels) == 1:
        return {labels[0]: ""}
    endings: dict[str, str] = {}
    taken: set[str] = set()
    for number, label in enumerate(labels, 1):
        ending = "@" + re.sub(r"[^\w-]+", "_", label)[:60]
        endings[label] = f"{ending}~{number}" if ending.casefold() in taken else ending
        taken.add(ending.casefold())
    return endings
