from dataclasses import replace

import pandas as pd
import pytest
from support.projects import LOUD_SECONDS, record, type_verdicts
from support.tables import write

from callmark.commands.detect.project.opening import open_project
from callmark.commands.detect.search import detect
from callmark.commands.review.quality import Quality
from callmark.commands.summary.writing import summary
from callmark.contract.errors import InputError


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("season")
    record(folder / "in" / "A" / "20260501_235958Z.wav", [0.8, 0.7, 0.6, 0.1, 0.9, 0.1])
    record(folder / "in" / "A" / "20260504_120000Z.wav", [0.1] * 9)
    record(folder / "in" / "=B" / "undated.wav", [0.5, 0.1])
    write(folder / "in" / "C" / "20260501_120000Z.wav", b"")
    examples = write(folder / "undated.txt", "0\t1\t$owl^$\n")
    detect(
        folder / "in", examples, out=folder / "out", system=write(folder / "loud.py", LOUD_SECONDS), jobs=1
    )
    type_verdicts(folder / "out" / "A" / "20260501_235958Z.callmark.selections.txt", ["yes", "no", "unsure"])
    return folder / "out"


@pytest.fixture(scope="module")
def counted(project):
    return summary(project, precision=0.9)


def cells(table, *columns):
    table = table.assign(seconds=(table["hours_searched"] * 3600).round(6))[list(columns)]
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


def test_a_recording_is_shared_between_hours_and_a_rejected_find_does_not_count(counted):
    assert cells(
        counted.tables["by_day_and_hour"], "site", "day", "hour", "seconds", "detections", "rejected"
    ) == [
        ["=B", "", None, 2, 1, 0],
        ["A", "2026-05-01", 23, 2, 1, 1],
        ["A", "2026-05-02", 0, 4, 2, 0],
        ["A", "2026-05-04", 12, 9, 0, 0],
        ["C", "2026-05-01", 12, 0, None, None],
    ]
    assert counted.tables["by_site"]["detections_per_hour"][:2].tolist() == pytest.approx([1800, 720])


def test_presence_tells_silence_from_days_that_were_not_searched(counted):
    presence = counted.tables["presence"].query("site != '=B'")["presence"].tolist()
    assert presence == ["confirmed", "detected", "not searched", "not detected", "not searched"]


def test_it_writes_tables_and_plots_in_which_names_stay_text(counted):
    assert pd.read_csv(counted.folder / "by_site.csv")["site"].tolist() == ["'=B", "A", "C"]
    assert (len(list(counted.folder.glob("*.csv"))), len(list(counted.folder.glob("*.png")))) == (6, 4)
    assert "judge at least 20" in str(counted)


def test_days_and_hours_can_be_counted_in_another_zone(project):
    by_hour = summary(project, timezone="Asia/Kolkata").tables["by_day_and_hour"].query("site == 'A'")
    assert cells(by_hour, "day", "hour", "seconds", "detections") == [
        ["2026-05-02", 5, 6, 3],
        ["2026-05-04", 17, 9, 0],
    ]


def test_mistakes_are_named(project, tmp_path):
    with pytest.raises(InputError, match="no time zone"):
        summary(project, timezone="Mars")
    with pytest.raises(InputError, match="holds no detections"):
        summary(tmp_path)
    with open_project(tmp_path, create=True), pytest.raises(InputError, match="no recordings"):
        summary(tmp_path)


def test_sites_with_one_folder_name_are_pointed_out_until_they_are_joined(tmp_path, caplog):
    record(tmp_path / "spring" / "pond" / "a.wav", [0.5, 0.1])
    record(tmp_path / "summer" / "pond" / "b.wav", [0.1, 0.6])
    examples, out = write(tmp_path / "a.txt", "0\t1\towl\n"), tmp_path / "out"
    detect(tmp_path / "spring", examples, out=out, system=write(tmp_path / "loud.py", LOUD_SECONDS), jobs=1)
    detect(tmp_path / "summer", out=out, jobs=1)
    assert list(summary(out).tables["by_site"]["site"]) == ["pond", "summer/pond"]
    assert "separate sites: pond and summer/pond" in caplog.text
    caplog.clear()
    detect(tmp_path / "summer" / "pond", out=out, site="pond", jobs=1)
    assert list(summary(out).tables["by_site"]["site"]) == ["pond"]
    assert "separate sites" not in caplog.text


def test_a_sample_without_a_detection_is_not_called_unchecked(counted):
    (target,) = counted.quality
    assert "not checked" in str(counted)
    assert "sample too small" in str(replace(counted, quality={target: Quality(25, 0, None, None)}))
