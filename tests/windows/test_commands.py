"""Each command once on Windows, in a process of its own."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen
from zipfile import ZipFile

import pandas as pd
import pytest
from support.challenges import raven_folder
from support.runs import COMMAND, callmark_command, classification_set, detection_set, seeded_system
from support.stored import add_detector, detection_results
from support.windows import succeeds

import callmark

ECHO = """
import sys
audio, output, note = sys.argv[1:]
assert note == "a & b", note
with open(output, "w", encoding="utf-8") as file:
    print("Audiofilename,Starttime,Endtime", file=file)
    print(audio.rpartition("\\\\")[2], 2.2, 2.4, sep=",", file=file)
"""


def test_new_and_check(home):
    succeeds("new", "mine")
    assert b"\r" not in (home / "mine.py").read_bytes()
    assert "FAIL" not in succeeds("check", home / "mine.py", "--jobs", 1)


def test_data_generate_describe_list_and_systems(home):
    succeeds("data", "generate", "dcase", "demo", "--size", 0.25)
    assert b"\r" not in b"".join(path.read_bytes() for path in home.glob("demo/**/*.[ct][so][vm]*"))
    assert any(home.glob("demo/**/*.wav"))
    assert "CHIRP" in succeeds("data", "describe", "demo")
    assert "not fetched" in succeeds("data", "list")
    assert "freqcnn" in succeeds("systems")


def test_run_report_score_add_compare_inspect_and_tune(home):
    data, system = detection_set(home / "set", 2), seeded_system(home)
    system.write_text(system.read_text() + "Seeded.presets = {'quick': {'pause': 0}}")
    succeeds("run", data, "-s", "template", "-s", f"{system}:quick", "--jobs", 1)
    succeeds("report", "--format", "latex,pdf,svg")
    succeeds("report", "--check")
    stored = home / "results" / "set" / "template" / "seed-0" / "predictions.csv"
    assert json.loads(succeeds("score", stored, data, "--json"))
    succeeds("add", stored, data, "--name", "aux", "--team", "鳥")
    assert "aux" in succeeds("compare", "template", "aux")
    succeeds("inspect", "seeded:quick")
    assert any(home.glob("inspection/**/*.png"))
    succeeds("tune", "template", "--on", data, "--jobs", 1)

    written = [path for path in home.glob("[lri]*/**/*.*") if path.suffix in (".md", ".csv", ".json", ".tex")]
    assert written
    assert [path for path in written if b"\r" in path.read_bytes() or b"%5C" in path.read_bytes()] == []
    assert "鳥" in (home / "leaderboards" / "set.md").read_text(encoding="utf-8")


def test_classification_and_survey_with_labels_that_no_file_may_bear(home):
    raven_folder(home / "hedges", each=5, empty=0)
    for table in (home / "hedges").glob("*.txt"):
        text = table.read_text().replace("barnowl", "NUL").replace("crake", "鳥: <a|b>?*.")
        table.write_text(text, encoding="utf-8")
    succeeds("run", "hedges", "--track", "survey", "--draws", 1, "-s", "template", "--jobs", 1)
    succeeds("run", classification_set(home / "boxes"), "-s", "adaptive", "--jobs", 1)
    succeeds("inspect", "template")
    assert [run.record.status for one in callmark.open_results("results") for run in one.runs] == [
        "complete"
    ] * 2


def test_submit(home):
    results = home / "results"
    add_detector(detection_results(results, name="validation"), "mine", 0.8)
    evaluation = detection_results(results, [("E", 3)], name="evaluation", digest="e" * 16, scored=False)
    add_detector(evaluation, "mine", 0.8)
    team = ["--author", "Peña, Ana, ana@example.org", "--institute", "Owl Lab"]
    succeeds("submit", "mine", *team, "--institute-abbreviation", "O:L")
    (package,) = home.rglob("*.zip")
    with ZipFile(package) as archive:
        assert "Peña" in archive.read(next(name for name in archive.namelist() if ".yaml" in name)).decode()


@pytest.mark.parametrize("program", [[sys.executable, "echo.py"], ["tools/start.bat"]])
def test_an_outside_command(home, program):
    folder = home / "outside"
    (folder / "tools").mkdir(parents=True)
    (folder / "echo.py").write_text(ECHO)
    (folder / "tools" / "start.bat").write_text(f'@"{sys.executable}" echo.py %1 %2 %3')
    (folder / "echo.toml").write_text(f"command = {json.dumps([*program, '{audio}', '{output}', 'a & b'])}")
    (run,) = callmark.run(detection_set(home / "set", 1), folder / "echo.toml").runs
    assert (run.record.failures, run.predictions()["Starttime"].tolist()) == ([], [2.2])


def test_challenge_new_check_and_publish(home):
    raven_folder(home / "hedges")
    succeeds("challenge", "new", "hedges", "--out", "marsh", "--track", "detection", "--seed", 1)
    entry = shutil.copytree("marsh/kit/sample_submission", Path("marsh/board/submissions/owls"))
    (entry / "submission.toml").write_text('team = "Sowy 鳥"\n', encoding="utf-8")
    succeeds("challenge", "check", entry)
    succeeds("challenge", "publish", "marsh/board")
    succeeds("challenge", "publish", "marsh/board", "--check")
    assert any("Sowy 鳥" in page.read_text(encoding="utf-8") for page in home.glob("marsh/board/**/*.md"))


def test_detect_review_and_summary(home):
    data = detection_set(home / "nights", 3)
    examples = ["--examples", data / "A" / "r0.csv", "--target", "CON="]
    succeeds("detect", data, *examples, "--jobs", 2)
    detections = home / "detections" / "detections.csv"
    assert set(pd.read_csv(detections)["Audiofilename"]) >= {"A/r2.wav", "B/r1.wav"}

    with detections.open("rb"):
        refused = callmark_command("detect", data, encoding="utf-8")
    assert refused.returncode == 1
    assert "detections.csv is open in another program" in refused.stderr

    # Windows' registry says this on many machines.
    start = "import mimetypes; mimetypes.add_type('text/plain', '.js'); from callmark.cli import main; main()"
    with subprocess.Popen(
        [COMMAND[0], "-c", start, "review", "--no-browser"], stdout=subprocess.PIPE
    ) as server:
        try:
            address = server.stdout.readline().decode().strip()
            assert urlopen(f"{address}page/review.js").headers.get_content_type() == "text/javascript"
            assert urlopen(f"{address}candidates/1/picture").read().startswith(b"\x89PNG")
            assert urlopen(f"{address}candidates/1/sound").read().startswith(b"RIFF")
            headers = {"Content-Type": "application/json", "Origin": "/".join(address.split("/")[:3])}
            verdict = json.dumps({"verdict": "no", "is_sample": False}).encode()
            assert urlopen(Request(f"{address}candidates/1/verdict", verdict, headers)).status == 200
        finally:
            server.kill()
    assert "CON" in succeeds("summary", "--timezone", "Europe/Warsaw")
