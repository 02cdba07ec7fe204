"""A seeded bootstrap of mean AP, the classification headline, for more recordings like these."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from callmark.metrics.intervals import RESAMPLES, UNSEEN, Bootstrap, Spread, resample_weights
from callmark.metrics.ranking import checked_labels
from callmark.metrics.spans import Flags, Floats, Indices


class _WeightedAP:
    """One run's AP by species under any weights of the recordings, with the rows sorted only once.

    Precision matters only at the scores of positives, so each row is filed under the first such step that it
    reaches. One sparse product then gives the weight of each step in every resample.
    """

    def __init__(self, truth: Flags, scores: Floats, species: list[Indices], recordings: Indices) -> None:
        from scipy.sparse import csr_array

        steps, self._bounds = np.full(len(truth), -1), [0]
        for rows in species:
            levels = np.unique(-scores[rows][truth[rows]])
            step = np.searchsorted(levels, -scores[rows])
            steps[rows] = np.where(step < len(levels), step + self._bounds[-1], -1)
            self._bounds.append(self._bounds[-1] + len(levels))
        shape = self._bounds[-1], recordings.max() + 1
        self._hits, self._rows = (
            csr_array((np.ones(kept.sum(), np.float32), (steps[kept], recordings[kept])), shape=shape)
            for kept in (truth, steps >= 0)
        )

    def __call__(self, weights: NDArray[np.floating]) -> Floats:
        """Species by resamples, from recordings by resamples. NaN where a species has no positive."""
        hits, rows = self._hits @ weights, self._rows @ weights
        precisions = []
        for first, stop in zip(self._bounds, self._bounds[1:], strict=False):
            # NumPy's cumsum down the rows is several times slower than this.
            found, fired, area = np.zeros((3, weights.shape[1]), weights.dtype)
            for step in range(first, stop):
                found += hits[step]
                fired += rows[step]
                area += hits[step] * found / np.maximum(fired, 1)
            precisions.append(area / np.where(found > 0, found, np.nan))
        return np.array(precisions, dtype=np.float64)


class _MeanAP:
    """Mean AP of several runs, over the species that have a positive row."""

    def __init__(
        self, truth: ArrayLike, scores: Sequence[ArrayLike], species: ArrayLike, recordings: ArrayLike
    ) -> None:
        runs = [checked_labels(truth, one) for one in scores]
        if (
            not runs
            or not runs[0][0].any()
            or not np.shape(species) == np.shape(recordings) == np.shape(truth)
        ):
            raise ValueError("Mean AP needs a run, a positive row, and each row's species and recording.")
        labels, names = runs[0][0], np.asarray(species)
        rows = [np.flatnonzero(names == name) for name in np.unique(names[labels])]
        distinct, sources = np.unique(np.asarray(recordings), return_inverse=True)
        self.recording_count, self.with_positives = len(distinct), len(np.unique(sources[labels]))
        self._scorers = [_WeightedAP(labels, values, rows, sources) for _, values in runs]
        self.by_species = np.array([scorer(np.ones((len(distinct), 1))) for scorer in self._scorers])

    def shifts(self, weights: Floats) -> Floats:
        """How far each row of weights moves each run's mean AP."""
        columns = np.ascontiguousarray(weights.T, dtype=np.float32)
        # A species left without a positive keeps its AP, so that the mean is over the same species.
        moved: Floats = np.nan_to_num([scorer(columns) for scorer in self._scorers] - self.by_species).mean(
            axis=1
        )
        return moved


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
    mean_ap = _MeanAP(truth, scores, species, recordings)
    weights = resample_weights(mean_ap.recording_count, resamples, np.random.default_rng(seed))
    shifts = np.hstack([mean_ap.shifts(some) for some in weights])
    spread = Spread(shifts @ shifts.T / resamples, max(mean_ap.with_positives - 1, 1))
    estimates = mean_ap.by_species.mean(axis=(1, 2))
    # A perfect ranking is the same in every resample, and yet not certain.
    margins = (estimates > 1 - 1e-9) * UNSEEN / (np.count_nonzero(truth) + UNSEEN)
    return Bootstrap(estimates, [spread, Spread(np.diag((margins / 1.96) ** 2), np.inf)])


def mean_ap_gains(
    truth: ArrayLike, scores: Sequence[ArrayLike], species: ArrayLike, recordings: ArrayLike
) -> Floats:
    """Runs by recordings, in sorted order: how much mean AP rises when that recording is left out."""
    mean_ap = _MeanAP(truth, scores, species, recordings)
    count, step = mean_ap.recording_count, 256
    return np.hstack(
        [
            mean_ap.shifts(1 - np.eye(min(step, count - first), count, first))
            for first in range(0, count, step)
        ]
    )
