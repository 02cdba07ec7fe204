"""Recording AP, the survey headline, and its seeded bootstrap for more targets and recordings like these."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from callmark.metrics.bootstrap_rows import ap_bootstrap, ap_by_group, resampled_ap_spread
from callmark.metrics.intervals import Bootstrap
from callmark.metrics.ranking import checked_truth
from callmark.metrics.resampling import Spread
from callmark.metrics.spans import Floats

FEWEST_TARGETS = 10
"""With fewer targets, recordings are resampled too."""


def _checked_best_scores(best_scores: ArrayLike, shape: tuple[int, ...]) -> Floats:
    values = np.asarray(best_scores, dtype=np.float64)
    if values.shape != shape:
        raise ValueError(f"`best_scores` must have the shape {shape}, not {values.shape}.")
    if not (values < np.inf).all():
        raise ValueError("`best_scores` must be finite numbers, or -inf for a recording without a candidate.")
    return values


def recording_ap(present: ArrayLike, best_scores: ArrayLike) -> float:
    """Average precision of recordings that are ranked by their best candidate for one target.

    Args:
        present: One boolean a recording: whether the target is in it.
        best_scores: The score of each recording's best candidate. Those without one have -inf, and tie last.

    Returns:
        AP from 0 to 1; NaN if the target is in none of the recordings.

    Example:
        >>> recording_ap([True, False, True, False], [0.9, 0.4, -np.inf, -np.inf])
        0.75
    """
    labels = checked_truth(present, 1, "present")
    values = _checked_best_scores(best_scores, labels.shape)
    return ap_by_group(labels, values[None], [np.arange(len(labels))]).item() if labels.any() else np.nan


def bootstrap_recording_ap(
    present: ArrayLike,
    best_scores: Sequence[ArrayLike],
    targets: ArrayLike,
    scored: ArrayLike | None = None,
    *,
    resamples: int | None = None,
    seed: int = 0,
) -> Bootstrap:
    """Bootstrap `recording_ap`, averaged over each target's draws and then over the targets.

    A unit is one target and one draw of examples. A unit whose target is in none of its scored recordings has
    no AP, and is left out of the means.

    Args:
        present: Booleans, units by recordings: whether the unit's target is in the recording.
        best_scores: For each run, units by recordings: the best candidate's score, or -inf for none.
        targets: Each unit's target, as a name or number.
        scored: Booleans, units by recordings: False for those that a unit doesn't score, such as the
            recordings of its examples. By default all are scored.
        resamples: As for `bootstrap_mean_ap`. Recordings are resampled only under `FEWEST_TARGETS` targets.
        seed: Decides the resamples, which all runs share.

    Returns:
        The runs' headlines, with intervals and paired tests.

    Example:
        >>> present = [[1, 0, 0, 1], [1, 0, 0, 1], [0, 1, 0, 0]]
        >>> best = [[0.9, 0.1, 0.2, 0.8], [0.9, 0.4, -np.inf, -np.inf], [0.7, 0.6, 0.1, 0.1]]
        >>> bootstrap_recording_ap(present, [best], ["owl", "owl", "frog"]).estimates.tolist()
        [0.6875]
    """
    labels = checked_truth(present, 2, "present")
    counted = np.ones(labels.shape, bool) if scored is None else checked_truth(scored, 2, "scored")
    if counted.shape != labels.shape or np.shape(targets) != labels.shape[:1]:
        raise ValueError("`present`, `scored` and `targets` must cover the same units and recordings.")
    has_ap = (labels & counted).sum(axis=1) > 0
    if not len(best_scores) or not has_ap.any():
        raise ValueError("Recording AP needs a run, and a scored recording that holds a target.")
    counted = counted & has_ap[:, None]
    truth, (_, recordings) = labels[counted], np.nonzero(counted)
    runs = np.array([_checked_best_scores(one, labels.shape)[counted] for one in best_scores])
    units = np.split(np.arange(len(truth)), counted[has_ap].sum(axis=1).cumsum()[:-1])

    _, target_of_unit, draws = np.unique(np.asarray(targets)[has_ap], return_inverse=True, return_counts=True)
    mean_over_draws = np.eye(len(draws))[target_of_unit] / draws
    by_target = ap_by_group(truth, runs, units) @ mean_over_draws
    estimates, freedom = by_target.mean(axis=1), max(len(draws) - 1, 1)
    # Resampling the terms of a plain mean gives this covariance in the limit, so none need be drawn.
    deviations = by_target - estimates[:, None]
    between_targets = deviations @ deviations.T / (len(draws) * freedom)
    if len(draws) >= FEWEST_TARGETS:
        spread = Spread(between_targets, freedom)
    else:
        unit_weights = mean_over_draws.mean(axis=1)
        spread = resampled_ap_spread(truth, runs, units, recordings, unit_weights, resamples, seed)
        # A few targets can agree by chance, which many recordings don't make up for. Simulations set the 3.
        spread = Spread(spread.covariance, min(spread.freedom, 3 * len(draws)), between_targets, freedom)
    positives = (labels & counted)[has_ap].sum(axis=1) @ mean_over_draws
    return ap_bootstrap(estimates, spread, round(positives.sum()))
