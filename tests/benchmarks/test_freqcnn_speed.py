"""`freqcnn` beside the same recipe in plain PyTorch: training alone, and prediction alone."""

from importlib import import_module

import numpy as np
import pytest

from callmark.systems.freqcnn import FreqCNN
from callmark.systems.freqcnn.geometry import Geometry
from callmark.systems.freqcnn.sampling import BATCH_WINDOWS, STRIP_STRIDE, Strip

BINS = 129


@pytest.fixture
def system(build):
    return import_module("benchmarks.peers.torch_freqcnn").TorchFreqCNN if build else FreqCNN


@pytest.mark.parametrize("batches", [3, 30, 300])
def test_an_epoch_of_46_frame_windows(measure, system, build, batches):
    rng = np.random.default_rng(0)
    model = system().new_model(Geometry(BINS, 46), rng)
    frames = rng.standard_normal((batches, 46 + STRIP_STRIDE * (BATCH_WINDOWS - 1), BINS), np.float32)
    strips = [Strip(strip, rng.integers(2, size=BATCH_WINDOWS, dtype=np.int8)) for strip in frames]
    model.epoch(strips[:2], 0.001)
    size = f"{batches * BATCH_WINDOWS:,} windows"
    measure("`freqcnn`, train an epoch", size, lambda: model.epoch(strips, 0.001), build, slow=batches > 3)


@pytest.mark.parametrize("strips", [1, 10, 100])
def test_predicting_50_frame_windows_at_stride_1(measure, system, build, strips):
    rng, windows = np.random.default_rng(0), 192
    model = system().new_model(Geometry(BINS, 50), rng)
    frames = rng.standard_normal((strips, windows + 49, BINS), np.float32)
    model.logits(frames[0], 1)

    def work():
        return [model.logits(strip, 1) for strip in frames]

    measure("`freqcnn`, predict", f"{strips * windows:,} windows", work, build, slow=strips > 10)
