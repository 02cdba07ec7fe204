"""Each built-in system as a whole command from an empty cache, beside its PyTorch build where it has one."""

import shutil
from functools import partial
from pathlib import Path

import pytest
from support.birdnet import birdnet_weights
from support.runs import callmark_command

import callmark
from callmark.data.generators.writing import write_labels

SEED = 71
GENERATORS = {
    "detection": callmark.generate_dcase,
    "classification": callmark.generate_rfcx,
    "survey": callmark.generate_survey,
}
SYSTEMS = ["adaptive", "freqcnn", "protonet", "resnet", "template"]
PYTORCH = {name: Path(__file__).with_name("peers") / f"torch_{name}.py" for name in ("freqcnn", "protonet")}


@pytest.fixture
def time_run(measure, tmp_path, monkeypatch):
    monkeypatch.setenv("CALLMARK_CACHE", str(tmp_path / "cache"))

    def run(feature, size, *arguments, peer=""):
        measure(
            feature, size, lambda: callmark_command("run", *arguments, cwd=tmp_path, check=True), peer, True
        )
        runs = [run for one in callmark.open_results(tmp_path / "results") for run in one.systems.values()]
        assert {run.record.status for (run,) in runs} == {"complete"}

    return run


@pytest.fixture(scope="module", params=[(track, size) for track in GENERATORS for size in (0.25, 1, 10)])
def demo(request, tmp_path_factory):
    """Generated with a seed that nothing was tuned on."""
    (track, size), folder = request.param, tmp_path_factory.mktemp("generated")
    GENERATORS[track](folder, SEED, size)
    return track, size, folder


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_demo(time_run, demo, system):
    track, size, folder = demo
    time_run(f"`run -s {system}`, {track}", f"demo size {size}", folder, "--track", track, "-s", system)


@pytest.mark.parametrize("system", ["birdnet", "adaptive:birdnet"])
def test_a_demo_with_birdnet(time_run, demo, system):
    track, size, folder = demo
    options = ["--track", track, "-s", system, "--set", f"weights={birdnet_weights()}"]
    time_run(f"`run -s {system}`, {track}", f"demo size {size}", folder, *options)


def test_a_demo_from_python(measure, demo, tmp_path):
    track, size, folder = demo
    run = partial(callmark.run, folder, "adaptive", track=track, out=tmp_path)
    assert not measure(f"`run` of `adaptive`, {track}", f"demo size {size}", run, slow=True).failed


@pytest.mark.parametrize("size", [0.25, 1, 10])
def test_verdicts(time_run, tmp_path, size):
    callmark.generate_survey(tmp_path / "set", SEED, size)
    options = ["--track", "survey", "-s", "adaptive", "--draws", 1, "--reviews", 20]
    time_run("`run -s adaptive --reviews 20`", f"demo size {size}", tmp_path / "set", *options)


@pytest.mark.parametrize("system", PYTORCH)
def test_a_demo_in_pytorch(time_run, demo, system):
    track, size, folder = demo
    if size != 1 or track == "survey":
        pytest.skip("PyTorch's builds are timed at the usual size of their own tracks")
    pytest.importorskip("torch")
    time_run(
        f"`run -s {system}`, {track}", f"demo size {size}", folder, "-s", PYTORCH[system], peer="PyTorch"
    )


def test_the_default_run(time_run):
    time_run("`run`, as `make benchmark` does", "five systems, three demos")


@pytest.fixture(scope="module", params=[1.5, 15, 150])
def one_recording(request, tmp_path_factory):
    folder, seconds = tmp_path_factory.mktemp("long"), 60 * request.param
    (folder / "labels").mkdir()
    write_labels(folder / "labels" / "a.wav", [(at, at + 0.6) for at in range(3, int(seconds), 11)], [])
    callmark.generate_audio(folder / "labels", folder / "set", seed=SEED)
    yield f"{request.param} min at 44.1 kHz", folder / "set"
    shutil.rmtree(folder)


# Training would hide what the recording's length does to protonet.
@pytest.mark.parametrize("system", [name.replace("protonet", "protonet:untrained") for name in SYSTEMS])
def test_the_length_of_a_recording(time_run, one_recording, system):
    size, folder = one_recording
    time_run(f"`run -s {system}`, one recording", size, folder, "-s", system)


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize(("name", "size"), [("field", "29 tasks, 29.5 min"), ("clips", "3,712 rows")])
def test_real_recordings(time_run, real_data, name, size, system):
    time_run(f"`run {name} -s {system}`", size, real_data / name, "-s", system)


@pytest.mark.parametrize("system", PYTORCH)
def test_the_field_recordings_in_pytorch(time_run, real_data, system):
    pytest.importorskip("torch")
    feature = f"`run field -s {system}`"
    time_run(feature, "29 tasks, 29.5 min", real_data / "field", "-s", PYTORCH[system], peer="PyTorch")


def test_the_full_size_set(time_run, real_data, tmp_path):
    labels, folder = real_data / "dcase", tmp_path / "full-size"
    callmark.generate_audio(labels / "2022-validation", folder, labels / "2022-durations.csv")
    time_run("`run full-size -s adaptive`", "18 tasks, 6 hours", folder, "-s", "adaptive")
    shutil.rmtree(folder)
