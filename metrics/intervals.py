"""From the spread of a bootstrap to 95% intervals and paired differences.

A subset holds few recordings, so the percentiles of its resamples are too narrow. Instead, the variances of
the subsets are added, and the width comes from Student's t with Satterthwaite's degrees of freedom.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from callmark.metrics.spans import Floats

RESAMPLES = 10_000
UNSEEN = 3
"""What was seen 0 times may, at 95%, be due up to 3 times."""

_QUANTILE = 0.975
_WEIGHTS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% interval."""

    estimate: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Spread:
    """What one subset adds to the covariance, runs by runs, of the headline.

    `between` is a second estimate of it, from the gap between a subset's only two recordings.
    """

    covariance: Floats
    freedom: float
    between: Floats | None = None

    def variances(self, weights: Floats) -> Iterator[tuple[float, float]]:
        """The variance of a weighted sum of runs, in parts that each have their degrees of freedom."""
        within = max(float(weights @ self.covariance @ weights), 0.0)
        yield within, self.freedom
        if self.between is not None:
            # Blocks of time can't show how recordings differ, so whatever the gap shows beyond them is added.
            # With its nominal 1 degree of freedom, simulated comparisons lose power and gain little.
            yield max(float(weights @ self.between @ weights) - within, 0.0), 3.0


@dataclass(frozen=True)
class Bootstrap:
    """The headline of each run on the same resamples. Name several runs, such as seeds, for their mean."""

    estimates: Floats
    spreads: list[Spread]

    def interval(self, runs: int | Sequence[int]) -> Interval:
        estimate = float(self.estimates[np.atleast_1d(runs)].mean())
        margin = self._margin(self._weights(runs))
        if not 0 < estimate < 1:
            return Interval(estimate, max(estimate - margin, 0.0), min(estimate + margin, 1.0))
        # Wilson's form leans away from 0 and 1, as the errors of a ratio do.
        pull = margin**2 / (estimate * (1 - estimate))
        centre, reach = estimate + pull / 2, float(np.hypot(margin, pull / 2))
        return Interval(estimate, (centre - reach) / (1 + pull), (centre + reach) / (1 + pull))

    def difference(self, first: int | Sequence[int], second: int | Sequence[int]) -> Interval:
        """First minus second, paired: what both find hard cancels out."""
        gap = self.interval(first).estimate - self.interval(second).estimate
        margin = self._margin(self._weights(first) - self._weights(second))
        return Interval(gap, max(gap - margin, -1.0), min(gap + margin, 1.0))

    def _weights(self, runs: int | Sequence[int]) -> Floats:
        weights = np.zeros(len(self.estimates))
        weights[np.atleast_1d(runs)] = 1 / np.size(runs)
        return weights

    def _margin(self, weights: Floats) -> float:
        from scipy.special import stdtrit

        variances, freedoms = np.array([part for one in self.spreads for part in one.variances(weights)]).T
        total = variances.sum()
        if total < 1e-18:
            return 0.0
        freedom = 1 / max(((variances / total) ** 2 / freedoms).sum(), 1e-9)
        return float(stdtrit(freedom, _QUANTILE) * np.sqrt(total))


def resample_weights(units: int, resamples: int, rng: np.random.Generator) -> Iterator[Floats]:
    """How often each unit counts in each resample, some resamples at a time.

    Drawing one unit fewer than there are (Rao and Wu) removes the plain bootstrap's (n-1)/n bias in variance.
    """
    if resamples < 1:
        raise ValueError(f"A bootstrap needs at least one resample, not {resamples}.")
    draws, step = max(units - 1, 1), max(_WEIGHTS_AT_ONCE // units, 1)
    for done in range(0, resamples, step):
        count = min(step, resamples - done)
        drawn = rng.integers(units, size=(count, draws)) + units * np.arange(count)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=count * units).reshape(count, units)
        yield np.multiply(counts, units / draws, dtype=np.float64)
