"""What is made from stored results: five systems, on either track."""

import shutil

import pytest
from support.runs import callmark_command
from support.stored import add_classifier, add_detector, classification_results, detection_results

import callmark

SIZES = [("detection", count) for count in (3, 18, 180)] + [("classification", n) for n in (47, 470, 4_700)]


@pytest.fixture(scope="module", params=SIZES)
def stored(request, tmp_path_factory):
    (track, count), results = request.param, tmp_path_factory.mktemp("reports") / "results"
    if track == "detection":
        folder = detection_results(results, [(name, count // 3) for name in "ABC"])
        for index in range(5):
            add_detector(folder, f"system{index}", 0.5 + index / 10, draw=index, with_scores=True)
    else:
        folder = classification_results(results, recordings=count)
        for index in range(5):
            add_classifier(folder, f"system{index}", 1 + index / 5, draw=index)
    return results, track, count


CALLS = {
    "`report`": callmark.report,
    "`leaderboard`": callmark.leaderboard,
    "`compare`": lambda results: callmark.compare("system0", "system4", results),
    "`inspect`, no pictures": lambda results: callmark.inspect("system0", results, pictures=0),
}


def forget(results):
    for name in "leaderboards", "inspection":
        shutil.rmtree(results.with_name(name), ignore_errors=True)


@pytest.mark.parametrize("feature", CALLS)
def test_the_functions(measure, stored, feature):
    results, track, count = stored
    name, size, slow = f"{feature}, {track}", f"{count:,} recordings", count > 470
    measure(name, size, lambda: CALLS[feature](results), slow=slow, setup=lambda: forget(results))


@pytest.fixture(scope="module")
def a_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    callmark.run("demo-dcase", ["template", callmark.new("mine", folder=out)], out=out)
    return out


@pytest.mark.parametrize("words", ["report", "report --check", "compare mine template", "inspect mine"])
def test_the_commands(measure, a_run, words):
    def setup():
        forget(a_run / "results") if "--check" not in words else callmark.report(a_run / "results")

    def command():
        callmark_command(*words.split(), cwd=a_run, check=True)

    measure(f"`callmark {words}`", "two systems on the demo", command, setup=setup)
