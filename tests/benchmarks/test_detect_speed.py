"""`detect` on a folder, and `review` and `summary` on a large project."""

import shutil
from functools import partial

import numpy as np
import pytest
import soundfile
from support.projects import record_calls, season
from support.runs import callmark_command
from support.tables import write

import callmark
from callmark.commands.detect.learners import Choices
from callmark.commands.detect.project.opening import open_project
from callmark.commands.review.app import create_app
from callmark.commands.review.session import Session, learn_again
from callmark.runner.workers import Workers

RATE = 22_050
TARGETS = 5
CANDIDATES_PER_MINUTE = 50


@pytest.fixture(scope="module", params=[1, 10, 100])
def night(request, tmp_path_factory):
    """Recordings of a minute, in which five kinds of chirp take turns, one each second."""
    folder, random = tmp_path_factory.mktemp("night"), np.random.default_rng(7)
    whole, seconds = np.divmod(np.arange(60 * RATE) / RATE, 1)
    pitch = 1000 + 1500 * (whole % TARGETS)
    chirps = 0.1 * np.sin(2 * np.pi * (pitch + 1500 * seconds) * seconds) * (seconds < 0.3)
    for index in range(request.param):
        soundfile.write(folder / f"{index}.wav", chirps + random.normal(0, 0.03, len(chirps)), RATE)
    write(folder / "0.txt", "".join(f"{at}\t{at}.3\tchirp{at % TARGETS}\n" for at in range(5, 30)))
    return f"{request.param} min", folder


@pytest.mark.parametrize(
    ("variant", "target"), [("", "chirp1"), (", repeated", "chirp1"), (", five targets", "*")]
)
def test_detect(measure, night, tmp_path, variant, target):
    size, folder = night
    examples = ["--examples", folder / "0.txt", "--target", target]
    search = partial(callmark_command, "detect", folder, *examples, cwd=tmp_path, check=True)
    if variant == ", repeated":
        search()
    measure(f"`callmark detect`{variant}", size, search, slow=variant != ", repeated")


@pytest.fixture(scope="module", params=[20, 200, 2000])
def many(request, tmp_path_factory):
    """A folder of one-minute recordings, and a command that searches it with a detector that costs little."""
    folder = tmp_path_factory.mktemp("many")
    season(folder)
    samples, rate = soundfile.read(
        record_calls(folder / "minute.wav", (["owl", "mimic"] * 30)[:CANDIDATES_PER_MINUTE] + [""] * 10)
    )
    for index in range(request.param):
        site, hours = divmod(index, 200)
        path = folder / "all" / f"site{site}" / f"202605{1 + hours // 24:02}_{hours % 24:02}0000.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples * (1 + index / 10_000), rate)
    options = ["--examples", "owl.txt", "--from", "first.wav", "-s", "pitch.py"]
    yield request.param, folder, partial(callmark_command, "detect", "all", *options, cwd=folder, check=True)
    shutil.rmtree(folder)


def test_detect_in_many_files(measure, many):
    count, _, search = many
    measure("`callmark detect`, without the detector's cost", f"{count:,} files", search, slow=True)


@pytest.fixture
def project(many):
    count, folder, search = many
    if not (folder / "detections").exists():
        search()
    with open_project(folder / "detections") as project:
        yield f"{count * CANDIDATES_PER_MINUTE:,} candidates", project


def test_next_candidate(measure, project):
    size, opened = project
    client, home = (
        create_app(Session(opened), "secret", dict, lambda: None).test_client(),
        "http://127.0.0.1:8123",
    )
    ask = partial(client.open, base_url=home, headers={"Origin": home})

    def show_and_judge():
        number = ask("/secret/targets/1/next").json["candidates"][0]["id"]
        assert ask(f"/secret/candidates/{number}/picture").status_code == 200
        verdict = {"verdict": "yes", "is_sample": False}
        assert ask(f"/secret/candidates/{number}/verdict", method="POST", json=verdict).status_code == 200

    measure("`callmark review`, a verdict and the next picture", size, show_and_judge)


def test_learn_again(measure, project):
    size, opened = project
    Session(opened).judge(2, "no", is_sample=False)
    learn = partial(learn_again, opened.folder, 1, Choices(), Workers())
    measure("`callmark review`, learning again", size, learn, slow=True)


def test_summary(measure_either, project):
    size, opened = project
    measure_either("summary", size, ["summary", opened.folder], partial(callmark.summary, opened.folder))
