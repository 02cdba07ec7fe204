"""A seeded bootstrap of the detection headline, for more recordings like these from the same subsets."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from callmark.metrics.events import Matching
from callmark.metrics.intervals import RULE_OF_THREE, Bootstrap
from callmark.metrics.paired_tests import SubsetScores
from callmark.metrics.resampling import NEGLIGIBLE_VARIANCE, RESAMPLES, Spread, resample_weights
from callmark.metrics.spans import Floats, Indices

FEWEST_RECORDINGS = 3
"""A subset with fewer recordings is resampled in blocks of time."""

BLOCKS = 10

_DENOMINATOR_OF_F = np.array([2.0, 1.0, 1.0])
"""F is 2 TP / (2 TP + FP + FN)."""


def block_counts(matching: Matching) -> Indices:
    """Split one recording's counts into up to ten blocks of time that hold equally many calls.

    Args:
        matching: From `match_events`. The blocks depend only on its calls, so all runs share them.

    Returns:
        One row of (TP, FP, FN) for each block.

    Example:
        >>> block_counts(match_events([(0, 1), (5, 6)], [(0, 1), (8, 9)], shots=0)).tolist()
        [[1, 0, 0], [0, 1, 1]]
    """
    starts = matching.calls[:, 0]
    count = int(np.clip(len(starts), 1, BLOCKS))
    edges = np.sort(starts)[np.arange(1, count) * len(starts) // count]
    found = matching.is_found
    times = starts[found], matching.predicted[matching.is_false, 0], starts[~found]
    return np.column_stack([np.bincount(np.searchsorted(edges, t, "right"), minlength=count) for t in times])


def _f(counts: Floats) -> Floats:
    f: Floats = 2 * counts[..., 0] / np.maximum(counts @ _DENOMINATOR_OF_F, 1e-9)
    return f


def _subset_spread(recordings: list[Floats], resamples: int, rng: np.random.Generator) -> Spread:
    totals = np.stack([recording.sum(axis=1) for recording in recordings])
    in_blocks = len(recordings) < FEWEST_RECORDINGS
    units = np.concatenate(recordings, axis=1).swapaxes(0, 1) if in_blocks else totals
    whole = _f(totals.sum(axis=0))
    numerators, denominators = 2 * units[..., 0], units @ _DENOMINATOR_OF_F

    covariance = np.zeros((len(whole), len(whole)))
    for weights in resample_weights(len(units), resamples, rng):
        shifts = weights @ numerators / np.maximum(weights @ denominators, 1e-9) - whole
        covariance += shifts.T @ shifts / resamples
    freedom = max(len(units) - 1, 1)
    if len(recordings) != 2:
        return Spread(covariance, freedom)
    # Each recording is weighted by its size, so that one with hardly any events can't swing the subset.
    sizes = totals @ _DENOMINATOR_OF_F
    gap = 2 * (_f(totals[0]) - whole) * sizes[0] / np.maximum(sizes.sum(axis=0), 1)
    # The gap has 1 degree of freedom in theory. In simulations, 3 finds more differences at little cost.
    return Spread(covariance, freedom, np.outer(gap, gap), 3.0)


def _boundary_margins(subsets: SubsetScores, totals: Floats) -> Floats:
    """How far each headline moves with three more hits where it has none, or misses where F never varies."""
    f = subsets.scores
    is_constant = [np.diag(spread.covariance) < NEGLIGIBLE_VARIANCE for spread in subsets.spreads]
    luckier = np.where(f == 0, _f(totals + np.array([RULE_OF_THREE, 0, 0])), f)
    unluckier = np.where(is_constant, _f(totals + np.array([0, 0, RULE_OF_THREE])), f)
    return np.hypot(subsets.mean(luckier) - subsets.mean(f), subsets.mean(unluckier) - subsets.mean(f))


def bootstrap_f(
    subsets: Iterable[Sequence[ArrayLike]],
    *,
    harmonic: bool = True,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Bootstrap:
    """Bootstrap the headline F: resample recordings within subsets, or blocks where a subset has under three.

    Args:
        subsets: For each subset, a list of recordings. Each recording holds the `block_counts` of every
            run, with the shape (runs, blocks, 3).
        harmonic: Whether the headline is the harmonic mean of the subsets' F, or else the plain one.
        resamples: How many resamples to draw in each subset.
        seed: Decides the resamples, which all runs share.

    Returns:
        The runs' headlines, with intervals and paired tests.

    Example:
        >>> recordings = [[[(8, 2, 2)]], [[(6, 4, 4)]], [[(7, 3, 3)]], [[(7, 3, 3)]]]
        >>> f = bootstrap_f([recordings]).interval(0)
        >>> round(f.estimate, 2), round(f.low, 2), round(f.high, 2)
        (0.7, 0.56, 0.81)
    """
    counts = [[np.asarray(recording, dtype=np.float64) for recording in subset] for subset in subsets]
    if not counts or not all(counts) or any(one.shape[2:] != (3,) for subset in counts for one in subset):
        raise ValueError("Each subset needs recordings, each with counts of the shape (runs, blocks, 3).")
    totals = np.array([np.hstack(subset).sum(axis=1) for subset in counts])
    rng = np.random.default_rng(seed)
    spreads = [_subset_spread(subset, resamples, rng) for subset in counts]
    calls = (totals[..., 0] + totals[..., 2]).max(axis=1)
    recordings = [len(subset) for subset in counts]
    scores = SubsetScores(_f(totals), spreads, calls, harmonic, from_counts=True, recordings=recordings)
    return Bootstrap(scores, _boundary_margins(scores, totals))
