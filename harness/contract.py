"""The system contract: subclass `Detector`, `Classifier` or both."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from callmark.audio import Audio
from callmark.settings import checked_settings, setting_names
from callmark.tasks import Events, LabelledRow, Row, Shots, TrainingRecording, Weights


class System:
    """Public class attributes that have a type and a default are the settings.

    Each unit of work gets a fresh copy, so a system may keep whatever it learns on `self`.
    """

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Named sets of settings, chosen as `name:preset`."""

    outside_data: ClassVar[str] = ""
    """Training data from beyond the data set, such as "ImageNet". Leaderboards show it."""

    def __init__(self, **settings: Any) -> None:
        vars(self).update(checked_settings(type(self), settings))

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in setting_names(type(self))}

    @property
    def ensemble(self) -> bool | Literal["detection", "classification"]:
        """Whether several models vote, or on which track. Leaderboards show it; `ensemble = True` will do."""
        return False

    def prepare(self) -> None:
        """Fetch what every unit needs, once before a run. Raise `NotRunError` if it can't be had."""


class Detector(System, ABC):
    """Learns a call from a few shots, then finds it in audio."""

    weights: Weights
    """What `train` returned. It is set before `learn`."""

    def train(self, recordings: Sequence[TrainingRecording], seed: int) -> Weights:
        """Optional: learn from a training set of other classes. It runs once per seed and is cached."""
        return {}

    @abstractmethod
    def learn(self, shots: Shots, seed: int) -> None:
        """Learn the call. All randomness, here and in `detect`, comes from `seed`."""

    @abstractmethod
    def detect(self, audio: Audio, start: float) -> Events | ArrayLike:
        """Find the call from `start` seconds on, in any recording, which comes at the shots' rate.

        Return `Events`, or rows of (start, end) or of (start, end, score).
        """


class Classifier(System, ABC):
    """Learns species from confirmed and rejected boxes, then scores rows and whole recordings."""

    slide_seconds: ClassVar[float] = 1.0

    @abstractmethod
    def fit(self, rows: Sequence[LabelledRow], seed: int) -> None:
        """Learn every species. All randomness comes from `seed`."""

    @abstractmethod
    def score(self, rows: Sequence[Row]) -> ArrayLike:
        """One score from 0 to 1 for each row, which must not depend on the other rows asked.

        A species may have had no positive row, or no row at all, in `fit`.
        """

    def score_recording(self, audio: Audio, species: Sequence[str]) -> ArrayLike:
        """One score for each species in a whole recording: by default its best over sliding anchors."""
        scores = np.asarray(self.score(sliding_rows(audio, species, self.slide_seconds)), dtype=np.float64)
        best: NDArray[np.float64] = scores.reshape(-1, len(species)).max(axis=0)
        return best

    def score_recordings(self, recordings: Sequence[Audio], species: Sequence[str]) -> Iterable[ArrayLike]:
        """`score_recording` for each in turn. Override it where taking them together is cheaper."""
        return (self.score_recording(audio, species) for audio in recordings)


def sliding_rows(audio: Audio, species: Sequence[str], step: float) -> list[Row]:
    """A row for each species at evenly spaced anchors, about `step` seconds apart."""
    count = max(round(audio.duration / step), 1)
    anchors = (np.arange(count) + 0.5) * audio.duration / count
    return [Row(audio, name, float(anchor)) for anchor in anchors for name in species]
