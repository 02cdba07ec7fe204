import json

import numpy as np
import pytest
from sklearn import metrics as sklearn
from support import twins

from callmark import metrics


def tied_cases(shape, count=30):
    rng = np.random.default_rng(0)
    for _ in range(count):
        truth = rng.random(shape) < 0.3
        truth.flat[:2] = True, False
        yield truth, (rng.integers(0, rng.integers(1, 12), shape) + truth) / 10


def test_curves_and_areas_equal_scikit_learns_and_their_twins():
    for truth, scores in tied_cases(40):
        for ours, theirs in zip(
            metrics.pr_curve(truth, scores), sklearn.precision_recall_curve(truth, scores), strict=True
        ):
            assert ours == pytest.approx(theirs)
        for ours, peer, twin in (
            (metrics.average_precision, sklearn.average_precision_score, twins.average_precision),
            (metrics.roc_auc, sklearn.roc_auc_score, twins.roc_auc),
        ):
            assert [peer(truth, scores), twin(truth, scores)] == pytest.approx([ours(truth, scores)] * 2)


def test_a_row_fires_only_over_the_threshold():
    for truth, scores in tied_cases(40, 10):
        ours, fired = metrics.threshold_scores(truth, scores), scores > 0.6
        assert [ours.tn, ours.fp, ours.fn, ours.tp] == sklearn.confusion_matrix(truth, fired).ravel().tolist()
        assert ours.accuracy == pytest.approx(np.mean(truth == fired))
        assert ours.balanced_accuracy == pytest.approx(sklearn.balanced_accuracy_score(truth, fired))
        assert ours.precision == pytest.approx(sklearn.precision_score(truth, fired, zero_division=0))
        assert ours.fired == fired.any()


def test_lwlrap_equals_scikit_learns_and_is_the_weighted_mean_over_species():
    for truth, scores in tied_cases((12, 6)):
        expected = [
            sklearn.label_ranking_average_precision_score(truth, scores, sample_weight=truth.sum(axis=1)),
            twins.lwlrap(truth, scores),
            np.nansum(metrics.lwlrap_by_species(truth, scores) * truth.sum(axis=0)) / truth.sum(),
        ]
        assert expected == pytest.approx([metrics.lwlrap(truth, scores)] * 3)


def test_each_species_earns_its_own_precision():
    by_species = metrics.lwlrap_by_species([[1, 0, 1]], [[0.1, 0.5, 0.9]])
    assert by_species == pytest.approx([2 / 3, np.nan, 1], nan_ok=True)


def test_the_recorded_ranking_cases_pass(real_data):
    cases = json.loads((real_data / "ranking-cases.json").read_text())
    assert cases["lwlrap"] and cases["binary"]
    for case in cases["lwlrap"]:
        expected = pytest.approx(np.nan if case["lwlrap"] is None else case["lwlrap"], nan_ok=True)
        assert metrics.lwlrap(case["truth"], case["scores"]) == expected, case["name"]
    for case in cases["binary"]:
        given = case["truth"], case["scores"]
        assert metrics.average_precision(*given) == pytest.approx(case["average_precision"]), case["name"]
        area = np.nan if case["roc_auc"] is None else case["roc_auc"]
        assert metrics.roc_auc(*given) == pytest.approx(area, nan_ok=True), case["name"]
        for name, values in metrics.pr_curve(*given)._asdict().items():
            assert values == pytest.approx(case[name]), case["name"]
        for name, value in case["gt_0.6"].items():
            assert getattr(metrics.threshold_scores(*given), name) == pytest.approx(value), case["name"]


@pytest.mark.parametrize(
    ("truth", "scores"), [([1, 0], [0.5]), ([1, 0], [0.5, np.nan]), ([0.3, 0.9], [0, 1])]
)
def test_bad_or_swapped_arguments_are_refused(truth, scores):
    with pytest.raises(ValueError, match=r"truth|scores"):
        metrics.average_precision(truth, scores)
