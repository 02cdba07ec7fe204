import json
import random
import re

import pytest
from support.tables import SHOTS, TARGETS, callmark, labels_csv, predictions_csv, rfcx_tables, write

from callmark.commands.score import score
from callmark.contract.errors import InputError


def score_json(*arguments):
    result = callmark("score", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


def counts(rule):
    return {name: (one["tp"], one["fp"], one["fn"]) for name, one in rule["subsets"].items()}


@pytest.fixture
def reference(tmp_path):
    write(tmp_path / "ref" / "A" / "a.csv", labels_csv())
    write(tmp_path / "ref" / "B" / "b.1.csv", labels_csv(unknown=[(80, 90)]))
    return tmp_path / "ref"


@pytest.fixture
def predictions(tmp_path):
    return write(tmp_path / "p.csv", predictions_csv(a=[SHOTS[0], *TARGETS], **{"b.1": [(20, 25), (80, 90)]}))


def test_all_three_scores_are_given_by_subset_and_overall(predictions, reference):
    scores = score_json(predictions, reference, "--per-recording")
    assert counts(scores["event"]) == {"A": (3, 0, 0), "B": (1, 0, 2)}
    assert counts(scores["official"]) == {"A": (3, 1, 0), "B": (1, 0, 2)}
    assert counts(scores["grid"]) == {"A": (300, 0, 0), "B": (50, 0, 250)}
    assert [scores["event"][key] for key in ("precision", "recall", "f")] == pytest.approx([1, 0.5, 2 / 3])
    assert [(one["name"], one["tp"]) for one in scores["event"]["recordings"]] == [("a", 3), ("b.1", 1)]


def test_the_table_says_why_official_differs_and_which_subset_made_the_headline_zero(tmp_path, reference):
    text = callmark("score", write(tmp_path / "p.csv", predictions_csv(a=SHOTS + TARGETS)), reference).stdout
    assert re.search(r"^A +3 +0 +0 +100.00 +100.00 +100.00 +54.55 +100.00$", text, re.MULTILINE)
    assert "nothing was found in B" in text
    assert "keeps 5 prediction(s)" in text and "nothing was predicted: b.1" in text


def test_chosen_subsets_or_one_recording_can_be_scored(predictions, reference, tmp_path):
    assert counts(score_json(predictions, reference, "--subset", "b")["event"]) == {"B": (1, 0, 2)}
    assert "no subset 'C'" in callmark("score", predictions, reference, "--subset", "C").stderr
    assert (
        score(write(tmp_path / "a.csv", predictions_csv(a=TARGETS)), reference / "A" / "a.csv").event.f == 1
    )


def test_shots_iou_and_grid_step_are_options(predictions, reference):
    scores = score_json(predictions, reference, "--shots", 0, "--iou", 0.5, "--grid-step", 1)
    assert counts(scores["event"]) == {"A": (4, 0, 4), "B": (0, 1, 8)}
    assert counts(scores["grid"])["A"] == (31, 0, 4)


@pytest.mark.parametrize("name", ["b.1", "b.1.WAV", "b.1.csv", "B/b.1.flac", "C:\\B\\b.1.wav"])
def test_a_name_loses_its_folder_and_suffix(tmp_path, reference, name):
    path = write(reference / "B" / "mine.csv", f"Audiofilename,Starttime,Endtime\n{name},20,30\n")
    assert score(path, reference).event.subsets["B"].tp == 1


def test_an_unknown_name_is_refused_with_its_row_and_the_nearest(tmp_path, reference):
    path = write(tmp_path / "p.csv", predictions_csv(a=TARGETS, b_1=TARGETS))
    with pytest.raises(InputError, match=r"p\.csv, row 5: .* Did you mean 'b\.1'"):
        score(path, reference)


def test_a_score_column_gives_ap(tmp_path, reference):
    path = write(tmp_path / "p.csv", "Audiofilename,Starttime,Endtime,Score\na,11,12,9\na,20,30,-1\n")
    assert score_json(path, reference)["event_ap"] == {"mean": 1 / 12, "subsets": {"A": 1 / 6, "B": 0}}


def test_a_hundred_thousand_copies_of_a_prediction_are_one_hit(tmp_path, reference):
    path = write(tmp_path / "p.csv", predictions_csv(a=TARGETS[:1] * 100_000))
    assert counts(score_json(path, reference)["event"])["A"] == (1, 99_999, 2)


def test_the_organisers_flags_write_their_report(predictions, reference, tmp_path):
    metadata = write(tmp_path / "m.json", '{"VAL": {"A": {"owl": ["a.wav"]}, "B": {"bat": ["b.1.wav"]}}}')
    flags = ["-pred_file", predictions, f"-ref_files_path={reference}/", "-team_name=../x", "-dataset", "VAL"]
    for _ in range(2):
        callmark("score", *flags, "-savepath", tmp_path / "out", "-metadata", metadata)
    first, _ = sorted((tmp_path / "out").iterdir())
    report = json.loads(first.read_text())
    assert first.name == f"Evaluation_report_..-x_VAL_{report['report_date']}.json"
    assert report["overall_scores"] == pytest.approx(
        {"precision": 6 / 7, "recall": 0.5, "fmeasure (percentage)": 63.158}
    )
    expected = {"precision": 0.75, "recall": 1, "f-measure": 6 / 7}
    assert report["scores_per_subset"]["A"] == report["scores_per_audiofile"]["a.wav"] == expected
    assert report["scores_per_class"]["A"] == {"owl": expected}


@pytest.fixture
def row_lines(tmp_path):
    """Species 2 is ranked perfectly, and species 10 backwards."""
    lines = []
    for file, present in (("train_tp.csv", True), ("train_fp.csv", False)):
        header, *rows = (rfcx_tables(tmp_path / "rfcx") / file).read_text().splitlines()
        lines += [f"{row},{0.9 if present == (row.split(',')[1] == '2') else 0.1}" for row in rows]
    return [f"{header},score", *random.Random(0).sample(lines, len(lines))]


def test_row_predictions_are_scored_by_species_in_any_order(tmp_path, row_lines):
    path = write(tmp_path / "p.csv", "\n".join(row_lines))
    rows = score_json(path, tmp_path / "rfcx")["rows"]
    assert {name: (one["ap"], one["roc_auc"], one["recall"]) for name, one in rows["species"].items()} == {
        "2": (1, 1, 1),
        "10": (0.5, 0, 0),
    }
    assert rows["mean_ap"] == 0.75
    assert "precision counts as 0" in callmark("score", path, tmp_path / "rfcx", "--threshold", 0.9).stdout


def test_a_missing_repeated_or_foreign_row_is_refused(tmp_path, row_lines):
    faults = {
        "1 labelled row.* no score, such as species": row_lines[:-1],
        "20 labelled row": row_lines[:1],
        "row 22: .* repeats": [*row_lines, row_lines[1]],
        "row 22: .* is not one of": [*row_lines, "00e1,2,1,7,100,8,900,0.5"],
    }
    for message, lines in faults.items():
        with pytest.raises(InputError, match=message):
            score(write(tmp_path / "p.csv", "\n".join(lines)), tmp_path / "rfcx")


def test_a_kaggle_submission_is_scored_by_lwlrap_only_against_complete_labels(tmp_path):
    folder = rfcx_tables(tmp_path / "rfcx")
    lines = ["recording_id,s10,s2", *(f"0{index}e1,-3,2.5" for index in range(10))]
    path = write(tmp_path / "submission.csv", "\n".join(lines))
    for reference in (folder, folder / "recording_truth.csv"):
        scores = score_json(path, reference)
        assert (scores["lwlrap"], scores["species"]) == (0.75, {"2": 1, "10": 0.5})
    assert "such as 09e1" in callmark("score", write(path, "\n".join(lines[:-1])), folder).stderr
    (folder / "recording_truth.csv").unlink()
    assert "needs complete labels" in callmark("score", path, folder).stderr


def test_every_scoring_case_gives_its_expected_counts_in_any_row_order(real_data, tmp_path):
    cases = sorted((real_data / "scoring-cases").iterdir())
    assert len(cases) >= 44
    for case in cases:
        expected = json.loads((case / "expected.json").read_text())
        if "refused" in expected:
            assert (
                "fewer than the 5 shots"
                in callmark("score", case / "predictions.csv", case / "reference").stderr
            )
            continue
        scores = score_json(case / "predictions.csv", case / "reference")
        for rule in ("event", "official", "grid"):
            assert counts(scores[rule]) == counts(expected[rule]), case.name
            assert scores[rule]["f"] == pytest.approx(expected[rule]["f"], rel=1e-12), case.name
        header, *rows = (case / "predictions.csv").read_text().splitlines()
        shuffled = write(tmp_path / "p.csv", "\n".join([header, *random.Random(0).sample(rows, len(rows))]))
        assert score_json(shuffled, case / "reference")["event"] == scores["event"]
        if "event_ap" in expected:
            found = score_json(case / "scored.csv", case / "reference")["event_ap"]
            assert found["subsets"] == pytest.approx(expected["event_ap"]["subsets"], rel=1e-12)
            assert found["mean"] == pytest.approx(expected["event_ap"]["mean"], rel=1e-12)


@pytest.mark.parametrize("kind", ["same", "refused", "either"])
def test_every_accident_behaves_as_its_folder_says(real_data, kind):
    cases = sorted((real_data / "accidents" / kind).iterdir())
    assert cases
    for case in cases:
        result = callmark("score", case / "predictions.csv", case / "reference", "--json")
        if result.exit_code:
            assert kind != "same" and re.search(r"predictions\.csv, row \d+: \w", result.stderr), case.name
        else:
            assert kind != "refused", case.name
            assert list(counts(json.loads(result.stdout)["event"]).values()) == [(3, 0, 0)], case.name


def test_a_submissions_columns_for_other_species_are_named(tmp_path, caplog):
    lines = ["recording_id,s10,s2,s77", *(f"0{index}e1,-3,2.5,9" for index in range(10))]
    result = callmark("score", write(tmp_path / "s.csv", "\n".join(lines)), rfcx_tables(tmp_path / "rfcx"))
    assert result.exit_code == 0
    assert "1 column(s) are for species without labels, such as s77" in caplog.text
