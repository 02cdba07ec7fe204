"""`resnet` beside plain PyTorch: the backbone alone, and one species trained the paper's way."""

from functools import partial

import numpy as np
import pytest
from support.chirps import counts_of, labelled_rows, task

from callmark import NotRunError
from callmark.systems.resnet import ResNet
from callmark.systems.resnet.checkpoint import checkpoint_path
from callmark.systems.resnet.embeddings import FrozenBackbone
from callmark.systems.resnet.rows import training_sets

BUILDS = ["", "PyTorch"]


@pytest.fixture(scope="module")
def checkpoint():
    try:
        return checkpoint_path("resnet50", None)
    except NotRunError as error:
        pytest.skip(str(error))


def torch_resnet():
    pytest.importorskip("torch")
    from benchmarks.peers import torch_resnet

    return torch_resnet


@pytest.mark.parametrize("peer", BUILDS)
@pytest.mark.parametrize("count", [1, 10, 100])
def test_embedding(measure, checkpoint, count, peer):
    images = np.random.default_rng(0).random((count, 224, 224), np.float32)
    backbone = torch_resnet().Backbone(checkpoint) if peer else FrozenBackbone(checkpoint, 4)

    def embed(images):
        if peer:
            return [backbone(images[first : first + 8]) for first in range(0, len(images), 8)]
        return [backbone.feature_map(image).mean(axis=(0, 1)) for image in images]

    embed(images[:8])
    measure("resnet, backbone", f"{count} windows", lambda: embed(images), peer, slow=count > 1)


@pytest.mark.parametrize(("count", "peer"), [(16, ""), (16, "PyTorch"), (80, ""), (400, "")])
def test_training_one_species_from_an_empty_cache(measure, checkpoint, monkeypatch, tmp_path, count, peer):
    """The paper's way is timed at the smallest size only: its cost is the same for every row."""
    rows, system = labelled_rows(range(count))[::2], ResNet(window=2)

    def fit(rows, epochs):
        if not peer:
            return ResNet(window=2, epochs=epochs).fit(rows, 0)
        build, examples = torch_resnet(), training_sets(rows, system, np.random.default_rng(0))["rise"]
        images = np.stack([window.image() for window in examples.windows])
        return build.train_as_the_paper_does(build.Backbone(checkpoint), images, examples.present, epochs)

    fit(rows[:2], epochs=1)
    monkeypatch.setenv("CALLMARK_CACHE", str(tmp_path))
    work = partial(fit, rows, system.epochs)
    measure("resnet, fit", f"{count} rows", work, peer and "PyTorch, the paper's way", slow=True)


@pytest.mark.parametrize("calls", [10, 65, 650])
def test_learning_and_detecting(measure, checkpoint, calls):
    shots, reference = task(calls)
    size = f"{shots.audio.duration:.0f} s"
    counts = measure(
        "resnet, learn and detect", size, lambda: counts_of(ResNet(), shots, reference), slow=True
    )
    assert counts.f > 0.9
