"""Synthetic audio for real annotations: a stand-in with a real set's length, density and call lengths."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from callmark.audio import LONGEST_RECORDING_HOURS
from callmark.datasets.model import Reference
from callmark.demo.dcase import CREDIT, write_task, write_training_set
from callmark.demo.soundscape import Soundscape
from callmark.demo.writing import new_data_set, seeded
from callmark.errors import InputError

_SECONDS_AFTER_LAST_ROW = 5.0
_TRAINING_SIZE = 4.0


def write_rendered_set(
    references: Sequence[Reference], durations: Mapping[str, float], folder: Path, seed: int, rate: int
) -> None:
    lengths = [_length(reference, durations) for reference in references]
    with new_data_set(folder, f"{CREDIT} The times of the calls come from existing annotations.") as draft:
        write_training_set(draft, seed, _TRAINING_SIZE)
        for reference, seconds in zip(references, lengths, strict=True):
            rng = seeded(seed, reference.name)
            path = draft / "Validation_Set" / reference.subset / f"{reference.name}.wav"
            write_task(path, Soundscape(rng, seconds, rate), rng, reference.calls, reference.unknown)


def _length(reference: Reference, durations: Mapping[str, float]) -> float:
    last_end = float(np.vstack([reference.calls, reference.unknown]).max(initial=0))
    seconds = durations.get(reference.name, last_end + _SECONDS_AFTER_LAST_ROW)
    if seconds > LONGEST_RECORDING_HOURS * 3600:
        raise InputError(
            f"{reference.name} would last over {LONGEST_RECORDING_HOURS} hours. Are its times seconds?"
        )
    if seconds <= 0 or seconds < last_end - 0.01:
        raise InputError(
            f"{reference.name} is said to last {seconds:g} s, but its rows run to {last_end:g} s."
        )
    return seconds
