"""Each command tells a new user where its output is, and what it means."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.runs import detection_set, seeded_system

from callmark.cli import main
from callmark.commands.review.quality import Precision


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    return done.output


@pytest.mark.usefixtures("without_reports")
def test_a_single_run_names_the_folder_that_holds_its_predictions():
    output = printed("run", detection_set(Path("tones"), 1), "-s", seeded_system(Path("code")), "-j", 1)
    assert (Path(re.search("Predictions are in (.*), and", output)[1]) / "predictions.csv").is_file()


def test_a_host_is_told_where_the_key_and_the_leaderboard_are():
    output = printed("challenge", "new", detection_set(Path("tones"), 6), "--out", "marsh", "--seed", 0)
    assert Path(re.search("Store (.*) there", output)[1]).is_file()
    page = re.search(r"board's (\S+) is written", printed("challenge", "publish", "marsh", "--final"))[1]
    assert Path("marsh", "board", page).is_file()
    assert "public.md matches the submissions" in printed("challenge", "publish", "marsh", "--check")


def test_a_precision_has_no_interval_once_every_detection_is_judged():
    assert str(Precision(0.8, 9, 8 / 9, 8 / 9, 8 / 9)) == "89% (all judged)"
    assert str(Precision(0.8, 90, 0.9, 0.75, 0.97)) == "90% (90% interval 75% to 97%)"
