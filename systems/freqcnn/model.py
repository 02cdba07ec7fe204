"""Training the network and running it on strips. Importing it loads JAX."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray

from callmark.systems.freqcnn.geometry import Geometry
from callmark.systems.freqcnn.network import Network
from callmark.systems.freqcnn.sampling import BATCH_WINDOWS, STRIP_STRIDE, Strip
from callmark.systems.parts.inference import Compiled
from callmark.systems.parts.shot_labels import UNLABELLED
from callmark.systems.parts.spectrogram import Frames
from callmark.systems.parts.training import Trainer


def _loss(network: Network, batch: Any) -> jax.Array:
    frames, labels, dropout = batch
    features = network.features(frames, STRIP_STRIDE) * dropout
    losses = optax.sigmoid_binary_cross_entropy(network.head(features), labels.astype(jnp.float32))
    return jnp.where(labels != UNLABELLED, losses, 0).mean()


class Model:
    """One network with its optimiser."""

    def __init__(self, geometry: Geometry, activation: str, dropout: float, rng: np.random.Generator) -> None:
        self.network = Network(geometry, activation, rng)
        self._dropout, self._rng, self._features = dropout, rng, geometry.features
        self._trainer = Trainer(self.network, _loss, "nadam")
        self._forwards: dict[int, Compiled] = {}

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
            self._forwards[stride] = Compiled(self.network, stride)
        logits: NDArray[np.float32] = self._forwards[stride](strip[None])[0]
        return logits
