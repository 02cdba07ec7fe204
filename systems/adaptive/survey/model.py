"""What was learnt about a call, and the search for it in a recording of any length."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from callmark import Audio, Events
from callmark.systems.adaptive.survey.frontend import BLOCK_STEPS, Steps
from callmark.systems.adaptive.survey.graph import NeighbourGraph
from callmark.systems.adaptive.survey.metric import Metric
from callmark.systems.adaptive.survey.proposals import best_apart
from callmark.systems.adaptive.survey.regression import Outputs, Regression, averaged_with_neighbours
from callmark.systems.adaptive.survey.target import Features, Target

SCORE_AT_CUTOFF = 0.8
"""The score of a sound whose output is at the model's cutoff: `adaptive`'s default threshold."""

_LOG_ODDS_PER_CUTOFF = 4.0
_ROWS_AT_ONCE = 2048
_WEAKEST_CANDIDATE = 0.4
"""As a share of the cutoff. Each block's best candidate is kept too, however weak."""


@dataclass(frozen=True)
class SurveyModel:
    """`cutoff` is the output, after the graph has smoothed it, from which a sound is taken for the call."""

    target: Target
    metric: Metric
    regression: Regression
    graph: NeighbourGraph
    cutoff: float

    def scores(self, features: NDArray[np.floating]) -> NDArray[np.float64]:
        """A score from 0 to 1 for each row of features."""
        parts = np.split(features, range(_ROWS_AT_ONCE, len(features), _ROWS_AT_ONCE))
        outputs = np.concatenate([self._outputs(part.astype(np.float32)) for part in parts])
        shares = outputs.astype(np.float64) / self.cutoff
        return np.asarray(expit(logit(SCORE_AT_CUTOFF) + _LOG_ODDS_PER_CUTOFF * (shares - 1)))

    def detect(self, audio: Audio, start: float, threshold: float) -> Events:
        """The candidates that end after `start` seconds, in time order and with their features."""
        front_end = self.target.front_end
        blocks = front_end.block_count(audio)
        first = min(int(start / front_end.step_seconds) // BLOCK_STEPS, blocks - 1)
        found = [self._candidates(audio, block) for block in range(first, blocks)]
        sounds, features = (np.vstack(parts) for parts in zip(*found, strict=True))
        scores = self.scores(features)
        times = (sounds * front_end.step_seconds).clip(0, audio.duration)
        kept = best_apart(sounds, scores)
        kept = kept[np.argsort(times[kept, 0])]
        kept = kept[times[kept, 1] > np.maximum(times[kept, 0], start)]
        return Events(times[kept], scores[kept], threshold, features[kept])

    def _outputs(self, features: Features) -> Outputs:
        return self.graph.smoothed(features, self.regression.predict(features))

    def _candidates(self, audio: Audio, block: int) -> tuple[Steps, NDArray[np.float16]]:
        sounds, features = self.target.candidates(audio, block)
        features = averaged_with_neighbours(sounds, self.metric(features))
        outputs = self._outputs(features)
        kept = best_apart(sounds, outputs)
        kept = kept[: max(np.count_nonzero(outputs[kept] >= _WEAKEST_CANDIDATE * self.cutoff), 1)]
        return sounds[kept], features[kept].astype(np.float16)
