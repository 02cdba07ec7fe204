"""Results and messages that are the same on every operating system."""

import os
from pathlib import Path

from support.runs import callmark_command
from support.stored import add_detector, detection_results

import callmark
from callmark.commands.detect.project.store import stored_path
from callmark.data.folders import visible_files
from callmark.results.writing import save_run


def test_data_sets_whose_names_differ_only_in_case_get_different_folders(tmp_path):
    one = detection_results(tmp_path, name="Birds")
    other = detection_results(tmp_path, [("E", 3)], name="birds", digest="e" * 16)
    assert one.name.casefold() != other.name.casefold()


def test_a_row_stored_under_a_device_name_keeps_its_folder(tmp_path):
    folder = detection_results(tmp_path)
    add_detector(folder, "aux", 0.8)
    (row,) = folder.glob("_aux-*")
    row.rename(folder / "aux")
    (run,) = callmark.open_results(tmp_path)[0].runs
    assert save_run(folder, run.record, {"predictions.csv": run.predictions()}, {}).folder == run.folder


def test_a_project_reads_the_paths_of_either_system():
    assert stored_path(rb"D:\card\a.wav").name == "a.wav"
    assert stored_path(rb"/card/a\b.wav") == Path(r"/card/a\b.wav")


def test_a_drives_deleted_recordings_are_not_found(tmp_path):
    for folder in ("$RECYCLE.BIN", "System Volume Information", "site"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.wav").touch()
    assert list(visible_files(tmp_path)) == [tmp_path / "site" / "a.wav"]


def test_a_pipe_gets_utf8_whatever_the_code_page(tmp_path):
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "encoding": "utf-8"}
    assert "鳥" in callmark_command("report", "鳥", **options).stderr
