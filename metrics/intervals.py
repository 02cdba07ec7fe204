"""The result of a bootstrap: 95% intervals, paired differences, and which rows could be the best.

A subset holds few recordings, so the percentiles of its resamples are too narrow. Instead, the variances of
the subsets are added, and the width comes from Student's t with Satterthwaite's degrees of freedom.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from callmark.metrics.paired_tests import PAIR_LEVEL, PairedTests, SubsetScores
from callmark.metrics.resampling import NEGLIGIBLE_VARIANCE, add_variances, stack_spreads, variance_components
from callmark.metrics.spans import Flags, Floats
from callmark.metrics.top import could_be_best

RULE_OF_THREE = 3
"""With no event observed, the 95% upper bound on the expected number is three."""

Runs = int | Sequence[int]


@dataclass(frozen=True)
class Interval:
    """An `estimate` with the ends, `low` and `high`, of its confidence interval."""

    estimate: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        """Whether the whole interval is on one side of 0."""
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Bootstrap:
    """The headline of several runs on the same resamples, as the `bootstrap_*` functions return it.

    Runs are numbered from 0 in the order given. A list of runs, such as one system's seeds, stands for
    their mean.

    Attributes:
        subsets: The scores that the headline is a mean of, and how they vary.
        boundary_margins: For each run, a further 95% margin for scores of 0 or 1, which are the same in
            every resample and yet not certain.

    Example:
        Three runs on one subset of eight recordings, each with one block of (TP, FP, FN):

        >>> recordings = [[[(9, 1, 1)], [(8 + i % 3, 1, 2 - i % 3)], [(4, 5, 6)]] for i in range(8)]
        >>> bootstrap = bootstrap_f([recordings])
        >>> bootstrap.top([[0], [1], [2]]).tolist()
        [True, True, False]
        >>> bootstrap.differ(0, 1), bootstrap.differ(0, 2)
        (False, True)
        >>> round(bootstrap.difference(0, 2).estimate, 2)
        0.48
    """

    subsets: SubsetScores
    boundary_margins: Floats

    @property
    def estimates(self) -> Floats:
        """Each run's headline, from 0 to 1."""
        return self.subsets.mean(self.subsets.scores)

    def interval(self, runs: Runs) -> Interval:
        """The mean headline of `runs` with its 95% interval, from 0 to 1."""
        estimate = self._estimate(runs)
        margin = self._margin(self._weights(runs))
        if not 0 < estimate < 1:
            return Interval(estimate, max(estimate - margin, 0.0), min(estimate + margin, 1.0))
        # Wilson's interval is skewed away from 0 and 1, as the errors of a ratio are.
        pull = margin**2 / (estimate * (1 - estimate))
        centre, reach = estimate + pull / 2, float(np.hypot(margin, pull / 2))
        return Interval(estimate, (centre - reach) / (1 + pull), (centre + reach) / (1 + pull))

    def difference(self, first: Runs, second: Runs) -> Interval:
        """The headline of `first` minus that of `second`, from -1 to 1, with its paired 95% interval."""
        gap = self._estimate(first) - self._estimate(second)
        margin = self._margin(self._weights(first) - self._weights(second))
        return Interval(gap, max(gap - margin, -1.0), min(gap + margin, 1.0))

    def top(self, rows: Sequence[Sequence[int]]) -> Flags:
        """Which rows could be the best, allowing for their number.

        Args:
            rows: For each row of a leaderboard, the numbers of its runs. Their order doesn't matter.

        Returns:
            One boolean a row: False if another row is significantly better. At least one is True. A
            leaderboard shows a True as Top, or as undecided if the row is `far_behind`.
        """
        return could_be_best(PairedTests(self.subsets, rows).p_values()) if len(rows) else np.zeros(0, bool)

    def beats(self, first: Runs, second: Runs) -> bool:
        """Whether `first` is better than `second` at a one-sided 2.5%, by the test that `top` uses.

        Unlike the interval of `difference`, the test holds up with tiny subsets and a harmonic mean near 0.
        If luck in a tiny subset decided their headlines, the better one may have the lower headline.
        """
        return not self.top([np.atleast_1d(runs).tolist() for runs in (first, second)])[1]

    def differ(self, first: Runs, second: Runs) -> bool:
        """Whether either of `first` and `second` `beats` the other, which is a test at the 5% level."""
        return self.beats(first, second) or self.beats(second, first)

    def _estimate(self, runs: Runs) -> float:
        return float(self.estimates[np.atleast_1d(runs)].mean())

    def _weights(self, runs: Runs) -> Floats:
        weights = np.zeros(len(self.boundary_margins))
        weights[np.atleast_1d(runs)] = 1 / np.size(runs)
        return weights

    def _margin(self, weights: Floats) -> float:
        """Half the width of the 95% interval of a weighted sum of the runs' headlines."""
        from scipy.special import stdtrit

        runs = np.flatnonzero(weights)
        scores = self.subsets.scores[:, runs]
        # The delta method: resampling the harmonic mean itself gives 0 whenever one subset draws no hit.
        slopes = (self.estimates[runs] / np.maximum(scores, 1e-9)) ** 2 if self.subsets.harmonic else 1.0
        loadings = np.broadcast_to(weights[runs] * slopes / len(scores), scores.shape)
        covariances, freedoms = stack_spreads(self.subsets.spreads, runs)
        components = variance_components(np.einsum("sa,ksab,sb->ks", loadings, covariances, loadings))
        at_boundary = ((weights * self.boundary_margins / 1.96) ** 2).sum()
        variance, freedom = add_variances(np.append(components, at_boundary), np.append(freedoms, np.inf))
        if variance < NEGLIGIBLE_VARIANCE:
            return 0.0
        return float(stdtrit(freedom, 1 - PAIR_LEVEL) * np.sqrt(variance))
