import shutil

import pytest
from support.stored import add_classifier, add_detector, classification_results, detection_results

import callmark
from callmark.results.records import TuningRecord

pytestmark = pytest.mark.usefixtures("undrawn")


def data_set(results, name, best_first, **fields):
    folder = detection_results(results, [("A", 1)], name=name, **{"digest": name * 16} | fields)
    for place, system in enumerate(best_first):
        add_detector(folder, system, 0.95 - 0.2 * place)
    return folder


def overview(results, **options):
    """The index's table as each system's cells, and the text below it."""
    section = callmark.report(results, **options)[0].read_text().partition("## Systems across data sets")[2]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("|")]
    return {system: cells for system, *cells in rows[2:]}, section


def mean_ranks(results):
    return {system: cells[0] for system, cells in overview(results)[0].items()}


def test_the_mean_rank_is_over_the_data_sets_that_all_systems_ran(results):
    data_set(results, "a", "xyz")
    assert mean_ranks(results) == {}
    data_set(results, "b", "xzy")
    data_set(results, "c", "zy")
    table, text = overview(results)
    assert [(system, cells[0]) for system, cells in table.items()] == [
        ("x", "1.00"),
        ("y", "2.50"),
        ("z", "2.50"),
    ]
    assert table["x"][3] == "-" and table["z"][3].startswith("**") and "all ran: a, b." in text


def test_equal_scores_share_their_ranks(results):
    add_detector(data_set(results, "a", "x"), "y", 0.95)
    data_set(results, "b", "xy")
    assert mean_ranks(results) == {"x": "1.25", "y": "1.75"}


@pytest.mark.parametrize("fields", [{"options": {"subset": ["A"]}}, {"anchor": "paper"}, {"synthetic": True}])
def test_parts_variants_and_synthetic_sets_leave_the_mean_alone(results, fields):
    data_set(results, "a", "xy")
    data_set(results, "b", "xy", options={"track": "detection"})
    data_set(results, "c", "yx", **fields)
    assert mean_ranks(results) == {"x": "1.00", "y": "2.00"}


def test_versions_of_a_data_set_count_once(results):
    data_set(results, "a", "xy")
    data_set(results, "a", "xy", digest="1" * 16)
    data_set(results, "b", "yx")
    assert mean_ranks(results) == {"x": "1.50", "y": "1.50"}


def test_a_sweep_on_one_data_set_neither_shows_nor_shifts_ranks(results):
    add_detector(data_set(results, "a", "xy"), "x level=1", 0.85, overrides={"level": 1})
    data_set(results, "b", "yx")
    assert mean_ranks(results) == {"x": "1.50", "y": "1.50"}


def test_a_board_that_holds_only_a_sweep_is_left_out(results):
    data_set(results, "a", "xy")
    data_set(results, "b", "yx")
    add_detector(data_set(results, "c", ""), "x level=1", 0.85, overrides={"level": 1})
    assert mean_ranks(results) == {"x": "1.50", "y": "1.50"}


def test_a_row_tuned_for_one_data_set_shows_with_its_choices_and_command(results, boards):
    choices = {"b": {"settings": {"level": 0.6}, "threshold": None, "gap": 0.25}}
    tuning = TuningRecord(on="a", source="/home/me/dev", is_left_out=False, choices=choices)
    data_set(results, "a", "xy")
    add_detector(data_set(results, "b", "yx"), "x tuned on a", 1.0, tuning=tuning)
    assert mean_ranks(results) == {"x": "1.50", "y": "1.50", "x tuned on a": "-"}
    page = (boards / "b.md").read_text()
    assert "| b | level=0.6 | its own | 0.25 |" in page and "callmark tune x --on dev --apply birds" in page


def test_a_system_that_shares_no_data_gets_no_mean_rank(results):
    data_set(results, "a", "xy")
    data_set(results, "b", "xy")
    add_classifier(classification_results(results), "<other>", 2)
    assert mean_ranks(results) == {"x": "1.00", "y": "2.00", "&lt;other&gt;": "-"}


def test_data_sets_with_no_system_in_common_still_get_a_table(results):
    data_set(results, "a", "xy")
    data_set(results, "b", "z")
    assert mean_ranks(results) == {"x": "1.00", "y": "2.00", "z": "-"}


def test_the_table_outlives_results_and_follows_the_ranking_metric(results, boards):
    gone = data_set(results, "a", "xy")
    data_set(results, "b", "xy")
    before = overview(results, rank_by="recall")
    shutil.rmtree(gone)
    assert overview(results, rank_by="recall") == before and "(a.md) (R)" in before[1]
    callmark.report(results, check=True)
    (boards / "a.md").unlink()
    assert mean_ranks(results) == {}
