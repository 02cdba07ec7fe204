import json
from pathlib import Path

import pandas as pd
import pytest

from callmark.contract.errors import InputError
from callmark.formats.annotations.matching import RecordingIndex, find_recordings
from callmark.formats.annotations.raven import write_raven
from callmark.formats.annotations.reading import read_annotations

RAVEN = "Selection\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
GRID = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n9\n<exists>\n'
TIER = '"IntervalTier"\n"{}"\n0\n9\n2\n0\n1\n""\n1\n1.5\n"{}"'
PLAIN, BOXED = [1, 1.5, -1, -1, "owl"], [1, 1.5, 2000, 3000, "owl"]


def read(tmp_path, text, name="a.txt", **options):
    (tmp_path / name).write_text(text)
    return read_annotations(tmp_path / name, **options)


@pytest.mark.parametrize(
    ("text", "sound", "file"),
    [
        ("1\t1.5\towl\t0.9\n", PLAIN, ""),
        ("Night of 3 May\n1,0\t1,5\towl\n", PLAIN, ""),
        ("Start (s),End (s),Scientific name,Common name,File\n1,1.5,Strix,owl,n/a.wav\n", PLAIN, "n/a.wav"),
        (f"{RAVEN}\tSpecies Code\n1\t1\t1.5\tNA\tNA\towl\n2\t0\t3\t0\t1\tnocall\n", PLAIN, ""),
        ("sound.files,selec,start,end,bottom.freq,top.freq,sp\na.wav,1,1,1.5,2,3,owl\n", BOXED, "a.wav"),
        ("FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,MANUAL ID\nn,a.wav,0,1,0.5,owl\n", PLAIN, "n/a.wav"),
        ("onset_s,offset_s,label,source\n1,1.5,owl,a.wav\n", PLAIN, "a.wav"),
        ("1,1.5,2000,3000,owl\n", BOXED, ""),
        ("1,0,0.5,owl\n", PLAIN, ""),
        (f"{GRID}1\n{TIER.format('calls', 'owl')}", PLAIN, ""),
    ],
)
def test_each_format_gives_the_same_sound(tmp_path, text, sound, file):
    sounds = read(tmp_path, text).fillna(-1)
    assert sounds[["start", "end", "low", "high", "label", "file", "channel"]].values.tolist() == [
        [*sound, file, 0]
    ]


def test_an_avianz_label_is_certain_only_at_100(tmp_path):
    labels = [{"species": "owl", "certainty": 100}, {"species": "frog", "certainty": 50}]
    sounds = read(tmp_path, json.dumps([{}, [1, 2, 0, 0, labels]]), "a.wav.data")
    assert sounds[["label", "certain"]].values.tolist() == [["owl", True], ["frog", False]]


@pytest.mark.parametrize("label", ["start", "start end", "begin,start,end", "UNK"])
def test_a_label_never_makes_a_header(tmp_path, label):
    assert read(tmp_path, f"1\t2\t{label}\n3\t4\towl\n")["label"].tolist() == [label, "owl"]


def test_an_unknown_header_is_not_taken_for_a_title(tmp_path):
    with pytest.raises(InputError, match="Kaleidoscope"):
        read(tmp_path, "number,when,what\n1,2,owl\n")


def test_a_second_label_column_is_reported_and_can_be_chosen(tmp_path, caplog):
    text = "start,end,Class,Sound type\n1,2,fish,knock\n3,4,fish,grunt\n"
    assert read(tmp_path, text)["label"].tolist() == ["fish", "fish"]
    assert "read from 'Class', not 'Sound type'" in caplog.text
    assert read(tmp_path, text, label_column="sound type")["label"].tolist() == ["knock", "grunt"]
    with pytest.raises(InputError, match="--label-column"):
        read(tmp_path, text.replace("Class,Sound type", "Who,What"))


def test_a_textgrid_with_two_tiers_needs_a_choice(tmp_path):
    text = f"{GRID}2\n{TIER.format('birds', 'owl')}\n{TIER.format('frogs', 'toad')}\n"
    with pytest.raises(InputError, match="birds, frogs"):
        read(tmp_path, text)
    assert read(tmp_path, text, label_column="frogs")["label"].tolist() == ["toad"]


def test_times_that_start_again_need_no_file_offset(tmp_path):
    text = f"{RAVEN}\tBegin File\n1\t3\t4\t0\t9\ta.wav\n2\t1\t2\t0\t9\tb.wav\n"
    assert read(tmp_path, text)["start"].tolist() == [3, 1]


def test_raven_boxes_stop_at_the_nyquist_frequency(tmp_path):
    boxes = pd.DataFrame({"start": [0, 1], "end": [1, 2], "low": [None, 9000.0], "high": [None, 12000.0]})
    write_raven(tmp_path / "a.txt", boxes, 8000)
    assert read_annotations(tmp_path / "a.txt")[["low", "high"]].values.tolist() == [[0, 8000], [8000, 8000]]


def found(written, files, table="/data/labels.csv"):
    paths = find_recordings(written, Path(table), RecordingIndex(map(Path, files)))
    return [path and path.as_posix() for path in paths]


def test_rows_find_their_recording_by_its_folders():
    north, south = files = ["/data/north/a.wav", "/data/south/a.wav"]
    assert found(["D:\\2024\\south\\A.WAV", "north/a", "b.wav"], files) == [south, north, None]
    assert found(["north/a.wav", "south/a.wav"], [north]) == [north, None]
    assert found(["/old/disk/a.wav"], [north]) == [north]
    assert found([""], files, "/data/tables/south/a.Table.1.selections.txt") == [south]
    with pytest.raises(InputError, match="could be its recording"):
        found(["a.wav"], files)


@pytest.mark.parametrize(("last", "starts"), [("Total,4,6", [1, 3]), ("Total,7,8", [1, 3, 7])])
def test_a_last_row_is_left_out_only_if_it_sums_the_others(tmp_path, last, starts):
    path = tmp_path / "a.csv"
    path.write_text(f"sound.files,start,end\na.wav,1,2\na.wav,3,4\n{last}\n")
    assert read_annotations(path)["start"].tolist() == starts
