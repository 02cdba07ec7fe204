"""The classification track of `adaptive`."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from callmark import Audio, Classifier, LabelledRow, Row


class SpeciesClassifier(Classifier):
    """Kernel regression on the strokes and rhythms in each species' band.

    It is a single model for each species, and has no settings: its scales come from the training rows.
    """

    def fit(self, rows: Sequence[LabelledRow], seed: int) -> None:
        from callmark.systems.adaptive.classification.community import Community

        self._community = Community(rows, seed) if any(row.present for row in rows) else None

    def score(self, rows: Sequence[Row]) -> ArrayLike:
        return self._community.score(rows) if self._community else [0.0] * len(rows)

    def score_recording(self, audio: Audio, species: Sequence[str]) -> ArrayLike:
        return self._community.score_recording(audio, species) if self._community else [0.0] * len(species)
