"""Paired tests between the rows of a leaderboard (docs/intervals.md)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from callmark.metrics.resampling import (
    NEGLIGIBLE_VARIANCE,
    Spread,
    add_variances,
    stack_spreads,
    variance_components,
)
from callmark.metrics.spans import Flags, Floats

FEWEST_CALLS = 20
"""A subset with fewer scored calls (TP + FN) is too small to score steadily."""

PAIR_LEVEL = 0.025
"""The one-sided level of a test between two rows: 5% for a difference in either direction."""

_LARGEST_RATIO = 6
"""A p-value stays within this factor of that of the gap in the headline."""

_CALLS_FOR_HALF_WEIGHT = 10
"""A recording with this many scored calls counts half as much as one with very many."""

_UNSEEN_VARIATION = 0.12
"""How far a gap in F may differ in other recordings, as a standard deviation, if a subset has only one.

More recordings show their own variation, so it is divided by their number.
"""

_CLEAR_LEAD = 1.645
"""A lead of this many standard errors in one subset is significant at a one-sided 5%."""


@dataclass(frozen=True)
class SubsetScores:
    """What the headline is a mean of. A headline that has no subsets, such as mean AP, counts as one.

    Attributes:
        scores: Subsets by runs, from 0 to 1.
        spreads: For each subset, how its scores vary under resampling.
        positives: For each subset, the number of scored calls or positive rows.
        harmonic: Whether the headline is the harmonic mean of `scores`, or else the plain one.
        from_counts: Whether each call adds a whole hit or miss to a score, as in F, and not a part, as in AP.
        recordings: For each subset, the number of recordings. Needed only if there are several subsets.
    """

    scores: Floats
    spreads: Sequence[Spread]
    positives: Floats
    harmonic: bool = False
    from_counts: bool = False
    recordings: Sequence[int] = (1,)

    def mean(self, scores: Floats) -> Floats:
        """The headline of any scores whose first axis is the subsets."""
        with np.errstate(divide="ignore"):
            mean: Floats = len(scores) / (1 / scores).sum(axis=0) if self.harmonic else scores.mean(axis=0)
        return mean


def _filling_matrix(positives: Floats) -> Floats:
    """The linear map that fills each small subset up to `FEWEST_CALLS` with the run's mean score.

    Otherwise one lucky or unlucky call in a subset of two would outweigh all other subsets.
    """
    own_share = np.clip(positives / FEWEST_CALLS, 1e-9, 1)
    filling: Floats = np.diag(own_share) + np.outer(1 - own_share, own_share / own_share.sum())
    return filling


@dataclass(frozen=True)
class _Gaps:
    """How far every row is ahead of one row, in each subset.

    Attributes:
        leads: Subsets by rows.
        variances: The independent parts of the leads' variances, as (parts, subsets, rows).
        freedoms: Their degrees of freedom, as (parts, subsets).
    """

    leads: Floats
    variances: Floats
    freedoms: Floats

    def t_test(self, weights: Floats, added_variance: Floats | float = 0.0) -> Floats:
        """For each row, the one-sided p-value of a weighted sum of its leads.

        `weights` is subsets by rows, or one column for all. `added_variance` is a known one for each lead.
        """
        variances, freedoms = self._weighted_variances(weights)
        added = (weights**2 * added_variance).sum(axis=0) * np.ones(self.leads.shape[1])
        return self._p_values(weights, np.vstack([variances, added]), np.append(freedoms, np.inf))

    def t_test_across_recordings(self, weights: Floats, is_single: Flags) -> Floats:
        """As `t_test` with one column of weights, where `is_single` marks the subsets of one recording.

        Blocks of one recording can't show how recordings differ. So these subsets are taken together, and
        their variance is that between their leads, if it is larger than the blocks explain.
        """
        count = int(is_single.sum())
        if count < 2:
            return self.t_test(weights)
        single, leads = weights[is_single], self.leads[is_single]
        shares = single / single.sum()
        deviations = leads - (shares * leads).sum(axis=0)
        between = (single**2 * deviations**2 / (1 - shares)).sum(axis=0)
        within = (single**2 * self.variances[:, is_single]).sum(axis=(0, 1))
        others, freedoms = self._weighted_variances(weights * ~is_single[:, None])
        # The larger of two estimates is steadier than `between` alone, so it has more degrees of freedom.
        variances = np.vstack([others, np.maximum(between, within)])
        return self._p_values(weights, variances, np.append(freedoms, 2 * count))

    def trails_in_a_subset(self) -> Flags:
        """For each row, whether it is significantly behind in some subset."""
        errors = np.sqrt(self.variances.sum(axis=0) + NEGLIGIBLE_VARIANCE)
        return np.asarray((self.leads < -_CLEAR_LEAD * errors).any(axis=0))

    def _weighted_variances(self, weights: Floats) -> tuple[Floats, Floats]:
        return (weights**2 * self.variances).reshape(self.freedoms.size, -1), self.freedoms.ravel()

    def _p_values(self, weights: Floats, variances: Floats, freedoms: Floats) -> Floats:
        from scipy.special import stdtr

        variance, freedom = add_variances(variances.T, freedoms)
        t = (weights * self.leads).sum(axis=0) / np.sqrt(np.maximum(variance, NEGLIGIBLE_VARIANCE))
        p_values: Floats = stdtr(freedom, -t, out=np.ones(len(t)), where=t > 0)
        return p_values


class PairedTests:
    """One-sided paired t-tests between the rows of a leaderboard. A pair's test depends on no other row.

    Args:
        subsets: The scores of all runs.
        rows: For each row, the numbers of its runs. A row stands for their mean.
    """

    def __init__(self, subsets: SubsetScores, rows: Sequence[Sequence[int]]) -> None:
        sizes = np.array([len(row) for row in rows])
        if not sizes.all():
            raise ValueError("Each row needs at least one run.")
        runs = np.concatenate(rows)

        def mean_by_row(by_run: Floats, axis: int = -1) -> Floats:
            sums = np.add.reduceat(np.moveaxis(by_run, axis, -1), sizes.cumsum() - sizes, axis=-1)
            means: Floats = np.moveaxis(sums / sizes, -1, axis)
            return means

        covariances, self._freedoms = stack_spreads(subsets.spreads, runs)
        self._covariances = mean_by_row(mean_by_row(covariances), axis=-2)
        self._variances = np.einsum("ksrr->ksr", self._covariances)

        self._harmonic, self._positives = subsets.harmonic, np.maximum(subsets.positives, 1)[:, None]
        self._from_counts = subsets.from_counts
        self._filling = _filling_matrix(subsets.positives)
        # Half a hit stands in for none, so that the other subsets still order rows whose harmonic mean is 0.
        least = 0.5 / np.maximum(self._positives, FEWEST_CALLS) if subsets.harmonic else 0.0
        filled = np.maximum(self._filling @ subsets.scores[:, runs], least)
        self._scores, self._filled = mean_by_row(subsets.scores[:, runs]), mean_by_row(filled)
        self._headlines = mean_by_row(subsets.mean(filled))

        recordings = np.array(subsets.recordings)[:, None]
        calls_each = subsets.positives[:, None] / recordings
        self._recording_weights = recordings * calls_each / (calls_each + _CALLS_FOR_HALF_WEIGHT)
        self._is_single = (recordings[:, 0] == 1) & (subsets.positives > 0)
        self._unseen_variances = (_UNSEEN_VARIATION / recordings) ** 2

    def p_values(self) -> Floats:
        """Rows by rows: the p-value of the column's lead over the row; 1 if it doesn't lead."""
        is_ahead = self._headlines > self._headlines[:, None] + 1e-12
        return np.where(is_ahead, [self._p_values_over(row) for row in range(len(is_ahead))], 1.0)

    def _p_values_over(self, row: int) -> Floats:
        gaps = self._gaps(row)
        # The harmonic mean's weights follow from 1/b - 1/a = (a - b) / ab.
        slopes = 1 / (self._filled * self._filled[:, [row]]) if self._harmonic else np.ones(gaps.leads.shape)
        headline_weights = self._filling.T @ slopes
        in_headline = gaps.t_test(headline_weights)
        if len(gaps.leads) == 1:
            return in_headline
        # The headline leans on its lowest and smallest subsets, so a lead shows more steadily over all
        # recordings. That says nothing of the headline if each row has subsets in which it is better.
        over_recordings = gaps.t_test_across_recordings(self._recording_weights, self._is_single)
        over_recordings[gaps.trails_in_a_subset()] = 1.0
        # A clear failure in one subset decides alone, but must then exceed what other recordings could do.
        cautious = gaps.t_test(headline_weights, self._unseen_variances)
        return np.minimum(
            np.maximum(over_recordings, in_headline / _LARGEST_RATIO), cautious * _LARGEST_RATIO
        )

    def _gaps(self, row: int) -> _Gaps:
        leads = self._scores - self._scores[:, [row]]
        resampled = variance_components(
            self._variances + self._variances[..., [row]] - 2 * self._covariances[:, :, row]
        )
        # A few units can agree by chance, so the variance is at least that of swapping the two rows' results
        # call by call. For a lead of k whole calls, that is k, as in McNemar's test.
        least = (np.abs(leads) if self._from_counts else leads**2) / self._positives
        shortfall = np.maximum(least - resampled.sum(axis=0), 0.0)
        freedoms = np.vstack([self._freedoms, np.full(len(leads), np.inf)])
        return _Gaps(leads, np.concatenate([resampled, shortfall[None]]), freedoms)
