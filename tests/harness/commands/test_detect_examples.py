from pathlib import Path

import numpy as np
import pytest
from support.projects import LOUD_SECONDS, RAVEN, record, table
from support.tables import write

from callmark import Audio, Shots
from callmark.commands.detect.band import measured_band
from callmark.commands.detect.example_tables import read_example_tables
from callmark.commands.detect.examples import choose_examples
from callmark.commands.detect.learners import Choices, learner_for
from callmark.commands.detect.project.opening import open_project
from callmark.commands.detect.project.targets import store_examples
from callmark.commands.detect.search import detect
from callmark.contract.errors import InputError
from callmark.runner.workers import Workers


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "loud.py", LOUD_SECONDS)
    record(tmp_path / "a" / "x.wav", [0.8, 0.1, 0.6, 0.3])
    record(tmp_path / "b" / "x.wav", [0.2, 0.5], rate=8000)
    return tmp_path


def chosen(text, labels=(), targets=(), sources=("a/x.wav",)):
    rows = read_example_tables([write(Path("t.txt"), text)], list(map(Path, sources)), [], None)
    return choose_examples(rows, labels, targets, None)


def shots_of(examples, searched=()):
    with open_project(Path("detections"), create=True) as project:
        target = project.get("targets", store_examples(project, examples))
        return learner_for(project, target, Choices("loud.py"), searched, Workers()).model.shots(
            project.files
        )


@pytest.mark.parametrize(
    ("text", "labels", "message"),
    [
        ("1\t2\towl\n2\t3\tfrog\n", [], r"2 labels. Choose with --label from 'owl' \(1\), 'frog' \(1\)"),
        ("1\t2\towl\n", ["owls"], "no row is labelled 'owls'"),
        ("1\t2\towl\n3.5\t9\towl\n", [], "row 2: the example ends at 9 s, but x.wav lasts 4 s"),
        ("1\t1\towl\n", [], "row 1: the example is a point"),
        ("1\t2\tNEG\n", [], "all its rows are UNK or NEG"),
        (RAVEN, [], "no labelled sounds"),
        (f"{RAVEN}1\t1\t1\t2\t0\t9\ta\n2\t2\t2\t3\t0\t9\ta\n", [], "channels 1 and 2"),
        ("Begin Time (s)\tEnd Time (s)\tBegin File\n1\t2\ty.wav\n", [], "rows are in y.wav, not in x.wav"),
    ],
)
def test_unusable_examples_are_refused_with_a_remedy(text, labels, message):
    with pytest.raises(InputError, match=message):
        chosen(text, labels)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t2\towl\n", "doesn't say which recording"),
        ("file,start,end\ny.wav,1,2\n", "row 2: its recording y.wav"),
    ],
)
def test_a_recording_that_cannot_be_found_is_asked_for(text, message):
    with pytest.raises(InputError, match=message):
        chosen(text, sources=())


@pytest.mark.parametrize(
    ("labels", "targets", "counts"),
    [
        (["a"], [], {"a": 1}),
        (["OWL", "a"], [], {"a+owl": 2}),
        (["*"], [], {"A+a+owl+owl.": 4}),
        ([], ["*"], {"a": 1, "A": 1, "owl": 1, "owl.": 1}),
        ([], ["owl", "Owl=owl.", "A"], {"owl": 2, "A": 1}),
    ],
)
def test_labels_are_joined_or_make_a_target_each(labels, targets, counts):
    examples = chosen("0\t1\ta\n1\t2\tA\n2\t3\towl\n3\t4\towl.\n", labels, targets)
    assert {one.label: len(one.rows) for one in examples} == counts


def test_with_a_recording_named_only_its_rows_are_used():
    rows = "Audiofilename,Starttime,Endtime,Q\nx.wav,2,3,POS\ny.wav,7,8,POS\nX.WAV,0,1,POS\n"
    rows += "x.wav,1,2,UNK\nx.wav,3,4,NEG\n"
    shots = shots_of(*chosen(rows))
    spans = [one.tolist() for one in (shots.calls, shots.unknown, shots.negatives)]
    assert spans == [[[0, 1], [2, 3]], [[1, 2]], [[3, 4]]]


def test_rows_find_their_own_recordings_and_are_joined_as_on_the_survey_track(here):
    rows = "file,start,end,low freq,high freq,label\na/x.wav,2,3,50,200,owl\n"
    rows += "b/x.wav,1,2,60,150,owl\nb/x.wav,0,1,,,neg\n"
    shots = shots_of(*chosen(rows, sources=()), searched=[here / "a" / "x.wav"])
    assert (shots.audio.rate, shots.gaps_are_empty, len(shots.pieces)) == (8000, False, 2)
    assert (shots.calls.tolist(), shots.negatives.tolist()) == ([[1, 2], [4, 5]], [[0, 1]])
    assert shots.bands.tolist() == [[60, 150], [50, 200]]
    assert [(audio.rate, audio.duration) for audio in shots.unlabelled] == [(8000, 4)]


def test_a_reviewed_table_gives_its_rejected_rows_as_negatives():
    shots = shots_of(*chosen("start,end,label,Verdict\n0,1,owl,yes\n1,2,owl,N\n2,3,owl,unsure\n"))
    assert [one.tolist() for one in (shots.calls, shots.negatives, shots.unknown)] == [
        [[0, 1]],
        [[1, 2]],
        [[2, 3]],
    ]


def test_only_short_clips_of_a_long_recording_are_kept(here):
    long = record(here / "long.wav", [0.1] * 1000 + [0.9] + [0.1] * 3999, rate=1000)
    shots = shots_of(*chosen("1000\t1001\towl\n", sources=[long]), searched=[long])
    assert shots.audio.duration == 121 and shots.audio.read(*shots.calls[0]).max() > 0.8
    assert sum(audio.duration for audio in shots.unlabelled) <= 2400


def test_tables_of_two_targets_are_searched_in_one_pass_and_more_examples_add_to_them(here, caplog):
    owl, frog = write(here / "owl.txt", "0\t1\towl\n"), write(here / "frog.txt", "1\t2\tfrog\n0\t1\tNEG\n")
    found = detect("a", [owl, frog], ["a/x.wav", "b/x.wav"], system="loud.py", jobs=1)
    assert found.counts == {"owl": 2, "frog": 2} and table(here)["Label"].tolist() == ["frog", "owl"] * 2
    assert "frog: learning from 1 example(s) in 'x.wav' (1), 1 negative(s)." in caplog.text
    detect("b", write(here / "more.txt", "1\t2\tOWL\n0\t1\towl.\n"), "b/x.wav", label="owl", jobs=1)
    assert "owl: learning from 2 example(s)" in caplog.text and "1 row(s) labelled 'owl.'" in caplog.text
    statuses = table(here, "recordings.csv")[["Audiofilename", "Label", "Status"]].to_numpy().tolist()
    assert statuses[:2] == [["b/x.wav", "frog", "not searched"], ["b/x.wav", "owl", "searched"]]


def test_the_band_of_a_call_is_measured_through_loud_hum():
    time = np.arange(96_000) / 48_000
    samples = np.random.default_rng(0).normal(0, 0.01, len(time)) + 0.5 * np.sin(2 * np.pi * 100 * time)
    samples += 0.1 * np.sin(2 * np.pi * 9000 * time) * (np.abs(time - 1) < 0.1)
    low, high = measured_band([Shots(Audio.from_array(samples, 48_000), np.array([[0.9, 1.1]]))])
    assert 8500 < low <= 9000 <= high < 9500
