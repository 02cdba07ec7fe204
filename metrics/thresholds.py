"""Scores of yes-or-no decisions. As in Baptista and Antunes, a row fires if it is over the threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from callmark.metrics.counts import Counts, share
from callmark.metrics.ranking import checked_labels

ROW_THRESHOLD = 0.6


@dataclass(frozen=True)
class ThresholdScores(Counts):
    """Counts with true negatives. If nothing `fired`, precision is given as 0."""

    tn: int = 0

    @property
    def fired(self) -> bool:
        return self.tp + self.fp > 0

    @property
    def accuracy(self) -> float:
        return share(self.tp + self.tn, self.tp + self.fp + self.fn + self.tn)

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes, present and absent, that have rows."""
        classes = bool(self.tp + self.fn) + bool(self.tn + self.fp)
        return share(self.recall + share(self.tn, self.tn + self.fp), classes)


def threshold_curve(truth: ArrayLike, scores: ArrayLike, thresholds: ArrayLike) -> list[ThresholdScores]:
    """The scores at each of several thresholds."""
    labels, values = checked_labels(truth, scores)
    levels = np.asarray(thresholds, dtype=np.float64).reshape(-1)
    if np.isnan(levels).any():
        raise ValueError("A threshold must be a number.")
    positives, negatives = np.sort(values[labels]), np.sort(values[~labels])
    missed, rejected = (
        np.searchsorted(side, levels, side="right").tolist() for side in (positives, negatives)
    )
    return [
        ThresholdScores(len(positives) - fn, len(negatives) - tn, fn, tn)
        for fn, tn in zip(missed, rejected, strict=True)
    ]


def threshold_scores(
    truth: ArrayLike, scores: ArrayLike, threshold: float = ROW_THRESHOLD
) -> ThresholdScores:
    """Accuracy, precision and recall of `scores > threshold`."""
    return threshold_curve(truth, scores, threshold)[0]
