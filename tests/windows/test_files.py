"""Files on Windows: those that are open, their times of change, and other drives."""

import os
import shutil
import tempfile
import threading
import time
from pathlib import Path

import pandas as pd
import pytest
from support.runs import detection_set, predictions, seeded_system

import callmark
from callmark.contract.digests import stamp_of
from callmark.formats.files import write_whole

pytestmark = pytest.mark.usefixtures("without_reports")


def test_a_file_that_is_open_for_a_moment_is_replaced(home):
    write_whole(home / "table.csv", "old")
    threading.Timer(0.3, (home / "table.csv").open().close).start()
    write_whole(home / "table.csv", "new")
    assert [path.read_text() for path in home.iterdir()] == ["new"]


def test_an_open_table_leaves_the_earlier_results_whole(home):
    data, system = detection_set(home / "set", 1), seeded_system(home)
    (run,) = callmark.run(data, system).runs
    before = predictions(home)
    system.write_text(system.read_text().replace("at + 0.2", "at + 0.3"))
    with (run.folder / "predictions.csv").open(), pytest.raises(PermissionError, match="another program"):
        callmark.run(data, system)
    assert predictions(home) == before
    assert callmark.open_results("results")[0].runs[0].record.status == "complete"


def test_an_edit_that_keeps_the_size_and_the_date_changes_the_stamp(home):
    path = home / "weights.bin"
    path.write_bytes(b"old")
    os.utime(path, (1e9, 1e9))
    before, edited = stamp_of(path), time.time_ns()
    time.sleep(0.1)
    path.write_bytes(b"new")
    os.utime(path, (1e9, 1e9))
    assert before.changed_ns <= edited < stamp_of(path).changed_ns < edited + 60e9


def test_data_sets_whose_names_differ_in_case_keep_their_own_results(home):
    for count, folder in enumerate([home / "one" / "Birds", home / "two" / "birds"], 1):
        callmark.run(detection_set(folder, count), "template")
    assert sorted(len(one.record.recordings) for one in callmark.open_results("results")) == [1, 2]


def test_a_name_without_a_suffix_is_not_cut_at_its_drive(home):
    seeded_system(home)
    with pytest.raises(callmark.InputError, match=r"seeded\.py"):
        callmark.run(detection_set(home / "set", 1), str(home / "seeded"))


def test_a_folder_typed_in_another_case_holds_the_same_recordings(home):
    data = detection_set(home / "nights", 2)
    callmark.detect("nights", examples=data / "A" / "r0.csv", system="template")
    callmark.detect("NIGHTS")
    assert sorted(pd.read_csv("detections/recordings.csv")["Audiofilename"]) == ["A/r0.wav", "B/r1.wav"]


@pytest.fixture
def other_drive(home):
    """Wine shows Linux's own files as the drive Z."""
    if not os.path.isdir("Z:/tmp"):  # noqa: PTH112
        pytest.skip("there is no second drive")
    with tempfile.TemporaryDirectory(dir="Z:/tmp") as folder:
        yield Path(folder)


def test_data_system_and_results_may_lie_on_different_drives(home, other_drive):
    data, system = detection_set(other_drive / "set", 1), seeded_system(other_drive)
    assert not callmark.run(data, system).failed
    assert Path(callmark.open_results("results")[0].record.folder) == data


def test_one_search_covers_two_drives(home, other_drive):
    data = detection_set(home / "nights", 2)
    card = shutil.move(data / "B", other_drive / "card")
    callmark.detect([data, card], examples=data / "A" / "r0.csv", system="template")
    assert sorted(pd.read_csv("detections/recordings.csv")["Audiofilename"]) == ["A/r0.wav", "card/r1.wav"]
