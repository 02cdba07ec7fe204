"""`protonet` beside the same recipe in plain PyTorch: training, and detection with the weights."""

import pytest
from support.chirps import counts_of, task, training_set

from callmark.systems.protonet import ProtoNet


@pytest.fixture(params=["", "PyTorch"])
def build(request):
    """The system's class, and the peer's name."""
    if not request.param:
        return ProtoNet, ""
    pytest.importorskip("torch")
    from benchmarks.peers.torch_protonet import TorchProtoNet

    return TorchProtoNet, request.param


@pytest.mark.parametrize("episodes", [4, 40, 400])
def test_training(measure, build, episodes):
    system, peer = build
    recordings = training_set()
    system(epochs=1, episodes=2).train(recordings, 0)
    detector = system(epochs=1, episodes=episodes)
    measure("protonet, train", f"{episodes} episodes", lambda: detector.train(recordings, 0), peer, slow=True)


@pytest.mark.parametrize("calls", [65, 650, 3900])
def test_learning_and_detecting(measure, build, calls):
    system, peer = build
    detector, (shots, reference) = system(epochs=1, episodes=10), task(calls)
    detector.weights = detector.train(training_set(), 0)
    counts_of(detector, *task(6))
    size = f"{shots.audio.duration / 60:.0f} min"
    counts = measure(
        "protonet, learn and detect", size, lambda: counts_of(detector, shots, reference), peer, slow=True
    )
    assert counts.f > 0.9
