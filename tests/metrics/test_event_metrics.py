from dataclasses import astuple

import numpy as np
import pytest
from support import twins

from callmark import metrics


def crowded(rng):
    """Calls, predictions and UNK on a coarse, short grid, so that conflicts and ties are common."""

    def spans(count):
        starts = rng.integers(0, 60, count)
        return np.column_stack([starts, starts + rng.integers(0, 14, count)]) / 10

    return spans(rng.integers(5, 25)), spans(rng.integers(0, 25)), spans(rng.integers(0, 6))


@pytest.mark.parametrize(("shots", "min_iou", "step"), [(5, 0.3, 0.1), (0, 0.0, 0.25), (2, 0.5, 0.07)])
def test_counts_equal_their_twins_in_any_row_order(shots, min_iou, step):
    rng = np.random.default_rng(shots)
    for _ in range(150):
        case = crowded(rng)
        shuffled = [rng.permutation(spans) for spans in case]
        for count, official in (metrics.event_counts, False), (metrics.official_counts, True):
            expected = twins.event_counts(*case, shots, min_iou, official)
            assert astuple(count(*shuffled, shots=shots, min_iou=min_iou)) == expected
        assert astuple(metrics.grid_counts(*shuffled, shots=shots, step=step)) == twins.grid_counts(
            *case, shots, step
        )


def test_one_grown_matching_gives_the_ap_of_matching_at_every_threshold():
    rng = np.random.default_rng(0)
    for _ in range(40):
        recordings = [(*case, rng.integers(0, 8, len(case[1]))) for case in (crowded(rng), crowded(rng))]
        matchings = [metrics.match_events(*case, scores=scores) for *case, scores in recordings]
        assert metrics.event_average_precision(matchings) == pytest.approx(
            twins.event_average_precision(recordings)
        )


def test_pairs_are_the_same_when_found_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr("callmark.metrics.spans._PAIRS_AT_ONCE", 3)
    calls, predicted, _ = crowded(np.random.default_rng(1))
    expected = np.argwhere(metrics.iou(calls[:, None], predicted[None]) > 0.3).tolist()
    assert sorted(np.transpose(metrics.overlapping_pairs(calls, predicted, 0.3)).tolist()) == expected != []


@pytest.mark.filterwarnings("ignore")
def test_grid_counts_equal_sed_evals_away_from_cell_edges():
    sed_eval = pytest.importorskip("sed_eval")
    rng = np.random.default_rng(0)
    for _ in range(20):
        calls, predicted = (spans + np.array([0.02, 0.07]) for spans in crowded(rng)[:2])
        peer = sed_eval.sound_event.SegmentBasedMetrics(["Q"], time_resolution=0.1)
        peer.evaluate(
            *(
                [{"event_label": "Q", "onset": a, "offset": b} for a, b in spans]
                for spans in (calls, predicted)
            )
        )
        expected = tuple(peer.overall[name] for name in ("Ntp", "Nfp", "Nfn"))
        assert astuple(metrics.grid_counts(calls, predicted, shots=0)) == expected


def test_the_headline_is_the_harmonic_mean_of_pooled_subsets():
    counts = [("B", metrics.Counts(1, 0, 0)), ("A", metrics.Counts(1, 3, 0)), ("A", metrics.Counts(1, 0, 1))]
    scores = metrics.headline(metrics.pool(counts).values())
    assert astuple(scores) == pytest.approx((4 / 7, 4 / 5, 2 / 3, 3 / 4))


def test_a_subset_without_a_hit_zeroes_the_headline_unless_floored():
    subsets = [metrics.Counts(5, 0, 0), metrics.Counts(0, 1, 1)]
    assert metrics.headline(subsets).f == 0
    assert metrics.headline(subsets, metrics.OFFICIAL_FLOOR).f == pytest.approx(2e-5, rel=1e-3)


@pytest.mark.parametrize("copies", [1, 3])
def test_a_flood_of_identical_predictions_is_counted(copies):
    counts = metrics.event_counts([(1, 2)] * copies, np.tile([1.0, 2.0], (100_000, 1)), shots=0)
    assert counts == metrics.Counts(copies, 100_000 - copies, 0)


def test_too_many_overlapping_pairs_are_refused():
    spans = np.tile([1.0, 2.0], (50_000, 1))
    with pytest.raises(ValueError, match="limit for one recording is 10,000,000"):
        metrics.event_counts(spans, spans, shots=0)


@pytest.mark.parametrize("count", [metrics.event_counts, metrics.official_counts, metrics.grid_counts])
@pytest.mark.parametrize(
    ("predicted", "shots"),
    [([(0, np.nan)], 0), ([(2, 1)], 0), ([(0, 1, 0.5), (1, 2, 0.5)], 0), ([(0, 1)], 5)],
)
def test_bad_spans_and_missing_shots_are_refused(count, predicted, shots):
    with pytest.raises(ValueError, match=r"predicted|shots"):
        count([(0, 1)], predicted, shots=shots)
