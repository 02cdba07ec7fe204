"""From counts to precision, recall and F, and from subsets to one headline. Ratios run from 0 to 1."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, harmonic_mean

OFFICIAL_FLOOR = 1e-5
"""The least P, R and F that the organisers' script gives a subset."""


def share(part: float, whole: float) -> float:
    """A ratio that is 0 where there is nothing to divide by."""
    return part / whole if whole else 0.0


@dataclass(frozen=True)
class Counts:
    """True positives, false positives and false negatives. Counts add up with `+`."""

    tp: int = 0
    fp: int = 0
    fn: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.tp + other.tp, self.fp + other.fp, self.fn + other.fn)

    @property
    def precision(self) -> float:
        return share(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> float:
        return share(self.tp, self.tp + self.fn)

    @property
    def f(self) -> float:
        return share(2 * self.tp, 2 * self.tp + self.fp + self.fn)


@dataclass(frozen=True)
class Headline:
    """Harmonic means over subsets, and `mean_f`, the plain mean that breaks ties."""

    precision: float
    recall: float
    f: float
    mean_f: float


def pool(counts: Iterable[tuple[str, Counts]]) -> dict[str, Counts]:
    """Add up (subset, a recording's counts) pairs by subset, in order of name."""
    pooled: dict[str, Counts] = {}
    for subset, one in counts:
        pooled[subset] = pooled.get(subset, Counts()) + one
    return dict(sorted(pooled.items()))


def headline(subsets: Iterable[Counts], floor: float = 0.0) -> Headline:
    """One score for all subsets: 0 if any has no TP. `official` passes `floor=OFFICIAL_FLOOR`."""
    ratios = [[max(ratio, floor) for ratio in (one.precision, one.recall, one.f)] for one in subsets]
    if not ratios:
        raise ValueError("A headline needs at least one subset.")
    precision, recall, f = (float(harmonic_mean(values)) for values in zip(*ratios, strict=True))
    return Headline(precision, recall, f, fmean(f for _, _, f in ratios))
