import numpy as np
import pytest
from support import simulation

from callmark import metrics

MODERATE = simulation.VARIATIONS["moderate"]
TWO_CALLS = "DCASE 2022 and a subset of two calls"


def each_run(count):
    return [[run] for run in range(count)]


def subset(*by_run, recordings=4):
    """Recordings of one block each, with these (TP, FP, FN) and a few more false positives in some."""
    return [[[(tp, fp + index % 2, fn)] for tp, fp, fn in by_run] for index in range(recordings)]


def assert_errors_are_rare(rates):
    assert 0.88 <= rates["coverage"] <= 0.99
    assert max(rates[f"equal left out of {rows}"] for rows in (2, 5, 20)) <= 0.05
    assert max(rates[f"40 worse in Top of {rows}"] for rows in (2, 20)) < 0.01


@pytest.mark.parametrize(("shape", "power"), [("DCASE 2022", 0.8), (TWO_CALLS, 0.7)])
def test_intervals_cover_and_top_decides_for_f(shape, power):
    rates = simulation.detection_rates(simulation.SHAPES[shape], MODERATE, 100)
    assert_errors_are_rare(rates)
    assert rates["gap found in 2"] >= max(rates["gap found in 2 by the interval"], power)
    assert rates["gap found, 1 behind 19"] >= power
    assert rates["gap found, 19 behind 1"] >= rates["gap found, 19 behind 1, by the interval"]


def test_errors_are_rare_with_one_recording_a_subset_and_unlike_recordings():
    shape = simulation.SHAPES["6 single recordings, one with two calls"]
    rates = simulation.detection_rates(shape, simulation.VARIATIONS["strong"], 200)
    assert max(rates[f"equal left out of {rows}"] for rows in (2, 5, 20)) <= 0.05
    assert max(rates["40 worse shown as Top of 2"], rates["40 worse in Top of 20"]) < 0.01


def test_intervals_cover_and_top_decides_for_mean_ap():
    rates = simulation.classification_rates(6, 200, 20, 50)
    assert_errors_are_rare(rates)
    assert rates["gap found in 2"] >= max(rates["gap found in 2 by the interval"], 0.8)


@pytest.mark.parametrize("targets", [5, 10])
def test_intervals_cover_and_top_decides_for_recording_ap(targets):
    rates = simulation.survey_rates(targets, 60, 40)
    assert_errors_are_rare(rates)
    assert rates["gap found in 2"] >= 0.5


def test_a_row_that_is_worse_everywhere_is_not_saved_by_a_tiny_subset():
    tiny = [[[(1, 0, 0), (1, 0, 0)], [(1, 3, 0), (0, 0, 1)]]]
    bootstrap = metrics.bootstrap_f([tiny, *[subset((9, 1, 1), (5, 4, 5))] * 5])
    assert bootstrap.top(each_run(2)).tolist() == [True, False]


@pytest.mark.parametrize("elsewhere", [(0, 0, 10), (6, 4, 4), (9, 1, 1)])
@pytest.mark.parametrize("recordings", [3, 6])
def test_f_0_from_a_subset_of_ordinary_size_is_not_top_beside_60(elsewhere, recordings):
    failed = subset((6, 4, 4), (0, 0, 10), recordings=recordings)
    bootstrap = metrics.bootstrap_f([failed, *[subset((6, 4, 4), elsewhere)] * 5])
    assert bootstrap.estimates[1] == 0 and bootstrap.top(each_run(2)).tolist() == [True, False]


def test_missing_a_subsets_only_two_calls_is_not_evidence_against_a_row():
    tiny = [[[(1, 0, 0)] * 2, [(0, 0, 1)] * 2]]
    assert not metrics.bootstrap_f([tiny]).differ(0, 1)
    assert not metrics.bootstrap_f([tiny, subset((6, 4, 4), (6, 4, 4))]).differ(0, 1)


def test_a_row_that_trails_everywhere_is_not_shielded_by_two_unlike_recordings():
    rng = np.random.default_rng(0)
    skills = [[0.85, 0.85, 0.8], [0.85, 0.85, 0.05]], *[[[0.8, 0.8, 0.55]] * 2] * 4
    steady = simulation.VARIATIONS["none"]
    subsets = [[simulation.detectors(rng, 40, 1, one, steady)[0] for one in pair] for pair in skills]
    bootstrap = metrics.bootstrap_f(subsets)
    assert bootstrap.top(each_run(3)).tolist() == [True, True, False]


def test_leading_in_most_recordings_is_not_enough_if_the_headlines_are_level():
    bootstrap = metrics.bootstrap_f(
        [subset((16, 4, 4), (12, 8, 8), recordings=20), subset((10, 10, 10), (12, 8, 8), recordings=3)]
    )
    assert 0 < bootstrap.estimates[0] - bootstrap.estimates[1] < 0.03 and not bootstrap.differ(0, 1)


def test_a_single_recording_is_tested_in_blocks():
    counts = simulation.detectors(
        np.random.default_rng(0), 300, 1, [0.7, 0.55], simulation.VARIATIONS["none"]
    )
    assert metrics.bootstrap_f([counts]).beats(0, 1)


def test_clearly_worse_rows_do_not_change_top():
    skills = [*np.linspace(0.7, 0.6, 6), *[0.1] * 30]
    bootstrap = metrics.bootstrap_f(
        [simulation.detectors(np.random.default_rng(2), 60, 12, skills, MODERATE)]
    )
    alone = bootstrap.top(each_run(6)).tolist()
    assert not all(alone) and bootstrap.top(each_run(36)).tolist() == alone + [False] * 30


@pytest.mark.filterwarnings("error")
def test_subsets_without_calls_are_harmless():
    empty = [[[(0, 1, 0)], [(0, 0, 0)]]]
    assert metrics.bootstrap_f([empty, empty]).top(each_run(2)).all()
    assert metrics.bootstrap_f([empty, empty, subset((9, 1, 1), (2, 8, 8))]).beats(0, 1)


@pytest.mark.parametrize(
    ("headlines", "expected"),
    [([0.82, 0.6, 0.4], [False, False, True]), ([0.05, 0], [False, True]), ([0, 0], [False] * 2), ([], [])],
)
def test_a_row_under_two_thirds_of_the_highest_is_far_behind(headlines, expected):
    assert metrics.far_behind(headlines).tolist() == expected


def test_other_subsets_decide_between_rows_that_both_score_0():
    bootstrap = metrics.bootstrap_f([subset((0, 1, 10), (0, 1, 10)), subset((2, 8, 8), (8, 2, 2))])
    assert bootstrap.top(each_run(2)).tolist() == [False, True]


def test_the_order_of_rows_and_runs_changes_nothing():
    rng = np.random.default_rng(0)
    subsets = [
        simulation.detectors(rng, 40, count, np.linspace(0.4, 0.7, 24), MODERATE) for count in (1, 2, 6)
    ]
    rows, order = np.arange(24).reshape(12, 2), rng.permutation(24)
    top = metrics.bootstrap_f(subsets).top(rows.tolist())
    shuffled = metrics.bootstrap_f([counts[:, order] for counts in subsets])
    assert shuffled.top(np.argsort(order)[rows[::-1]].tolist()).tolist() == top[::-1].tolist()
    assert top[-1] and not top[0]


def test_a_row_stands_for_the_mean_of_its_seeds():
    bootstrap = metrics.bootstrap_f([subset((9, 1, 1), (3, 7, 7), (6, 4, 4))], harmonic=False)
    assert bootstrap.differ(0, 2) and bootstrap.differ(1, 2) and not bootstrap.differ([0, 1], 2)


def test_a_row_is_left_out_only_if_it_differs_from_another():
    rng = np.random.default_rng(1)
    bootstrap = metrics.bootstrap_f([simulation.detectors(rng, 40, 5, np.linspace(0.3, 0.7, 12), MODERATE)])
    left_out = np.flatnonzero(~bootstrap.top(each_run(12)))
    assert len(left_out) and all(any(bootstrap.differ(run, other) for other in range(12)) for run in left_out)


@pytest.mark.parametrize("counts", [(0, 0, 0), (0, 0, 5), (5, 0, 0)])
@pytest.mark.parametrize("rows", [0, 1, 3])
@pytest.mark.filterwarnings("error")
def test_identical_rows_are_all_top(counts, rows):
    assert metrics.bootstrap_f([[[[counts]] * 3]]).top(each_run(rows)).tolist() == [True] * rows


def test_one_recording_with_two_positives_cannot_tell_rankings_apart():
    bootstrap = metrics.bootstrap_mean_ap([1, 1, 0, 0], [[4, 3, 2, 1], [1, 2, 3, 4]], [0] * 4, [0] * 4)
    assert bootstrap.estimates[0] == 1 and not bootstrap.differ(0, 1)
