"""Training the network and running it on strips. Importing it loads JAX."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice, repeat
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from numpy.typing import NDArray

from callmark.systems.freqcnn.geometry import Geometry
from callmark.systems.freqcnn.network import Network
from callmark.systems.freqcnn.sampling import BATCH_WINDOWS, IGNORED, STRIP_STRIDE, Strip
from callmark.systems.parts.spectrogram import Frames
from callmark.systems.parts.training import Trainer


def _loss(network: Network, batch: Any) -> jax.Array:
    frames, labels, dropout = batch
    features = network.features(frames, STRIP_STRIDE) * dropout
    losses = optax.sigmoid_binary_cross_entropy(network.head(features), labels.astype(jnp.float32))
    return jnp.where(labels != IGNORED, losses, 0).mean()


@cache
def _forward_for(graph: Any, tree: Any, stride: int) -> Any:
    return jax.jit(lambda leaves, frames: nnx.merge(graph, tree.unflatten(leaves))(frames[None], stride))


class Model:
    """One network with its optimiser."""

    def __init__(self, geometry: Geometry, activation: str, dropout: float, rng: np.random.Generator) -> None:
        self.network = Network(geometry, activation, rng)
        self._dropout, self._rng, self._features = dropout, rng, geometry.features
        self._trainer = Trainer(self.network, _loss, "nadam")
        self._forwards: dict[int, Any] = {}

    def _batches(self, strips: Iterator[Strip]) -> Iterator[Any]:
        for first in strips:
            size = BATCH_WINDOWS // len(first.labels)
            group = list(islice(chain([first], strips, repeat(first)), size))
            frames, labels = (np.stack(column) for column in zip(*group, strict=True))
            # Raw bytes from NumPy cost a fraction of JAX's generator, to compile and to run.
            dice = self._rng.bit_generator.random_raw(labels.size * self._features // 8).view(np.uint8)
            kept = dice.reshape(*labels.shape, -1) >= round(256 * self._dropout)
            yield frames, labels, kept * np.float32(1 / (1 - self._dropout))

    def epoch(self, strips: Iterable[Strip], learning_rate: float) -> float:
        """Train on each strip once, and return the mean binary cross-entropy."""
        self._forwards.clear()
        return self._trainer.epoch(self._batches(iter(strips)), learning_rate)

    def logits(self, strip: Frames, stride: int) -> NDArray[np.float32]:
        """One logit for a window every `stride` frames. Each length of strip is a compile."""
        if stride not in self._forwards:
            graph, state = nnx.split(self.network)
            leaves, tree = jax.tree.flatten(state)
            self._forwards[stride] = _forward_for(graph, tree, stride), leaves
        forward, leaves = self._forwards[stride]
        logits: NDArray[np.float32] = np.asarray(forward(leaves, strip))[0]
        return logits
