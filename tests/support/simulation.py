"""Simulated benchmarks whose true scores are known, to measure the intervals against.

`python tests/support/simulation.py` prints the table of docs/leaderboards.md.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from callmark import metrics

BLOCKS = 10
RESAMPLES = 300

# For each subset: calls in a usual recording, recordings, and a usual F.
SHAPES = {
    "DCASE 2022": [(66, 10, 0.7), (26, 2, 0.6), (38, 6, 0.45)],
    "12 subsets of 1 to 4": list(
        zip(
            [40] * 12,
            [2, 2, 3, 2, 2, 1, 3, 2, 2, 3, 4, 3],
            [0.7, 0.3, 0.6, 0.5, 0.6, 0.7, 0.5, 0.7, 0.8, 0.4, 0.8, 0.7],
            strict=True,
        )
    ),
    "6 subsets of 8": [(50, 8, 0.5)] * 6,
}


@dataclass(frozen=True)
class Variation:
    """How much recordings differ in log-odds for both systems and for each, and the share of calls that are
    equally hard for both."""

    shared: float
    own: float
    agreement: float


VARIATIONS = {
    "none": Variation(0, 0, 0),
    "moderate": Variation(0.5, 0.2, 0.5),
    "strong": Variation(0.8, 0.5, 0.5),
}


def two_detectors(rng, calls, recordings, skills, variation):
    """Counts with the shape (recordings, 2 systems, blocks, 3)."""

    def noise(size):
        return rng.normal(0, size, (recordings, 1))

    def difficulty():
        return noise(variation.shared) + rng.normal(0, 0.3, (recordings, BLOCKS))

    rate = calls / BLOCKS * np.exp(noise(0.5) - 0.125)
    present, faintness, clutter = rng.poisson(rate * np.ones(BLOCKS)), difficulty(), difficulty()
    recalls = np.array([expit(logit(skill) + faintness + noise(variation.own)) for skill in skills])
    alarms = np.array([rate * (1 - s) * np.exp(0.6 * (clutter + noise(variation.own)) - 0.1) for s in skills])

    common, low, high = rng.binomial(present, variation.agreement), recalls.min(0), recalls.max(0)
    easy = rng.binomial(common, low)
    harder = rng.binomial(common - easy, (high - low) / (1 - low))
    hits = easy + harder * (recalls > low) + rng.binomial(present - common, recalls)
    look_alikes = variation.agreement * alarms.min(0)
    false = rng.poisson(look_alikes) + rng.poisson(alarms - look_alikes)
    return np.stack([hits, false, present - hits], axis=-1).swapaxes(0, 1)


def _true_counts(calls, skill, variation):
    many = two_detectors(np.random.default_rng(1), calls, 4000, [skill, skill], variation)
    return metrics.Counts(*many.sum(axis=(0, 1, 2)).tolist())


def _skill_ten_points_up(calls, skill, variation):
    low, high = (_true_counts(calls, one, variation).f for one in (skill, skill + 0.1))
    return skill + 0.1 * 0.1 / (high - low)


def detection_rates(shape, variation, trials, seed=0):
    """Coverage, the rate of false alarms, and the power against a 10-point gap in every subset."""
    rng = np.random.default_rng(seed)
    truth = metrics.headline(_true_counts(calls, skill, variation) for calls, _, skill in shape).f
    equal = [(calls, count, [skill, skill]) for calls, count, skill in shape]
    apart = [(calls, n, [_skill_ten_points_up(calls, skill, variation), skill]) for calls, n, skill in shape]

    def trial(subsets):
        return metrics.bootstrap_f(
            [two_detectors(rng, *one, variation) for one in subsets], resamples=RESAMPLES
        )

    return _rates(truth, [(trial(equal), trial(apart)) for _ in range(trials)])


def two_classifiers(rng, species, recordings, with_species, skills):
    """Rows in clusters: a species calls in about `with_species` recordings, and is rejected in more."""
    rows = 12 * with_species
    present = np.repeat(rng.random(species * rows // 3) < 0.25, 3)
    chosen = [rng.choice(recordings, rows // 3, replace=False) for _ in range(species)]
    sources = np.repeat(np.concatenate(chosen), 3)
    shared = np.repeat(rng.normal(0, 0.5, species * rows // 3), 3) + rng.normal(0, 0.5, len(present))
    scores = [skill * present + shared + rng.normal(0, 0.7, len(present)) for skill in skills]
    return present, scores, np.repeat(np.arange(species), rows), sources


def classification_rates(species, recordings, with_species, trials, seed=0):
    """As `detection_rates`, for mean AP."""
    rng, skills = np.random.default_rng(seed), np.linspace(1, 1.5, 6)
    present, scores, _, _ = two_classifiers(rng, 1, 200_000, 30_000, skills)
    truths = [metrics.average_precision(present, one) for one in scores]
    better = np.interp(truths[0] + 0.1, truths, skills)

    def trial(pair):
        rows = two_classifiers(rng, species, recordings, with_species, pair)
        return metrics.bootstrap_mean_ap(*rows, resamples=RESAMPLES)

    return _rates(truths[0], [(trial([1, 1]), trial([better, 1])) for _ in range(trials)])


def _rates(truth, trials):
    outcomes = [
        (
            equal.interval(0).low <= truth <= equal.interval(0).high,
            equal.difference(0, 1).excludes_zero,
            apart.difference(0, 1).low > 0,
        )
        for equal, apart in trials
    ]
    return np.mean(outcomes, axis=0)


if __name__ == "__main__":
    for name, shape in SHAPES.items():
        for level, variation in VARIATIONS.items():
            print(name, level, np.round(100 * detection_rates(shape, variation, 1000), 1), flush=True)
    for case in (24, 4700, 50, 200), (19, 188, 10, 1000), (6, 60, 8, 1000):
        print("species, recordings, with each species, trials:", case, 100 * classification_rates(*case))
