"""Simulated benchmarks whose true scores are known, to measure the intervals and Top against.

`python tests/support/simulation.py` prints the tables of docs/intervals.md.
"""

from dataclasses import dataclass
from functools import cache
from statistics import harmonic_mean

import numpy as np
from scipy.special import expit, logit

from callmark import metrics

BLOCKS = 10
RESAMPLES = 300
ROWS = 20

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
    "DCASE 2022 and a subset of two calls": [(66, 10, 0.7), (26, 2, 0.6), (38, 6, 0.45), (2, 1, 0.6)],
    "6 single recordings, one with two calls": [(calls, 1, 0.6) for calls in (2, 10, 20, 30, 40, 60)],
}


@dataclass(frozen=True)
class Variation:
    """How much recordings differ in log-odds for all systems and for each, and the share of calls that are
    equally hard for all."""

    shared: float
    own: float
    agreement: float


VARIATIONS = {
    "none": Variation(0, 0, 0),
    "moderate": Variation(0.5, 0.2, 0.5),
    "strong": Variation(0.8, 0.5, 0.5),
}


def _nested_counts(rng, totals, chances):
    """How many of `totals` each system gets. One with a higher chance gets all that a lower one does."""
    order = chances.argsort(axis=-1)
    steps = np.diff(np.take_along_axis(chances, order, -1), prepend=0, append=1)
    return np.take_along_axis(rng.multinomial(totals, steps).cumsum(axis=-1), order.argsort(axis=-1), -1)


def detectors(rng, calls, recordings, skills, variation):
    """Counts with the shape (recordings, systems, blocks, 3). Under ten `calls` are exact, one a block."""
    skills, blocks = np.array(skills), min(calls, BLOCKS)

    def noise(size, systems=1):
        return rng.normal(0, size, (recordings, 1, systems))

    def difficulty():
        shared = noise(variation.shared) + rng.normal(0, 0.3, (recordings, blocks, 1))
        return shared + noise(variation.own, len(skills))

    if calls < BLOCKS:
        rate, present = np.ones((recordings, 1, 1)), np.ones((recordings, blocks), int)
    else:
        rate = calls / blocks * np.exp(noise(0.5) - 0.125)
        present = rng.poisson(rate[..., 0] * np.ones(blocks))
    recalls = expit(logit(skills) + difficulty())
    common = rng.binomial(present, variation.agreement)
    hits = _nested_counts(rng, common, recalls) + rng.binomial((present - common)[..., None], recalls)

    alarms = rate * (1 - skills) * np.exp(0.6 * difficulty() - 0.1)
    most = alarms.max(axis=-1)
    look_alikes = _nested_counts(rng, rng.poisson(variation.agreement * most), alarms / most[..., None])
    false = look_alikes + rng.poisson((1 - variation.agreement) * alarms)
    return np.stack([hits, false, present[..., None] - hits], axis=-1).swapaxes(1, 2)


_SKILLS = np.linspace(0.01, 0.99, 15)


@cache
def _true_f_by_skill(variation):
    tp, fp, fn = detectors(np.random.default_rng(1), 50, 4000, _SKILLS, variation).sum(axis=(0, 2)).T
    return 2 * tp / (2 * tp + fp + fn)


# Each trial has 20 equal runs, and then these.
UP_10, DOWN_10, STRONG, DOWN_40 = range(ROWS, ROWS + 4)


def _scores_of_runs(usual):
    """Each run's true score. STRONG has the usual one, raised if that leaves no room 40 points below."""
    strong = max(usual, 0.45)
    return [usual] * ROWS + [usual + 0.1, usual - 0.1, strong, strong - 0.4]


def _outcomes(bootstrap, truth):
    def top(*runs):
        return bootstrap.top([[run] for run in runs])

    def shown_as_top(*runs):
        return top(*runs) & ~metrics.far_behind(bootstrap.estimates[list(runs)])

    def interval_shows_lead(first, second):
        return bootstrap.difference(first, second).low > 0

    # Outcomes are averaged over some of the equal runs, which steadies the rates at little cost.
    some, pack = range(4), range(ROWS - 1)
    intervals = [bootstrap.interval(run) for run in some]
    leader = max([UP_10, *pack], key=bootstrap.estimates.__getitem__)
    of_20, luckiest = top(*range(ROWS)), bootstrap.estimates[:ROWS].argmax()
    return {
        "coverage": [one.low <= truth <= one.high for one in intervals],
        "equal left out of 2": [~top(run, ROWS - 1 - run) for run in some],
        "equal left out of 5": ~top(*range(5)),
        "equal left out of 20": ~of_20,
        "equal left out of 20 by the interval": [interval_shows_lead(luckiest, run) for run in some],
        "equal undecided of 20": of_20 & metrics.far_behind(bootstrap.estimates[:ROWS]),
        "40 worse in Top of 2": top(DOWN_40, STRONG)[0],
        "40 worse shown as Top of 2": shown_as_top(DOWN_40, STRONG)[0],
        "40 worse in Top of 20": top(DOWN_40, STRONG, *range(ROWS - 2))[0],
        "gap found in 2": [not top(run, UP_10)[0] for run in some],
        "gap found in 2 by the interval": [interval_shows_lead(UP_10, run) for run in some],
        "gap found, 1 behind 19": not top(DOWN_10, *pack)[0],
        "gap found, 19 behind 1": ~top(*pack, UP_10)[:-1],
        "gap found, 19 behind 1, by the interval": [interval_shows_lead(leader, run) for run in some],
    }


def _rates(bootstraps, truth):
    outcomes = [_outcomes(bootstrap, truth) for bootstrap in bootstraps]
    return {name: float(np.mean([one[name] for one in outcomes])) for name in outcomes[0]}


def _detection_bootstraps(shape, variation, scores_by_subset, trials, seed):
    rng, true_f = np.random.default_rng(seed), _true_f_by_skill(variation)
    subsets = [
        detectors(rng, calls, trials * count, np.interp(scores, true_f, _SKILLS), variation)
        for (calls, count, _), scores in zip(shape, scores_by_subset, strict=True)
    ]
    by_trial = zip(*(np.split(subset, trials) for subset in subsets), strict=True)
    return (metrics.bootstrap_f(one, resamples=RESAMPLES) for one in by_trial)


def detection_rates(shape, variation, trials, seed=0):
    """The share of trials with each outcome, by name. Gaps are the same in every subset."""
    usual = [np.interp(skill, _SKILLS, _true_f_by_skill(variation)) for _, _, skill in shape]
    scores = [_scores_of_runs(f) for f in usual]
    return _rates(_detection_bootstraps(shape, variation, scores, trials, seed), harmonic_mean(usual))


def unlike_strengths_rates(trials, seed=0):
    """How often a row is left out beside rows with the same true headline and other strong subsets.

    On DCASE 2022's shape, every second row is 10 points better in the two subsets that hold most recordings,
    and so much worse in the third that the headlines are equal.
    """
    usual = [0.7, 0.6, 0.45]
    other = [0.8, 1 / (3 / harmonic_mean(usual) - 1 / 0.8 - 1 / 0.55), 0.55]
    scores = np.transpose([usual, other] * (ROWS // 2))
    outcomes = []
    for bootstrap in _detection_bootstraps(
        SHAPES["DCASE 2022"], VARIATIONS["moderate"], scores, trials, seed
    ):
        leaders = 1, bootstrap.estimates.argmax()
        left_out = [not bootstrap.top([[run] for run in range(rows)])[0] for rows in (2, ROWS)]
        outcomes.append(left_out + [bootstrap.difference(leader, 0).low > 0 for leader in leaders])
    names = "of 2", "of 20", "of 2 by the interval", "of 20 by the interval"
    return dict(zip(names, np.mean(outcomes, axis=0).tolist(), strict=True))


def classifiers(rng, species, recordings, with_species, skills):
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
    rng, skills = np.random.default_rng(seed), np.linspace(-1, 2, 13)
    present, scores, _, _ = classifiers(rng, 1, 200_000, 50_000, skills)
    true_ap = [metrics.average_precision(present, one) for one in scores]
    truth = np.interp(1, skills, true_ap)
    skills = np.interp(_scores_of_runs(truth), true_ap, skills)
    tables = (classifiers(rng, species, recordings, with_species, skills) for _ in range(trials))
    return _rates((metrics.bootstrap_mean_ap(*one, resamples=RESAMPLES) for one in tables), truth)


def surveys(rng, targets, recordings, skills, draws=3):
    """Arguments for `bootstrap_recording_ap`. Targets differ in difficulty, for all systems and each."""
    target_of_unit = np.repeat(np.arange(targets), draws)
    shape = targets * draws, recordings

    def by_target(size):
        return rng.normal(0, size, (targets, 1))[target_of_unit]

    present = rng.random((targets, recordings)) < rng.uniform(0.05, 0.3, (targets, 1))
    present[:, :3] = True
    present = rng.permuted(present, axis=1)[target_of_unit]
    # The examples come from a recording that holds the target, which is then not scored.
    scored = np.arange(recordings) != (present * rng.random(shape)).argmax(axis=1)[:, None]
    clutter = rng.normal(0, 0.3, recordings) + rng.normal(0, 0.5, (targets, recordings))[target_of_unit]
    ease = by_target(0.4) + rng.normal(0, 0.2, (len(present), 1))
    best = [
        present * (skill + ease + by_target(0.2)) + clutter + rng.normal(0, 0.7, shape) for skill in skills
    ]
    return present, [np.where(one > -0.5, one, -np.inf) for one in best], target_of_unit, scored


def survey_rates(targets, recordings, trials, seed=0):
    """As `detection_rates`, for recording AP."""
    rng, skills = np.random.default_rng(seed), np.linspace(-1, 2.5, 8)
    true_ap = metrics.bootstrap_recording_ap(*surveys(rng, 1500, recordings, skills, draws=1)).estimates
    truth = np.interp(1.5, skills, true_ap)
    skills = np.interp(_scores_of_runs(truth), true_ap, skills)
    tables = (surveys(rng, targets, recordings, skills) for _ in range(trials))
    return _rates((metrics.bootstrap_recording_ap(*one, resamples=RESAMPLES) for one in tables), truth)


def _all_rates():
    for name, shape in SHAPES.items():
        for level, variation in VARIATIONS.items():
            yield f"{name}; {level}", detection_rates(shape, variation, 400)
    for *case, trials in (24, 4700, 50, 50), (19, 188, 10, 200), (6, 60, 8, 400):
        yield f"Species, recordings, with each species: {case}", classification_rates(*case, trials)
    for case in (19, 188), (4, 60):
        yield f"Targets, recordings: {case}", survey_rates(*case, 200)


if __name__ == "__main__":
    for number, (case, rates) in enumerate(_all_rates()):
        if number == 0:
            print("Data", *rates, sep=" | ")
        print(case, *(f"{100 * rate:.1f}" for rate in rates.values()), sep=" | ", flush=True)
    print("Unlike strengths, left out:", unlike_strengths_rates(400))
