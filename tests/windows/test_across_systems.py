"""Runs on Linux, and carries results between it and the Python that `.ci/wine` starts."""

import shutil
import subprocess

import pandas as pd
from support.runs import REPOSITORY, detection_set
from support.windows import succeeds

import callmark


def on_windows(*arguments):
    done = subprocess.run([REPOSITORY / ".ci" / "wine", "-m", "callmark", *arguments], capture_output=True)
    assert done.returncode == 0, done.stdout.decode()
    return done.stdout.decode().replace("\r\n", "\n")


def test_template_scores_the_same_and_each_system_opens_the_results_of_the_other(home):
    succeeds("data", "generate", "dcase", "demo", "--size", 0.25)
    succeeds("run", "demo", "-s", "template", "--out", "linux")
    on_windows("run", "demo", "-s", "template", "--out", "windows", "--jobs", "2")

    linux, windows = (callmark.open_results(f"{out}/results")[0] for out in ("linux", "windows"))
    assert (windows.record.digest, windows.record.recordings) == (
        linux.record.digest,
        linux.record.recordings,
    )
    assert len(linux.runs[0].predictions())
    pd.testing.assert_frame_equal(windows.runs[0].predictions(), linux.runs[0].predictions(), atol=1e-5)
    files = [str(one.runs[0].folder / "predictions.csv") for one in (linux, windows)]
    assert on_windows("score", files[1], "demo", "--json") == succeeds("score", files[0], "demo", "--json")

    succeeds("report", "windows/results", "--out", "windows/leaderboards", "--check")
    on_windows("report", "linux/results", "--out", "linux/leaderboards", "--check")
    succeeds("inspect", "template", "--results", "windows/results")
    assert any(home.glob("windows/inspection/**/*.png"))


def test_a_search_goes_on_after_it_moves_with_its_recordings_from_windows(home):
    detection_set(home / "disk" / "nights", 2)
    search = "--examples", "disk/nights/A/r0.csv", "-s", "template", "--out", "disk/detections"
    on_windows("detect", "disk/nights", *search)
    shutil.move("disk", "moved")
    succeeds("detect", "--out", "moved/detections")
    paths = pd.read_csv("moved/detections/recordings.csv")["Path"]
    assert paths.tolist() == [str(path) for path in sorted(home.glob("moved/nights/*/*.wav"))]
