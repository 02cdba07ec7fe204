"""A seeded bootstrap of mean AP, the classification headline, for more recordings like these."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from callmark.metrics.intervals import RESAMPLES, UNSEEN, Bootstrap, Spread, resample_weights
from callmark.metrics.ranking import checked_labels
from callmark.metrics.spans import Flags, Floats, Indices


def precision_steps(truth: Flags, scores: Floats) -> tuple[Indices, int]:
    """The first step that each row reaches, and the number of steps, which a row below them all gets.

    Precision matters only at the distinct scores of positives. From the highest down, these are the steps.
    """
    levels = np.unique(-scores[truth])
    return np.searchsorted(levels, -scores), len(levels)


class _WeightedAP:
    """One run's AP by species under any weights of the recordings, with the rows sorted only once.

    Each row is filed under its step, so one sparse product gives the weight of each step in every resample.
    """

    def __init__(self, truth: Flags, scores: Floats, species: list[Indices], recordings: Indices) -> None:
        from scipy.sparse import csr_array

        steps, self._bounds = np.full(len(truth), -1), [0]
        for rows in species:
            step, count = precision_steps(truth[rows], scores[rows])
            steps[rows] = np.where(step < count, step + self._bounds[-1], -1)
            self._bounds.append(self._bounds[-1] + count)
        # Each step has two lines, for its positives and for all its rows.
        lines = np.concatenate([2 * steps[truth], 2 * steps[steps >= 0] + 1])
        columns = np.concatenate([recordings[truth], recordings[steps >= 0]])
        shape = 2 * self._bounds[-1], recordings.max() + 1
        self._counts = csr_array((np.ones(len(lines), np.float32), (lines, columns)), shape=shape)

    def __call__(self, weights: NDArray[np.floating]) -> Floats:
        """Species by resamples, from recordings by resamples. NaN where a species has no positive."""
        counts, precisions = (self._counts @ weights).reshape(-1, 2, weights.shape[1]), []
        for totals in np.split(counts, self._bounds[1:-1]):
            hits = totals[:, 0].copy()
            # NumPy's cumsum down the rows is several times slower than this.
            for earlier, later in pairwise(totals):
                later += earlier
            found, fired = totals.swapaxes(0, 1)
            area = np.einsum("sr,sr->r", hits, found / np.maximum(fired, 1))
            precisions.append(area / np.where(found[-1] > 0, found[-1], np.nan))
        return np.array(precisions, dtype=np.float64)


def checked_rows(
    truth: ArrayLike, scores: Sequence[ArrayLike], species: ArrayLike, recordings: ArrayLike
) -> tuple[Flags, Floats, list[Indices], Indices]:
    """Labels, runs by rows, the rows of each species that has a positive, and each row's recording from 0."""
    runs = [checked_labels(truth, one) for one in scores]
    if not runs or not runs[0][0].any() or not np.shape(species) == np.shape(recordings) == np.shape(truth):
        raise ValueError("Mean AP needs a run, a positive row, and each row's species and recording.")
    labels, names = runs[0][0], np.asarray(species)
    rows = [np.flatnonzero(names == name) for name in np.unique(names[labels])]
    return (
        labels,
        np.array([values for _, values in runs]),
        rows,
        np.unique(recordings, return_inverse=True)[1],
    )


def bootstrap_mean_ap(
    truth: ArrayLike,
    scores: Sequence[ArrayLike],
    species: ArrayLike,
    recordings: ArrayLike,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Bootstrap:
    """Resample whole recordings. `scores` has one array for each run; all arrays have one entry a row."""
    labels, runs, rows_by_species, sources = checked_rows(truth, scores, species, recordings)
    recording_count, with_positives = int(sources.max()) + 1, len(np.unique(sources[labels]))
    scorers = [_WeightedAP(labels, values, rows_by_species, sources) for values in runs]
    by_species = np.array([scorer(np.ones((recording_count, 1))) for scorer in scorers])

    def shifts_under(weights: Floats) -> Floats:
        """How far each row of weights moves each run's mean AP."""
        columns = np.ascontiguousarray(weights.T, dtype=np.float32)
        # A species left without a positive keeps its AP, so that the mean is over the same species.
        moved: Floats = np.nan_to_num([scorer(columns) for scorer in scorers] - by_species).mean(axis=1)
        return moved

    resampled = resample_weights(recording_count, resamples, np.random.default_rng(seed))
    shifts = np.hstack([shifts_under(weights) for weights in resampled])
    spread = Spread(shifts @ shifts.T / resamples, max(with_positives - 1, 1))
    estimates = by_species.mean(axis=(1, 2))
    # A perfect ranking is the same in every resample, and yet not certain.
    margins = (estimates > 1 - 1e-9) * UNSEEN / (np.count_nonzero(truth) + UNSEEN)
    return Bootstrap(estimates, [spread, Spread(np.diag((margins / 1.96) ** 2), np.inf)])
