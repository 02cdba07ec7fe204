"""Learns a call from a few examples, any verdicts, and the unlabelled sounds of the folder."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from callmark import Shots
from callmark.systems.adaptive.survey.graph import NeighbourGraph
from callmark.systems.adaptive.survey.metric import Metric
from callmark.systems.adaptive.survey.model import SurveyModel
from callmark.systems.adaptive.survey.regression import (
    Outputs,
    Regression,
    averaged_with_neighbours,
    gaussian_kernel,
)
from callmark.systems.adaptive.survey.sample import sample_candidates
from callmark.systems.adaptive.survey.synthetic import synthetic_textures
from callmark.systems.adaptive.survey.target import (
    Features,
    LabelledSound,
    Proposals,
    Target,
    labelled_sounds,
)

_MOST_LABELLED, _MOST_UNLABELLED, _MOST_SYNTHETIC = 500, 1000, 400
_RIDGE_OF_LABELLED, _RIDGE_OF_UNLABELLED = 0.1, 2.0
_USUAL_EXAMPLES, _KERNEL_BETWEEN_CALLS = 5, 0.3
_PREFERENCE_FOR_LOOK_ALIKES = 1.5
_BLOCKS_FOR_NO_AND_FULL_TRUST = (30, 60)
_ROUNDS = 2
_OUTPUT_OF_A_LIKELY_CALL = 0.2

_BACKGROUND_QUANTILE = 2 / 3
_CUTOFF_MARGIN, _CUTOFF_PER_BACKGROUND = 0.05, 2.0
_LOWEST_CUTOFF, _HIGHEST_CUTOFF = 0.12, 0.4


def learn_survey(shots: Shots, seed: int) -> SurveyModel:
    """Fit a model to the shots. Verdicts change the scores, and never the features."""
    rng = np.random.default_rng(seed)
    calls = labelled_sounds(shots, shots.calls, shots.bands)
    is_reviewed = np.zeros(len(calls), bool) if shots.reviewed is None else shots.reviewed
    drawn = [call for call, reviewed in zip(calls, is_reviewed, strict=True) if not reviewed] or calls
    target = Target(drawn)

    recordings = [*shots.unlabelled, *dict.fromkeys(call.audio for call in drawn)]
    blocks = sample_candidates(target, recordings, rng)
    synthetic = target.proposals_in(synthetic_textures(target.front_end.stft))
    # A few blocks may hold little but the call. What is learnt from them then draws other sounds towards it.
    trust = float(np.interp(len(blocks), _BLOCKS_FOR_NO_AND_FULL_TRUST, (0, 1)))
    metric = Metric([*blocks, synthetic], target.distortions(), trust, rng)
    blocks = [(sounds, metric(features)) for sounds, features in blocks]
    searched = [(sounds, averaged_with_neighbours(sounds, features)) for sounds, features in blocks]

    calls, rejected = _some(calls, rng), _some(labelled_sounds(shots, shots.negatives), rng)
    labelled = metric(target.describe([*calls, *rejected]))
    synthetic_negatives = metric(rng.permutation(synthetic[1])[:_MOST_SYNTHETIC])
    regression = _regression(labelled, len(calls), synthetic_negatives, blocks, searched)

    outputs = [regression.predict(features) for _, features in searched]
    graph = NeighbourGraph(searched, outputs, trust)
    smoothed = [graph.smoothed(features, one) for (_, features), one in zip(searched, outputs, strict=True)]
    return SurveyModel(target, metric, regression, graph, _cutoff(smoothed))


def _regression(
    labelled: Features,
    calls: int,
    synthetic: Features,
    blocks: Sequence[Proposals],
    searched: Sequence[Proposals],
) -> Regression:
    """The first `calls` rows of `labelled` are the positives. `searched` is `blocks` after averaging."""
    sounds, averaged = (np.vstack([features for _, features in parts]) for parts in (blocks, searched))
    rows, folder_ridges = _hard_negatives(averaged, labelled[:calls])
    known_ridges = np.repeat([_RIDGE_OF_LABELLED, _RIDGE_OF_UNLABELLED], [len(labelled), len(synthetic)])

    def fit(is_negative: NDArray[np.bool_]) -> Regression:
        ridges = np.concatenate([known_ridges, folder_ridges[is_negative]])
        labels = np.zeros(len(ridges), np.float32)
        labels[:calls] = _expected_output(_USUAL_EXAMPLES) / _expected_output(calls)
        return Regression(np.vstack([labelled, synthetic, sounds[rows[is_negative]]]), labels, ridges)

    # The folder may be full of the call, so its sounds count as negatives only once they have scored low.
    regression = fit(np.zeros(len(rows), bool))
    for _ in range(_ROUNDS):
        regression = fit(regression.predict(averaged[rows]) < _OUTPUT_OF_A_LIKELY_CALL)
    return regression


def _hard_negatives(sounds: Features, calls: Features) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """An importance sample of the sounds, as their rows and ridges. It favours those that resemble the calls.

    A sound that stands for many others gets a lower ridge. The sample is systematic, and needs no seed.
    """
    likeness = gaussian_kernel(sounds, calls).mean(axis=1, dtype=np.float64) ** _PREFERENCE_FOR_LOOK_ALIKES
    order = np.argsort(-likeness, kind="stable")
    chances = np.minimum(_MOST_UNLABELLED * likeness[order] / (likeness.sum() + 1e-300), 1)
    is_drawn = np.diff(np.rint(np.cumsum(chances)), prepend=0) > 0
    ridges = _RIDGE_OF_UNLABELLED * chances[is_drawn] * max(len(sounds) / _MOST_UNLABELLED, 1)
    return order[is_drawn], np.maximum(ridges, _RIDGE_OF_LABELLED)


def _expected_output(examples: int) -> float:
    """The output for a new call, if all calls are equally alike and the examples' labels are 1.

    The labels are scaled by it, so that the same cutoffs suit one example and fifty.
    """
    shared = examples * _KERNEL_BETWEEN_CALLS
    return shared / (shared + 1 - _KERNEL_BETWEEN_CALLS + _RIDGE_OF_LABELLED)


def _cutoff(blocks: Sequence[Outputs]) -> float:
    """Well over the best output of an ordinary block of the folder, which holds no call.

    A quantile is the same for a small folder as for a large one. Where most blocks do hold the call, it
    tells nothing about other sounds, and the upper limit applies.
    """
    best = [outputs.max(initial=0) for outputs in blocks]
    background = float(np.quantile(best, _BACKGROUND_QUANTILE))
    return min(max(_CUTOFF_MARGIN + _CUTOFF_PER_BACKGROUND * background, _LOWEST_CUTOFF), _HIGHEST_CUTOFF)


def _some(sounds: Sequence[LabelledSound], rng: np.random.Generator) -> list[LabelledSound]:
    return [sounds[row] for row in np.sort(rng.permutation(len(sounds))[:_MOST_LABELLED])]
