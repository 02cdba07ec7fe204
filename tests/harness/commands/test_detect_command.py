import shutil

import numpy as np
import pytest
import soundfile
from support.projects import LOUD_SECONDS, RAVEN, record, table
from support.runs import detection_set
from support.tables import callmark, write

from callmark import metrics
from callmark.cli import with_stars_attached
from callmark.commands.detect.search import detect
from callmark.formats.annotations.reading import read_annotations


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "loud.py", LOUD_SECONDS)
    write(tmp_path / "examples.txt", f"{RAVEN}1\t1\t2\t3\t50\t200\tOwl\n2\t1\t1\t2\t0\t9\tfrog\n")
    record(tmp_path / "night" / "a" / "x.wav", [0.8, 0, 0.6, 0.3])
    record(tmp_path / "night" / "b" / "x.wav", [0, 0.5], rate=8000)
    return tmp_path


def search(*arguments):
    examples = ["--examples", "examples.txt", "--from", "night/a/x.wav", "--label", "owl"]
    return callmark("detect", "night", *examples, "-s", "loud.py", "--jobs", 1, *arguments)


def detections(here):
    return table(here).iloc[:, :4].to_numpy().tolist()


def diary(here):
    return (here / "diary").read_text().splitlines()


def test_fresh_searches_again_and_its_work_is_then_reused(here):
    for flags in [], [], ["--fresh"], []:
        assert search(*flags).exit_code == 0
    assert sum(line.startswith("detect") for line in diary(here)) == 4


def test_it_learns_once_covers_whole_recordings_and_keeps_equal_names_apart(here):
    result = search()
    assert (result.exit_code, result.stdout) == (
        0,
        "3 detection(s) in 2 recording(s), at a threshold of 0.45: detections/detections.csv\n",
    )
    assert diary(here) == ["learn 1 0 False", "detect x.wav 4000 0.0", "detect x.wav 4000 0.0"]
    assert (
        (here / "detections" / "detections.csv")
        .read_text()
        .startswith("Audiofilename,Starttime,Endtime,Score,Label,Site,Clocktime,Verdict\n")
    )
    assert detections(here) == [["a/x.wav", 0, 1, 0.8], ["a/x.wav", 2, 3, 0.6], ["b/x.wav", 1, 2, 0.5]]
    raven = read_annotations(here / "detections" / "b" / "x.callmark.selections.txt")
    assert raven[["start", "end", "low", "high", "label"]].to_numpy().tolist() == [[1, 2, 50, 200, "Owl"]]


def test_another_threshold_recomputes_nothing_and_an_edited_table_is_kept(here):
    search()
    reviewed = write(here / "detections" / "a" / "x.callmark.selections.txt", "my review")
    assert search("--threshold", 0.2).exit_code == 0
    assert (len(diary(here)), len(detections(here)), len(read_annotations(reviewed))) == (3, 4, 3)
    assert [path.read_text() for path in here.rglob("*edited*")] == ["my review"]


def test_bad_files_are_named_and_skipped_and_the_next_run_does_only_what_is_left(here, caplog):
    write(here / "night" / "empty.wav", b"")
    (here / "night" / "gone.wav").symlink_to("nowhere")
    record(here / "night" / "=late.flac", [0.9])
    write(here / "fail =late.flac", "")
    assert search().exit_code == 1
    assert all(text in caplog.text for text in ("empty.wav: the file is empty", "gone.wav", "power cut"))
    assert len(detections(here)) == 3
    for name in ("fail =late.flac", "diary", "night/empty.wav", "night/gone.wav"):
        (here / name).unlink()
    assert search().exit_code == 0
    assert diary(here) == ["learn 1 0 False", "detect =late.flac 4000 0.0"]
    assert detections(here)[0] == ["'=late.flac", 0, 1, 0.9]


def test_it_says_which_formats_it_found_and_what_it_passed_over(here, caplog):
    record(here / "night" / "y.flac", [0.9])
    write(here / "night" / "z.xyz", "")
    search()
    assert "Found 3 recording(s): 2 .wav, 1 .flac. Passed over, as not audio: 1 .xyz." in caplog.text


def test_a_moved_example_is_searched_again(here):
    search()
    write(here / "examples.txt", "2.1\t3\towl\n")
    search()
    assert diary(here)[3:] == diary(here)[:3] and len(detections(here)) == 3


def test_a_crash_fails_only_its_own_recording_of_a_batch(here, monkeypatch):
    monkeypatch.setattr("callmark.commands.detect.searching._FEWEST_JOBS", 1)
    record(here / "night" / "b" / "crash.wav", [0.9])
    assert search().exit_code == 1
    assert table(here, "recordings.csv")["Status"].tolist() == ["searched", "not searched", "searched"]


def test_what_cannot_be_heard_is_named_and_counted_as_not_searched(here):
    noise, time = np.random.default_rng(0).normal(0, 0.01, 96_000), np.arange(96_000) / 48_000
    soundfile.write("bat.wav", noise + 0.5 * np.sin(2 * np.pi * 15_000 * time) * (time % 1 < 0.2), 48_000)
    record(here / "night" / "dead.wav", [[0, 0.9]], rate=48_000)
    write(here / "night" / "old.wac", "WAac")
    found = detect(["night", "bat.wav"], write(here / "bat.txt", "1\t1.2\tbat\n"), system="loud.py", jobs=1)
    notes = table(here, "recordings.csv").query("Status == 'not searched'")
    assert list(found.thresholds) == ["bat.wav"] and notes["SecondsSearched"].tolist() == [0] * 4
    causes = ["nothing above 2 kHz", "nothing above 4 kHz", "Try --channel 2", "Kaleidoscope"]
    assert all(cause in note for cause, note in zip(causes, notes["Note"], strict=True))
    assert [path.name for path in found.folder.rglob("*.txt")] == ["bat.callmark.selections.txt"]


def test_another_channel_is_searched_with_mono_examples_and_boxes_end_at_nyquist(here):
    write(here / "examples.txt", f"{RAVEN}1\t1\t1\t2\t50\t3000\towl\n")
    stereo = record(here / "stereo.wav", [[0, 0.9]])
    detect(stereo, "examples.txt", "night/b/x.wav", channel=2, system="loud.py", jobs=1)
    boxes = read_annotations(here / "detections" / "stereo.callmark.selections.txt")
    assert boxes[["channel", "high"]].to_numpy().tolist() == [[1, 2000]]


def test_trained_weights_are_kept_so_the_training_set_is_not_needed_again(here):
    training = (
        "    def train(self, recordings, seed):\n        return {'count': np.array([len(recordings)])}\n"
    )
    code = LOUD_SECONDS.replace("{shots.gaps_are_empty}", "{self.weights['count']}") + training
    write(here / "loud.py", code)
    assert search("--train", detection_set(here / "train", 2)).exit_code == 0
    shutil.rmtree(here / "train")
    shutil.rmtree(here / "detections" / ".work")
    detect(record(here / "later" / "y.wav", [0.9]), jobs=1)
    assert diary(here)[-2:] == ["learn 1 0 [2]", "detect y.wav 4000 0.0"]


def test_the_examples_channel_is_searched_and_copies_in_two_formats_get_a_table_each(here):
    files = [record(here / f"stereo.{suffix}", [[0.9, 0], [0, 0.7]]) for suffix in ("wav", "flac")]
    examples = write(here / "examples.txt", f"{RAVEN}1\t2\t1\t2\t50\t200\towl\n")
    found = detect(files, examples, files[0], system="loud.py", jobs=1)
    assert found.table.iloc[:, :4].to_numpy().tolist() == [
        ["stereo.flac", 1, 2, 0.7],
        ["stereo.wav", 1, 2, 0.7],
    ]
    assert [read_annotations(path)["channel"].tolist() for path in found.folder.glob("*.txt")] == [[1], [1]]


def test_a_detector_that_cannot_learn_fails_once_and_writes_nothing(here):
    write(here / "loud.py", (here / "loud.py").read_text().replace('empty}")', 'empty}"); 1 / 0'))
    result = search()
    assert "No recording could be searched. a/x.wav: ZeroDivisionError" in result.stderr
    assert "loud.py" in (here / result.stderr.rpartition("(see ")[2].rstrip(")\n")).read_text()
    assert diary(here) == ["learn 1 0 False"] and not (here / "detections" / "detections.csv").exists()


def test_five_scattered_warbler_songs_find_the_others(real_data, tmp_path):
    labels = real_data / "annotations" / "Recording_1_Segment_23.Table.1.selections.txt"
    audio = real_data / "field" / "Validation_Set" / "POWD" / "powd_seg23_btg_warbler_song.flac"
    songs = read_annotations(labels).query("label == 'BTNW'").sort_values("start")
    given = songs.iloc[np.linspace(0, len(songs) - 1, 5).round().astype(int)]
    lines = labels.read_text().splitlines()
    examples = write(tmp_path / "five.txt", "\n".join(lines[row - 1] for row in [1, *given["row"]]))
    found = detect(audio, examples, audio, out=tmp_path / "out", jobs=1).table[["Starttime", "Endtime"]]
    others, shots = (rows[["start", "end"]] for rows in (songs.drop(given.index), given))
    assert metrics.event_counts(others, found, shots, shots=0).f >= 0.75


def test_a_star_for_every_label_is_kept_from_windows_expansion_of_wildcards():
    typed = ["detect", "--fresh", "*", "--target", "*", "--label", "*", "--target", "owl"]
    assert with_stars_attached(typed) == [
        "detect",
        "--fresh",
        "*",
        "--target=*",
        "--label=*",
        "--target",
        "owl",
    ]
