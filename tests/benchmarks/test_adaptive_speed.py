"""`adaptive` beside the best reference system, Hertkorn's CNN in plain PyTorch."""

import numpy as np
import pytest

from callmark import Audio, Shots
from callmark.systems.adaptive import Adaptive

RATE = 44_100


@pytest.mark.parametrize("minutes", [0.2, 2, 20])
@pytest.mark.parametrize("peer", ["", "PyTorch `freqcnn`"])
def test_learning_and_detecting(measure, peer, minutes):
    system = Adaptive
    if peer:
        pytest.importorskip("torch")
        from benchmarks.peers.torch_freqcnn import TorchFreqCNN as system

    seconds = np.arange(RATE) / RATE - 0.5
    chirp = 0.1 * np.sin(2 * np.pi * (2000 + 3000 * seconds) * seconds) * ((seconds > 0) & (seconds < 0.3))
    noise = 0.03 * np.random.default_rng(0).standard_normal((round(60 * minutes), RATE), np.float32)
    audio = Audio.from_array((noise + chirp.astype(np.float32)).ravel(), RATE)
    shots = Shots(audio, np.arange(5)[:, None] + [0.5, 0.8])

    def work():
        detector = system()
        detector.learn(shots, 0)
        return detector.detect(audio, 4.8)

    events = measure(
        "`adaptive`, learn and detect", f"{minutes} min at 44.1 kHz", work, peer, slow=bool(peer)
    )
    assert len(events.predicted) == round(60 * minutes) - 5
