"""Searching hours of sparse audio for one call, on one core, beside the tools that people use for that."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from support.birdnet import birdnet_weights
from support.runs import callmark_command
from support.tables import write

import callmark

RATE, FILE_MINUTES, CALL_SECONDS = 48_000, 6, 0.3
BAND_HZ = 2000, 5000


def sweep(low, high):
    seconds = np.arange(round(CALL_SECONDS * RATE)) / RATE
    pitch = low + (high - low) * seconds / CALL_SECONDS / 2
    return 0.05 * np.hanning(len(seconds)) * np.sin(2 * np.pi * pitch * seconds)


@pytest.fixture(scope="module", params=[1, 10, 100])
def hours(request, tmp_path_factory):
    """Each minute holds the call once, and three other whistles. The examples are the first five calls."""
    folder, random = tmp_path_factory.mktemp("hours"), np.random.default_rng(81)
    noise = 0.003 * random.standard_normal((FILE_MINUTES + 1) * 60 * RATE, np.float32)
    for index in range(request.param):
        samples = noise[random.integers(60 * RATE) :][: FILE_MINUTES * 60 * RATE].copy()
        for second in range(5, FILE_MINUTES * 60, 15):
            sound = sweep(2500, 4500) if second % 60 == 5 else sweep(*random.uniform(500, 9000, 2))
            samples[second * RATE :][: len(sound)] += sound
        soundfile.write(folder / f"{index}.wav", samples, RATE)
    write(folder / "0.txt", "".join(f"{at}\t{at + CALL_SECONDS}\towl\n" for at in range(5, 300, 60)))
    yield f"{request.param * FILE_MINUTES / 60:g} h at 48 kHz", folder
    shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLMARK_CACHE", str(tmp_path / "cache"))


def time_peer(measure, features, hours, search, peer):
    size, folder = hours
    files = sorted(folder.glob("*.wav"))
    if len(files) > 10:
        pytest.skip("The peers are timed up to the usual size")
    measure(features, size, lambda: search(files), peer, slow=True)


@pytest.mark.parametrize("system", ["adaptive", "adaptive:birdnet", "birdnet"])
def test_the_command(measure, hours, tmp_path, system):
    size, folder = hours
    options = ["--examples", folder / "0.txt", "-s", system, "--jobs", 1]
    if "birdnet" in system:
        options += ["--set", f"weights={birdnet_weights()}"]

    def search():
        callmark_command("detect", folder, *options, cwd=tmp_path, check=True)

    measure(f"`callmark detect -s {system}`", size, search, slow=True)


def test_the_function(measure, hours, tmp_path):
    size, folder = hours

    def search():
        return callmark.detect(folder, folder / "0.txt", out=tmp_path / "found", jobs=1)

    measure("`detect`", size, search, slow=True)


def test_scikit_maads_template_matching(measure, hours):
    rois, sound, util = (pytest.importorskip(f"maad.{name}") for name in ("rois", "sound", "util"))

    def levels(path):
        samples, rate = sound.load(str(path))
        power, times, _, extent = sound.spectrogram(samples, rate, nperseg=1024, flims=BAND_HZ)
        return util.power2dB(power, 80), times, extent

    def search(files):
        first, times, _ = levels(files[0])
        shots = [first[:, (times >= at) & (times < at + CALL_SECONDS)] for at in range(5, 300, 60)]
        return [
            rois.template_matching(image, shot, times, extent, 0.5, CALL_SECONDS)[1]
            for image, times, extent in map(levels, files)
            for shot in shots
        ]

    time_peer(measure, ["`callmark detect -s adaptive`", "`detect`"], hours, search, "scikit-maad")


def test_the_makers_birdnet(measure, hours, tmp_path):
    """Their scan of 3 s windows that don't overlap. It is the least that a search by embeddings needs."""
    weights, birdnet = birdnet_weights(), pytest.importorskip("birdnet")
    # The species' names play no part in embeddings.
    labels = write(tmp_path / "labels.txt", "".join(f"species{index}_\n" for index in range(6522)))

    def search(files: list[Path]):
        model = birdnet.load_custom(
            "acoustic", "2.4", "tf", weights, labels, library="litert", check_validity=False
        )
        return model.encode(files, n_workers=1)

    features = [f"`callmark detect -s {system}`" for system in ("adaptive:birdnet", "birdnet")]
    time_peer(measure, features, hours, search, "birdnet")
