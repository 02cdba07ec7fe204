"""`protonet` beside the same recipe in plain PyTorch: training, and detection with the weights."""

from importlib import import_module

import pytest
from support.chirps import counts_of, task, training_set

from callmark.systems.protonet import ProtoNet


@pytest.fixture
def system(build):
    return import_module("benchmarks.peers.torch_protonet").TorchProtoNet if build else ProtoNet


@pytest.mark.parametrize("episodes", [4, 40, 400])
def test_training(measure, system, build, episodes):
    recordings = training_set()
    system(epochs=1, episodes=2).train(recordings, 0)
    detector = system(epochs=1, episodes=episodes)
    measure(
        "`protonet`, train", f"{episodes} episodes", lambda: detector.train(recordings, 0), build, slow=True
    )


@pytest.mark.parametrize("calls", [39, 390, 3900])
def test_learning_and_detecting(measure, system, build, calls):
    detector, (shots, reference) = system(epochs=1, episodes=10), task(calls)
    detector.weights = detector.train(training_set(), 0)
    counts_of(detector, *task(6))
    size = f"{shots.audio.duration / 60:.1f} min"
    counts = measure(
        "`protonet`, learn and detect", size, lambda: counts_of(detector, shots, reference), build, slow=True
    )
    assert counts.f > 0.9
