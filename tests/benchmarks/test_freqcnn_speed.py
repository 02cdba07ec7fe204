"""`freqcnn` beside the same recipe in plain PyTorch: the whole job, training alone and prediction alone."""

import numpy as np
import pytest

from callmark import Audio, Shots
from callmark.systems.freqcnn import FreqCNN
from callmark.systems.freqcnn.geometry import Geometry
from callmark.systems.freqcnn.sampling import BATCH_WINDOWS, STRIP_STRIDE, Strip

RATE, BINS = 22_050, 129


@pytest.fixture(params=["", "PyTorch"])
def build(request):
    """The system's class, and the peer's name."""
    if not request.param:
        return FreqCNN, ""
    pytest.importorskip("torch")
    from benchmarks.peers.torch_freqcnn import TorchFreqCNN

    return TorchFreqCNN, request.param


@pytest.mark.parametrize("minutes", [0.1, 1, 10])
def test_learning_and_detecting(measure, build, minutes):
    system, peer = build
    seconds = np.arange(round(minutes * 60 * RATE)) / RATE % 1 - 0.5
    chirps = 0.1 * np.sin(2 * np.pi * (2000 + 3000 * seconds) * seconds) * ((seconds > 0) & (seconds < 0.3))
    audio = Audio.from_array(chirps + np.random.default_rng(0).normal(0, 0.03, len(chirps)), RATE)
    shots = Shots(audio, np.arange(5)[:, None] + [0.5, 0.8])

    def work():
        detector = system(most_rounds=1)
        detector.learn(shots, 0)
        return detector.detect(audio, 4.8)

    events = measure("freqcnn, learn and detect", f"{minutes} min", work, peer, slow=True)
    assert len(events.predicted) == round(60 * minutes) - 5


@pytest.mark.parametrize("batches", [3, 30, 300])
def test_an_epoch_of_46_frame_windows(measure, build, batches):
    system, peer = build
    rng = np.random.default_rng(0)
    model = system().new_model(Geometry(BINS, 46), rng)
    frames = rng.standard_normal((batches, 46 + STRIP_STRIDE * (BATCH_WINDOWS - 1), BINS), np.float32)
    strips = [Strip(strip, rng.integers(2, size=BATCH_WINDOWS, dtype=np.int8)) for strip in frames]
    model.epoch(strips[:2], 0.001)
    size = f"{batches * BATCH_WINDOWS:,} windows"
    measure("freqcnn, train an epoch", size, lambda: model.epoch(strips, 0.001), peer, slow=batches > 3)


@pytest.mark.parametrize("strips", [1, 10, 100])
def test_predicting_50_frame_windows_at_stride_1(measure, build, strips):
    system, peer = build
    rng, windows = np.random.default_rng(0), 192
    model = system().new_model(Geometry(BINS, 50), rng)
    frames = rng.standard_normal((strips, windows + 49, BINS), np.float32)
    model.logits(frames[0], 1)

    def work():
        return [model.logits(strip, 1) for strip in frames]

    measure("freqcnn, predict", f"{strips * windows:,} windows", work, peer, slow=strips > 10)
