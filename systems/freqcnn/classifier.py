"""`freqcnn` on the classification track: one network for each species, trained on its rows."""

from collections.abc import Iterator, Sequence
from statistics import mode

import numpy as np
from scipy.special import expit

from callmark import Audio, LabelledRow, Row
from callmark.systems.freqcnn.features import Features, averaging_for
from callmark.systems.freqcnn.recipe import CallModel, stft_for
from callmark.systems.freqcnn.rows import RowWindows
from callmark.systems.freqcnn.system import FreqCNN
from callmark.systems.parts.keeping import KeptArrays
from callmark.systems.parts.noise import ReducedSpectrogram

_floors = KeptArrays(100_000_000)


class SpeciesNetworks:
    """A species without a confirmed row has no network, and scores 0."""

    def __init__(self, settings: FreqCNN, rows: Sequence[LabelledRow], seed: int) -> None:
        self._settings = settings
        self._models: dict[str, CallModel] = {}
        names = sorted({row.species for row in rows if row.present})
        self._rate = mode(row.audio.rate for row in rows) if names else 0
        self._stft = stft_for(settings, self._rate)
        for name, rng in zip(names, np.random.default_rng(seed).spawn(len(names)), strict=True):
            self._models[name] = self._trained(name, rows, rng)

    def _spectrogram(self, audio: Audio) -> ReducedSpectrogram:
        # Only each recording's floor is kept: a training set's spectrograms don't fit in memory.
        audio = audio.resampled(self._rate)
        if (floor := _floors.get(key := (audio.digest, self._stft))) is None:
            floor = _floors.keep(key, ReducedSpectrogram(audio, self._stft).floor)
        return ReducedSpectrogram(audio, self._stft, floor)

    def _trained(self, species: str, rows: Sequence[LabelledRow], rng: np.random.Generator) -> CallModel:
        settings = self._settings
        confirmed = [row for row in rows if row.species == species and row.present]
        rejected = [row for row in rows if row.species == species and not row.present]
        # Without a rejected row, the other species' calls are the best guess at what this one isn't.
        rejected = rejected or [row for row in rows if row.species != species and row.present]
        seconds = float(np.median([row.t_max - row.t_min for row in confirmed]))
        spectrogram = self._spectrogram(confirmed[0].audio)
        averaged = averaging_for(seconds, settings.row_frames, spectrogram.frame_seconds)
        model = CallModel(settings, Features(spectrogram, settings.scaling, averaged), seconds, rng)

        def with_features(rows: list[LabelledRow]) -> Iterator[tuple[LabelledRow, Features]]:
            return ((row, Features(self._spectrogram(row.audio), settings.scaling, averaged)) for row in rows)

        boxes = with_features(confirmed), with_features(rejected)
        model.train(RowWindows(*boxes, model.window, settings.windows_per_stretch).epoch)
        return model

    def _windows_per_call(self, model: CallModel) -> int:
        return max(round(model.call_frames / self._settings.stride), 1)

    def row_score(self, row: Row) -> float:
        """From the mean logit over a typical call's length around the anchor."""
        if (model := self._models.get(row.species)) is None:
            return 0.0
        features = Features(self._spectrogram(row.audio), self._settings.scaling, model.averaged)
        windows = self._windows_per_call(model)
        first = features.position_from(row.anchor) - windows * self._settings.stride // 2
        return float(expit(model.logits(features, first, windows).mean(dtype=np.float64)))

    def recording_scores(self, audio: Audio, species: Sequence[str]) -> list[float]:
        """For each species, the best score that a row anywhere in the recording would get."""
        scores = dict.fromkeys(species, 0.0)
        if known := [name for name in scores if name in self._models]:
            spectrogram = ReducedSpectrogram(audio.resampled(self._rate), self._stft)
            for name in known:
                model = self._models[name]
                logits = model.logits_from(Features(spectrogram, self._settings.scaling, model.averaged), 0)
                windows = min(self._windows_per_call(model), len(logits))
                scores[name] = float(expit(np.convolve(logits, np.ones(windows) / windows, "valid").max()))
        return [scores[name] for name in species]
