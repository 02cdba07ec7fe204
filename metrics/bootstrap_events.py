"""A seeded bootstrap of the detection headline, for more recordings like these from the same subsets."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from callmark.metrics.events import Matching
from callmark.metrics.intervals import RESAMPLES, UNSEEN, Bootstrap, Spread, resample_weights
from callmark.metrics.spans import Floats, Indices

FEWEST_RECORDINGS = 3
"""A subset with fewer recordings is resampled in blocks of time."""

BLOCKS = 10


def block_counts(matching: Matching) -> Indices:
    """(TP, FP, FN) rows for up to ten blocks of time that hold equally many calls, whatever was predicted."""
    starts = matching.calls[:, 0]
    count = int(np.clip(len(starts), 1, BLOCKS))
    edges = np.sort(starts)[np.arange(1, count) * len(starts) // count]
    found = matching.is_found
    times = starts[found], matching.predicted[matching.is_false, 0], starts[~found]
    return np.column_stack([np.bincount(np.searchsorted(edges, t, "right"), minlength=count) for t in times])


def _f(counts: Floats) -> Floats:
    hits = 2 * counts[..., 0]
    return hits / np.maximum(hits + counts[..., 1] + counts[..., 2], 1e-9)


def _mean(f: Floats, harmonic: bool) -> Floats:
    with np.errstate(divide="ignore"):
        mean: Floats = len(f) / (1 / f).sum(axis=0) if harmonic else f.mean(axis=0)
    return mean


def _subset_spread(
    recordings: list[Floats], slopes: Floats, resamples: int, rng: np.random.Generator
) -> Spread:
    totals = np.stack([recording.sum(axis=1) for recording in recordings])
    in_blocks = len(recordings) < FEWEST_RECORDINGS
    units = np.concatenate(recordings, axis=1).swapaxes(0, 1) if in_blocks else totals
    whole = _f(totals.sum(axis=0))

    def products(counts: Floats) -> Floats:
        shifts = slopes * (_f(counts) - whole)
        return shifts.T @ shifts

    resampled = (np.tensordot(weights, units, 1) for weights in resample_weights(len(units), resamples, rng))
    covariance = np.sum([products(counts) for counts in resampled], axis=0) / resamples
    between = None
    if len(recordings) == 2:
        # Each recording is weighed by its size, so that one with hardly any events can't swing the subset.
        sizes = totals @ [2.0, 1.0, 1.0]
        gap = 2 * slopes * (_f(totals[0]) - whole) * sizes[0] / np.maximum(sizes.sum(axis=0), 1)
        between = np.outer(gap, gap)
    return Spread(covariance, max(len(units) - 1, 1), between)


def _unseen_spread(totals: Floats, is_flat: ArrayLike, harmonic: bool) -> Spread:
    """A subset without a hit, or without an error, is the same in every resample, and yet not certain."""
    f = _f(totals)
    luckier = np.where(f == 0, _f(totals + np.array([UNSEEN, 0, 0])), f)
    unluckier = np.where(is_flat, _f(totals + np.array([0, 0, UNSEEN])), f)
    margins = np.array([_mean(other, harmonic) - _mean(f, harmonic) for other in (luckier, unluckier)])
    return Spread(np.diag(((margins / 1.96) ** 2).sum(axis=0)), np.inf)


def bootstrap_f(
    subsets: Iterable[Sequence[ArrayLike]],
    *,
    harmonic: bool = True,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Bootstrap:
    """Resample recordings within subsets, or blocks of time where a subset has only one or two.

    Each subset is a list of recordings, and each recording the `block_counts` of every run, with the
    shape (runs, blocks, 3). The headline is the harmonic mean of the subsets' F, or else the plain one.
    """
    counts = [[np.asarray(recording, dtype=np.float64) for recording in subset] for subset in subsets]
    if not counts or not all(counts) or any(one.shape[2:] != (3,) for subset in counts for one in subset):
        raise ValueError("Each subset needs recordings, each with counts of the shape (runs, blocks, 3).")
    totals = np.array([np.hstack(subset).sum(axis=1) for subset in counts])
    f = _f(totals)
    estimates = _mean(f, harmonic)
    # Each subset moves the headline by its slope: one resample without a hit would otherwise zero it all.
    slopes = ((estimates / np.maximum(f, 1e-9)) ** 2 if harmonic else np.ones(f.shape)) / len(f)
    rng = np.random.default_rng(seed)
    spreads = [_subset_spread(one, slope, resamples, rng) for one, slope in zip(counts, slopes, strict=True)]
    is_flat = [np.diag(spread.covariance) < 1e-18 for spread in spreads]
    return Bootstrap(estimates, [*spreads, _unseen_spread(totals, is_flat, harmonic)])
