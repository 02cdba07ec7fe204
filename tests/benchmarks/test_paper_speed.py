"""The steps from a system to a paper, each as a command and as a function."""

import shutil

import pytest
from support.stored import add_detector, detection_results

import callmark

SEED = 82


@pytest.fixture(scope="module", params=[0.25, 1, 10])
def demo(request, tmp_path_factory):
    """A generated detection set, and the folder in which `adaptive` has been run on it."""
    folder = tmp_path_factory.mktemp("paper")
    callmark.generate_dcase(folder / "set", SEED, request.param)
    callmark.run(folder / "set", "adaptive", out=folder / "out")
    return f"demo size {request.param}", folder / "set", folder / "out"


def test_tuning_on_stored_candidates(measure_either, demo, tmp_path):
    size, data, stored = demo
    out = shutil.copytree(stored, data.with_name(tmp_path.name))
    arguments = ["tune", "adaptive", "--on", data, "--out", out]
    measure_either("tune", size, arguments, lambda: callmark.tune("adaptive", data, out=out))


def test_a_shot_curve(measure_either, demo, tmp_path):
    size, data, _ = demo
    arguments = ["run", data, "-s", "template", "--shots", "1,3,5", "--draws", 2, "--out", tmp_path]

    def run():
        callmark.run(data, "template", shots=[1, 3, 5], draws=2, out=tmp_path)

    measure_either("run", size, arguments, run, "a shot curve of `template`")


@pytest.fixture(params=[3, 18, 180])
def results(request, tmp_path):
    """Four systems, on a validation set and on an evaluation set."""
    subsets, results = [(name, request.param // 3) for name in "ABC"], tmp_path / "results"
    validation = detection_results(results, subsets, name="validation")
    evaluation = detection_results(results, subsets, name="evaluation", digest="e" * 16, scored=False)
    for folder in validation, evaluation:
        for index in range(4):
            add_detector(folder, f"system{index}", 0.5 + index / 10, draw=index, with_scores=True)
    return f"{request.param} recordings", results


def test_tables_and_figures(measure_either, results):
    size, folder = results
    arguments = ["report", folder, "--format", "latex,pdf,svg"]
    formats = ["latex", "pdf", "svg"]
    measure_either("report", size, arguments, lambda: callmark.report(folder, formats=formats), "for a paper")


def test_a_dcase_package(measure_either, results):
    size, folder = results
    systems, author = [f"system{index}" for index in range(4)], "Lovelace, Ada, ada@example.org"
    options = ["--author", author, "--institute", "Owl Lab", "--institute-abbreviation", "OL"]

    def submit():
        callmark.submit(systems, folder, authors=author, institute="Owl Lab", institute_abbreviation="OL")

    measure_either("submit", size, ["submit", *systems, "--results", folder, *options], submit)
