"""How Top, undecided rows and `compare` read when luck in a subset of two calls decides the headline."""

import pandas as pd
import pytest
from support.stored import add_detector, detection_results

import callmark
from callmark.reports.cells import score_cells
from callmark.tracks.detection.track import DetectionTrack


@pytest.fixture
def folder(tmp_path):
    folder = detection_results(tmp_path / "results", subsets=(("A", 60), ("B", 1)), calls=7)
    add_detector(folder, "good", 1.0)
    add_detector(folder, "unlucky", 1.0, blind_in=["B0"])
    add_detector(folder, "poor", 0.5, draw=1)
    return folder


def test_a_row_at_f_0_that_cannot_be_ruled_out_is_undecided_and_not_top(folder):
    table = callmark.leaderboard(folder).set_index("system")
    assert table.at["unlucky", "f"] == 0 and table.at["unlucky", "like_best"] is pd.NA
    marks = {
        name: score_cells(DetectionTrack(), line)["Top"] for name, line in table.to_dict("index").items()
    }
    assert marks == {"good": "yes", "poor": "", "unlucky": "undecided"}
    assert not callmark.compare("good", "unlucky", folder.parent)[0].is_real


@pytest.mark.parametrize("names", [("poor", "unlucky"), ("unlucky", "poor")])
def test_compare_names_the_winner_of_the_test_and_not_of_the_headline(folder, names):
    (comparison,) = callmark.compare(*names, folder.parent)
    assert comparison.better == "unlucky"
    assert "unlucky is better than poor, whose higher F rests on a few calls." in comparison.as_text()
