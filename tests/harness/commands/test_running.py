import json
import os

import numpy as np
import pandas as pd
import pytest
from support.runs import (
    CALLS,
    callmark_command,
    classification_set,
    detection_set,
    predictions,
    seeded_system,
    visits,
    write_recording,
)

import callmark
from callmark.data.model import Reference
from callmark.tracks.detection.plan import shots_of

pytestmark = pytest.mark.usefixtures("without_reports")


@pytest.mark.usefixtures("every_core")
def test_a_new_system_runs_beside_template_from_an_empty_folder(tmp_path):
    (tmp_path / "metrics.py").write_text("raise SystemExit('the wrong metrics')")
    assert callmark_command("new", "mine", cwd=tmp_path).returncode == 0
    done = callmark_command("run", "-s", "mine.py", "-s", "template", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "leaderboards" / "demo-dcase.md").read_text()
    assert all(word in text for word in ("mine", "template", "ynthetic") for text in (page, done.stdout))
    stored = tmp_path / "results" / "demo-dcase" / "mine" / "seed-0"
    assert (stored / "predictions.csv").read_text().startswith("Audiofilename,Starttime,Endtime\n")
    assert json.loads((stored / "run.json").read_text())["settings"] == {"level": 0.5}
    assert callmark_command("report", "--check", cwd=tmp_path).returncode == 0


def test_predictions_depend_on_the_seed_but_not_on_the_workers_or_the_other_recordings(tmp_path):
    data, system = detection_set(tmp_path / "set", 4), seeded_system(tmp_path)
    one = callmark.run(data, system, seeds=2, jobs=1, out=tmp_path / "one")
    callmark.run(data, system, seeds=2, jobs=2, out=tmp_path / "two")
    assert predictions(tmp_path / "one") == predictions(tmp_path / "two") != {}
    first, second = (run.predictions() for run in one.runs)
    assert not first.equals(second)
    alone = callmark.run(data / "A", system, out=tmp_path / "alone").runs[0].predictions()
    assert (
        alone.to_numpy().tolist()
        == first[first["Audiofilename"].isin(["r0.wav", "r2.wav"])].to_numpy().tolist()
    )


def test_a_system_cannot_reach_the_labels_after_the_fifth_shot(tmp_path):
    secret = 2.345
    write_recording(
        tmp_path / "set" / "a.wav", [*CALLS[:5], (secret, 2.5), (3, 3.1)], marks=["POS"] * 6 + ["UNK"]
    )

    class Spy(callmark.Detector):
        def learn(self, shots, seed):
            import gc
            import sys

            callers, frame = [], sys._getframe(1)
            while frame:
                callers.append(frame.f_locals)
                frame = frame.f_back
            seen, queue, self.loot = set(), [shots, self, *callers], []
            while queue:
                thing = queue.pop()
                if id(thing) in seen or isinstance(thing, type | type(sys) | type(lambda: 0)):
                    continue
                seen.add(id(thing))
                if isinstance(thing, np.ndarray | float):
                    self.loot += np.ravel(thing).tolist()
                elif isinstance(thing, os.PathLike | str) and str(tmp_path / "set") in str(thing):
                    raise AssertionError(f"was handed the path {thing}")
                queue += gc.get_referents(thing)

        def detect(self, audio, start):
            assert start in self.loot
            assert not {secret, 2.5, 3.0, 3.1} & set(self.loot)
            return [(2.2, 2.4)]

    (run,) = callmark.run(tmp_path / "set", Spy, out=tmp_path).runs
    assert (run.record.failures, len(run.predictions())) == ([], 1)


def test_whatever_else_starts_before_the_cutoff_is_unknown_and_cut_there():
    calls = np.array([[1, 2], [3, 4], [5, 6], [7, 12], [9, 10], [9.5, 11], [20, 21]], float)
    shots = shots_of(Reference("A", "a", calls, np.array([[0.0, 0.5], [15.0, 16.0]])), None)
    assert shots.calls.tolist() == [[1, 2], [3, 4], [5, 6], [7, 10], [9, 10]]
    assert shots.unknown.tolist() == [[0, 0.5], [9.5, 10]]


def test_where_only_the_shots_are_labelled_a_run_predicts_and_claims_no_score(tmp_path):
    write_recording(tmp_path / "set" / "a.wav", CALLS[:5])
    benchmark = callmark.run(tmp_path / "set", seeded_system(tmp_path), out=tmp_path)
    assert not benchmark.sets[0].record.scored
    assert len(benchmark.runs[0].predictions()) == 3


def test_a_recording_in_two_subsets_is_run_and_written_once(tmp_path):
    for subset in "AB":
        write_recording(tmp_path / "set" / subset / "a.wav")
    system = seeded_system(tmp_path)
    benchmark = callmark.run(tmp_path / "set", system, out=tmp_path)
    assert (visits(system), len(benchmark.runs[0].predictions())) == (["a.wav"], 3)
    assert benchmark.sets[0].table("reference.csv")["Subset"].unique().tolist() == ["A", "B"]


def test_each_point_of_a_sweep_is_a_row(tmp_path):
    data, system = detection_set(tmp_path / "set", 1), seeded_system(tmp_path)
    benchmark = callmark.run(data, [system, "template"], sweep={"pause": ["0", "0.01"]}, out=tmp_path)
    assert list(benchmark.sets[0].systems) == ["seeded pause=0", "seeded pause=0.01", "template"]


class Trained(callmark.Detector):
    def train(self, recordings, seed):
        if not recordings:
            raise callmark.NotRunError("It needs a training set.")
        return {"calls": np.array(sum(len(spans) for each in recordings for spans in each.calls.values()))}

    def learn(self, shots, seed):
        pass

    def detect(self, audio, start):
        return [(2.5, 2.5 + self.weights["calls"] / 100)]


def test_training_is_handed_on_and_follows_the_training_set(tmp_path):
    data = detection_set(tmp_path / "set", 1)
    (skipped,) = callmark.run(data, Trained, out=tmp_path).runs
    assert (skipped.record.status, skipped.record.reason) == ("not run", "It needs a training set.")
    for count in (8, 6):
        write_recording(tmp_path / "other" / "t.wav", CALLS[:count], seed=9)
        (run,) = callmark.run(data, Trained, train=tmp_path / "other", out=tmp_path).runs
        assert run.predictions()["Endtime"].tolist() == [2.5 + count / 100]


def test_training_on_the_scored_recordings_is_refused(tmp_path):
    data = detection_set(tmp_path / "set", 1)
    with pytest.raises(callmark.InputError, match="must not train on the labels"):
        callmark.run(data, Trained, train=data, out=tmp_path)


def test_a_classifier_gives_rows_whole_recordings_and_a_submission(tmp_path):
    data = classification_set(tmp_path / "set")
    benchmark = callmark.run(data, callmark.new("mine", "classification", tmp_path), out=tmp_path)
    (run,), (stored,) = benchmark.runs, benchmark.sets
    rows = run.predictions()
    assert list(rows) == ["recording_id", "species_id", "t_min", "t_max", "fold", "score"]
    assert (rows["score"] > 0.5).tolist() == stored.table("rows.csv")["present"].tolist()
    scores, truth = run.table("recordings.csv"), stored.table("recording_truth.csv")
    assert scores.iloc[:, 1:].idxmax(axis=1).equals(truth.iloc[:, 1:].idxmax(axis=1))
    submission = pd.read_csv(run.folder / "submission.csv", dtype={"recording_id": str}, index_col=0)
    assert submission.idxmax(axis=1).to_dict() == {"010": "s0", "011": "s1"}


@pytest.mark.parametrize(("anchor", "expected"), [("midpoint", {1.125, 1.15}), ("paper", {1.15})])
def test_a_held_out_row_is_only_unseen_audio_a_species_and_an_anchor(tmp_path, anchor, expected):
    class Strict(callmark.Classifier):
        def fit(self, rows, seed):
            self.seen = {row.audio.name for row in rows}

        def score(self, rows):
            assert all(set(vars(row)) == {"audio", "species", "anchor"} for row in rows)
            assert not self.seen & {row.audio.name for row in rows}
            return [row.anchor for row in rows]

    (run,) = callmark.run(classification_set(tmp_path / "set"), Strict, anchor=anchor, out=tmp_path).runs
    assert (run.record.failures, set(run.predictions()["score"])) == ([], expected)


def test_a_submitted_file_joins_the_board_without_replacing_a_run_of_its_name(tmp_path):
    data = detection_set(tmp_path / "set", 1)
    callmark.run(data, seeded_system(tmp_path), out=tmp_path)
    (tmp_path / "theirs.csv").write_text("Audiofilename;Starttime;Endtime;Score\nr0.WAV;2,2;2,4;0,9\n")
    benchmark = callmark.add(tmp_path / "theirs.csv", data, "seeded", outside_data="AudioSet", out=tmp_path)
    (added,) = benchmark.runs
    assert (added.record.submitted, added.record.outside_data) == (True, "AudioSet")
    assert added.table("candidates.csv").to_numpy().tolist() == [["r0.wav", 2.2, 2.4, 0.9]]
    assert len(benchmark.sets[0].systems) == 2


def test_a_hostile_name_never_becomes_a_path(tmp_path):
    (tmp_path / "theirs.csv").write_text("Audiofilename,Starttime,Endtime\n")
    (run,) = callmark.add(
        tmp_path / "theirs.csv", detection_set(tmp_path / "set", 1), "../../x|<b>", out=tmp_path
    ).runs
    assert run.folder.resolve().parents[1] == tmp_path.resolve() / "results" / "set"


def test_labels_without_audio_join_their_board_and_a_shots_only_subset_is_not_scored(tmp_path):
    data = detection_set(tmp_path / "set", 1)
    write_recording(data / "B" / "b.wav", CALLS[:5])
    callmark.run(data, seeded_system(tmp_path), out=tmp_path)
    for audio in data.rglob("*.wav"):
        audio.unlink()
    rows = [f"{name}.wav,{start},{end}" for start, end in CALLS[5:] for name in ("r0", "b")]
    (tmp_path / "perfect.csv").write_text("\n".join(["Audiofilename,Starttime,Endtime", *rows]))
    board = callmark.add(tmp_path / "perfect.csv", data, "perfect", out=tmp_path).leaderboard()
    assert (board["system"].tolist(), board["f"][0]) == (["perfect", "seeded"], 1)


@pytest.mark.parametrize(
    ("declared", "marked"), [(True, True), ("detection", True), ("classification", False)]
)
def test_an_ensemble_can_be_declared_for_one_track(tmp_path, declared, marked):
    system = seeded_system(tmp_path)
    system.write_text(f"{system.read_text()}\nSeeded.ensemble = {declared!r}")
    (run,) = callmark.run(detection_set(tmp_path / "set", 1), system, out=tmp_path).runs
    assert run.record.ensemble is marked


def test_a_warning_about_a_folder_comes_once_for_all_its_tracks(tmp_path, caplog):
    folder = tmp_path / "marsh"
    for index in range(3):
        write_recording(folder / f"r{index}.wav", seed=index)
        rows = "".join(f"{start}\t{end}\towl\n" for start, end in CALLS)
        (folder / f"r{index}.csv").rename(folder / f"r{index}.txt").write_text(rows)
    (folder / "notes.txt").write_text("Ask Jo.")
    callmark.run(folder, seeded_system(tmp_path / "code"), debug=True)
    assert sum("notes.txt" in message for message in caplog.messages) == 1
