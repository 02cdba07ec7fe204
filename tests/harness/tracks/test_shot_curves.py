import numpy as np
import pytest
from support.runs import CALLS, detection_set, write_recording
from support.surveys import PITCH_DETECTOR, survey_set

import callmark
from callmark.tracks.choosing import plans_for
from callmark.tracks.options import PlanOptions


class Counter(callmark.Detector):
    """Finds as many of the last three calls as it was given shots."""

    def learn(self, shots, seed):
        self.count = len(shots.calls)

    def detect(self, audio, start):
        return CALLS[-3:][: self.count]


def test_every_point_searches_from_one_time_and_spare_calls_are_never_background(tmp_path):
    (plan,) = plans_for(detection_set(tmp_path / "set", 1), PlanOptions(shots=(1, 3), draws=4))
    tasks = list(plan.tasks().values())
    assert [len(task["shots"].calls) for task in tasks] == [1] * 4 + [3] * 4
    assert {task["start"] for task in tasks} == {2.0}
    assert len({task["shots"].calls.tobytes() for task in tasks[4:]}) > 1
    for shots in (task["shots"] for task in tasks):
        assert shots.calls.max() <= 2.0
        assert not any(start < np.mean(call) < end for call in CALLS for start, end in shots.gaps)


def test_a_curve_has_its_own_board_and_leaves_the_five_shot_one_alone(tmp_path):
    data = detection_set(tmp_path / "set", 2)
    write_recording(data / "A" / "few.wav", CALLS[:5], seed=5)
    callmark.run(data, Counter, jobs=1, out=tmp_path)
    official = (tmp_path / "leaderboards" / "set.md").read_text()
    curve = callmark.run(data, Counter, shots=[1, 2, 3], draws=2, jobs=1, out=tmp_path).leaderboard().iloc[0]
    assert curve[["f:1", "f:2", "f:3", "draw_sd:2"]].tolist() == pytest.approx([0.5, 0.8, 1, 0])
    assert (tmp_path / "leaderboards" / "set.md").read_text() == official
    page = (tmp_path / "leaderboards" / "set-shots.md").read_text()
    assert "few" in page and "--shots 1,2,3 --draws 2" in page
    assert (tmp_path / "leaderboards" / "set-shots" / "shots.png").is_file()


def test_a_curve_prints_its_points_and_still_tells_something_where_f_is_zero(tmp_path):
    data = detection_set(tmp_path / "set", 1)
    write_recording(data / "Z" / "late.wav", [*CALLS[:5], (3.35, 3.6)], seed=5)
    done = callmark.run(data, Counter, shots=[1, 3], draws=1, jobs=1, out=tmp_path)
    curve = done.leaderboard().iloc[0]
    assert curve["f"] == 0 < curve["mean_f:1"] < curve["mean_f:3"]
    assert "shots=1  shots=3" in str(done) and "with 1 shot(s), in draw 0, has no hit in Z" in str(done)
    assert (tmp_path / "leaderboards" / "set-shots" / "shots-mean_f.png").is_file()


def test_on_the_survey_track_fewer_shots_search_the_same_recordings(tmp_path, without_reports):
    data = survey_set(tmp_path / "marsh")
    (plan,) = plans_for(data, PlanOptions(shots=(1, 6), draws=1), "survey")
    few, many = (task for name, task in plan.tasks().items() if name.startswith("owl"))
    assert [len(task["examples"][0].calls) for task in (few, many)] == [1, 6]
    assert [one.digest for one in few["recordings"]] == [one.digest for one in many["recordings"]]
    (tmp_path / "pitch.py").write_text(PITCH_DETECTOR)
    board = callmark.run(
        data, tmp_path / "pitch.py", track="survey", shots=[1, 6], draws=2, jobs=1, out=tmp_path
    )
    assert board.leaderboard()[["recording_ap:1", "recording_ap:6"]].iloc[0].tolist() == [1, 1]


def test_an_ensemble_on_the_detection_track_is_one_on_its_curve_too(tmp_path):
    class Committee(Counter):
        ensemble = "detection"

    data = detection_set(tmp_path / "set", 1)
    (run,) = callmark.run(data, Committee, shots=[1], draws=1, jobs=1, out=tmp_path).runs
    assert run.record.ensemble
