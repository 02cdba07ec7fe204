"""A Python file, an installed package, an object, or an outside command."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from support import tables
from support.runs import CALLS, SEEDED, callmark_command, classification_set, detection_set, seeded_system

import callmark

pytestmark = pytest.mark.usefixtures("without_reports")

PLUG_IN = """
[project]
name = "owl-finder"
version = "1"
[project.entry-points."callmark.systems"]
owls = "owl_finder:Seeded"
broken = "owl_finder_missing:Nothing"
[tool.setuptools]
py-modules = ["owl_finder"]
"""


def test_an_installed_plug_in_runs_and_a_broken_one_stops_nothing(tmp_path):
    package, site = tmp_path / "package", tmp_path / "site-packages"
    package.mkdir()
    (package / "pyproject.toml").write_text(PLUG_IN)
    (package / "owl_finder.py").write_text(SEEDED)
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--target", site, package]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    options = {"env": {**os.environ, "PYTHONPATH": str(site)}, "cwd": tmp_path}
    listed = callmark_command("systems", **options)
    assert (listed.returncode, "owls (detection)" in listed.stdout, "broken failed" in listed.stderr) == (
        0,
        True,
        True,
    )
    done = callmark_command("run", detection_set(tmp_path / "set"), "-s", "owls", "-s", "template", **options)
    assert done.returncode == 0, done.stderr
    assert all(name in (tmp_path / "leaderboards" / "set.md").read_text() for name in ("owls", "template"))


def test_a_script_needs_no_main_guard_to_pass_its_own_instance(tmp_path):
    detection_set(tmp_path / "set", 1)
    ending = "print(callmark.run('set', Seeded(pause=0.01)).runs[0].record.model_dump_json())"
    (tmp_path / "script.py").write_text(f"{SEEDED}\n{ending}")
    record = json.loads(subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path))
    assert (record["label"], record["status"]) == ("Seeded pause=0.01", "complete")


def test_two_files_of_one_name_keep_their_own_modules_and_rows(tmp_path):
    systems = []
    for folder, end in (("a", 2.5), ("b", 2.6)):
        systems.append(seeded_system(tmp_path / folder, "import model; return [(2.1, model.END)]"))
        (tmp_path / folder / "model.py").write_text(f"END = {end}")
    benchmark = callmark.run(detection_set(tmp_path / "set", 1), systems, jobs=1, out=tmp_path)
    assert [run.predictions()["Endtime"][0] for run in benchmark.runs] == [2.5, 2.6]
    assert len(benchmark.sets[0].systems) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-s", "templat"], "Did you mean 'template'?"),
        (["-s", "seeded"], "Did you mean 'seeded.py'?"),
        (["-s", "seeded.py", "--set", "paus=1"], "Did you mean 'pause'?"),
        (["-s", "seeded.py", "--set", "pause=long"], "pause is 'long', but should be a valid number"),
        (["-s", "seeded.py:fast"], "no seeded.py preset 'fast'"),
        (["-s", "typo.py"], "typo.py, line 2: NameError"),
        (["-s", "shell.toml"], "command is a list of arguments"),
        (["-s", "misspelt.toml"], "Did you mean 'audio'?"),
    ],
)
def test_a_mistake_is_one_line_with_its_remedy(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    seeded_system(tmp_path)
    (tmp_path / "typo.py").write_text("import callmark\ncalmark\n")
    (tmp_path / "shell.toml").write_text('command = "python mine.py {audio}"')
    (tmp_path / "misspelt.toml").write_text('command = ["mine", "{adio}"]')
    done = tables.callmark("run", *arguments)
    assert (done.exit_code, done.stderr.count("\n")) == (1, 1)
    assert message in done.stderr


OUTSIDE_DETECTOR = """
import csv, pathlib, sys
from numbers_of_mine import LENGTH
audio, output, note = pathlib.Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3]
assert note == "$(touch x); {y}"
assert sorted(path.suffix for path in audio.parent.iterdir()) == [".csv", ".wav"]
shots = list(csv.DictReader(audio.with_suffix(".csv").open()))
assert len(shots) == 5
start = float(shots[-1]["Endtime"]) + 0.2
open(output, "w").write(f"Audiofilename,Starttime,Endtime\\n{audio.name},{start},{start + LENGTH}")
"""


def outside_system(folder, script, arguments, more=""):
    (folder / "script.py").write_text(script)
    (folder / "theirs.toml").write_text(
        f"command = {json.dumps([sys.executable, 'script.py', *arguments])}\n{more}"
    )
    return folder / "theirs.toml"


def test_an_outside_detector_sees_only_the_shots_and_is_rerun_when_its_code_changes(tmp_path):
    more = 'outside_data = "AudioSet"\nensemble = true\n[settings]\nnote = "$(touch x); {y}"'
    system = outside_system(tmp_path, OUTSIDE_DETECTOR, ["{audio}", "{output}", "{note}"], more)
    data = detection_set(tmp_path / "set", 1)
    for length in (0.2, 0.25):
        (tmp_path / "numbers_of_mine.py").write_text(f"LENGTH = {length}")
        done = callmark_command("run", data, "-s", system, "-s", "template", "--out", tmp_path)
        assert done.returncode == 0, done.stderr
        (run,) = callmark.open_results(tmp_path / "results")[0].systems["theirs"]
        assert run.predictions().iloc[0, 1:].tolist() == pytest.approx([CALLS[5][0], CALLS[5][0] + length])
    assert all(text in (tmp_path / "leaderboards" / "set.md").read_text() for text in ("theirs", "AudioSet"))


OUTSIDE_CLASSIFIER = """
import csv, os, sys
training, rows = (list(csv.DictReader(open(name))) for name in sys.argv[1:3])
assert set(rows[0]) == {"row", "file", "recording_id", "species_id", "anchor"}
assert {row["present"] for row in training} == {"0", "1"} and all(os.path.isfile(row["file"]) for row in rows)
lines = [f"{row['row']},{int(row['recording_id']) % 2 == int(row['species_id']):d}" for row in reversed(rows)]
open(sys.argv[3], "w").write("\\n".join(["row,score", *lines]))
"""


def test_an_outside_classifier_scores_rows_and_recordings(tmp_path):
    system = outside_system(
        tmp_path, OUTSIDE_CLASSIFIER, ["{training}", "{rows}", "{output}"], 'track = "classification"'
    )
    benchmark = callmark.run(classification_set(tmp_path / "set"), system, out=tmp_path)
    (run,), (stored,) = benchmark.runs, benchmark.sets
    assert run.predictions()["score"].tolist() == stored.table("rows.csv")["present"].astype(float).tolist()
    assert (run.table("recordings.csv") == stored.table("recording_truth.csv")).all(axis=None)


def ends(benchmark):
    assert not benchmark.failed, benchmark.failed[0].record.failures
    return [run.predictions()["Endtime"][0] for run in benchmark.runs]


class Fixed(callmark.Detector):
    def learn(self, shots, seed):
        pass

    def detect(self, audio, start):
        return [(2.1, self.end)]


def test_settings_reach_an_init_of_ones_own(tmp_path):
    class Doubling(Fixed):
        half: float = 1.1

        def __init__(self):
            self.end = 2 * self.half

    data = detection_set(tmp_path / "set", 1)
    assert ends(callmark.run(data, Doubling, sweep={"half": [1.2, 1.3]}, out=tmp_path)) == [2.4, 2.6]
    with pytest.raises(callmark.InputError, match="Pass its class"):
        callmark.run(data, Doubling(), settings={"half": 1.2}, out=tmp_path)


def test_instances_that_differ_in_no_setting_keep_rows_of_their_own(tmp_path):
    class Made(Fixed):
        def __init__(self, end):
            self.end = end

    made = [Made(2.4), Made(np.array(2.5)), Made(np.array(2.6))]
    benchmark = callmark.run(detection_set(tmp_path / "set", 1), made, out=tmp_path)
    assert ends(benchmark) == [2.4, 2.5, 2.6]
    assert list(benchmark.sets[0].systems) == ["Made", "Made #2", "Made(end=2.4)"]


def test_a_file_is_one_system_from_any_working_folder(tmp_path, monkeypatch):
    data, system = detection_set(tmp_path / "set", 1), seeded_system(tmp_path)
    for folder in (tmp_path, data):
        monkeypatch.chdir(folder)
        benchmark = callmark.run(data, os.path.relpath(system), out=tmp_path)
    assert list(benchmark.sets[0].systems) == ["seeded"]


def test_a_file_in_a_package_imports_from_it_and_spawns_processes(tmp_path):
    more = """
    import multiprocessing
    from .limits import END
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(isinstance, (self, Seeded))
    return [(2.1, END)]
    """
    data, system = detection_set(tmp_path / "set", 1), seeded_system(tmp_path / "project", more)
    system.with_name("__init__.py").touch()
    for end in (2.4, 2.5):
        system.with_name("limits.py").write_text(f"END = {end}")
        assert ends(callmark.run(data, system, out=tmp_path)) == [end]


@pytest.mark.parametrize(
    ("hint", "text", "value"),
    [
        (Literal[1, 2], "2", 2),
        (Path | None, "none", None),
        (Literal["none", "all"], "none", "none"),
        (int | str, "3", 3),
        (str, "3", "3"),
        (float | Literal["species"], "5", 5.0),
        (bool, "False", False),
        (tuple[int, int], [1, 2], (1, 2)),
    ],
)
def test_text_becomes_the_settings_type(hint, text, value):
    kind = type("Typed", (Fixed,), {"__annotations__": {"setting": hint}, "setting": value})
    assert repr(kind(setting=text).setting) == repr(value)
