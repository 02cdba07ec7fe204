"""`template` beside the organisers' script, from the checkout that CALLMARK_ORGANISERS_CODE names."""

import os
import runpy
from pathlib import Path

import pytest

from callmark import Audio, Shots
from callmark.datasets.loading import load_dataset
from callmark.demo.rendering import generate_audio
from callmark.demo.writing import write_labels
from callmark.systems.template import Template

FEATURE = "template, one recording at 44.1 kHz"
CASES = {
    "18 s, calls of 0.15 s": (18, 0.15),
    "3 min, calls of 0.15 s": (180, 0.15),
    "30 min, calls of 0.15 s": (1800, 0.15),
    "5 min, calls of 15 s": (300, 15),
}


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    folder, (seconds, call) = tmp_path_factory.mktemp("template"), CASES[request.param]
    starts = [seconds * index / 15 for index in range(15)]
    (folder / "labels").mkdir()
    calls = [(start, start + call * (0.8 + index % 5 / 10)) for index, start in enumerate(starts)]
    write_labels(folder / "labels" / "a.wav", calls, [])
    (folder / "durations.csv").write_text(f"recording,seconds\na,{seconds}\n")
    generate_audio(folder / "labels", folder / "set", folder / "durations.csv")
    return request.param, folder / "set"


def test_ours(measure, case):
    size, folder = case
    data = load_dataset(folder)
    shots = data.references[0].calls[:5]

    def run():
        audio, system = Audio.open(data.audio["a"]), Template()
        system.learn(Shots(audio, shots), seed=0)
        return system.detect(audio, shots[-1, 1])

    measure(FEATURE, size, run)


def test_the_organisers_script(measure, case):
    if not os.environ.get("CALLMARK_ORGANISERS_CODE"):
        pytest.skip("CALLMARK_ORGANISERS_CODE does not name the organisers' repository")
    size, folder = case
    (script,) = Path(os.environ["CALLMARK_ORGANISERS_CODE"], "baselines", "cross_correlation").glob("*.py")
    match = runpy.run_path(str(script))["fewshot_match_template"]

    def run():
        match(f"{folder}/Validation_Set/", output_file=str(folder / "theirs"))

    if size == next(iter(CASES)):
        run()  # librosa loads and compiles on first use, which is not the script's own time.
    measure(FEATURE, size, run, peer="the organisers' script", slow=True)
