"""`template`: the DCASE organisers' cross-correlation baseline, on both tracks."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from callmark import Audio, Classifier, Detector, Events, LabelledRow, Row, Shots


class Template(Detector, Classifier):
    """The organisers' baseline: normalised cross-correlation with the labelled calls' spectrograms."""

    def learn(self, shots: Shots, seed: int) -> None:
        from callmark.systems.template.detection import ShotMatcher

        self._shots = ShotMatcher(shots)

    def detect(self, audio: Audio, start: float) -> Events:
        return self._shots.find(audio, start)

    def fit(self, rows: Sequence[LabelledRow], seed: int) -> None:
        from callmark.systems.template.classification import SpeciesMatcher

        self._species = SpeciesMatcher(rows)

    def score(self, rows: Sequence[Row]) -> ArrayLike:
        return self._species.score(rows)

    def score_recording(self, audio: Audio, species: Sequence[str]) -> ArrayLike:
        return self._species.score_recording(audio, species)
