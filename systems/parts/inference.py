"""Calling a trained Flax model many times, without the cost of `nnx.jit` on each call."""

from collections.abc import Hashable
from functools import cache
from typing import Any

import jax
import numpy as np
from flax import nnx
from numpy.typing import NDArray

from callmark.systems.parts.compilation import repeatable_jit, use_compilation_cache


@cache
def _forward_for(graph: Any, tree: Any, constants: tuple[Hashable, ...]) -> Any:
    return repeatable_jit(lambda leaves, inputs: nnx.merge(graph, tree.unflatten(leaves))(inputs, *constants))


class Compiled:
    """A snapshot of a Flax model, called with NumPy arrays. Models of one structure compile once.

    `constants` are passed to the model after each input.
    """

    def __init__(self, model: nnx.Module, *constants: Hashable) -> None:
        use_compilation_cache()
        graph, state = nnx.split(model)
        self._leaves, tree = jax.tree.flatten(state)
        self._forward = _forward_for(graph, tree, constants)

    def __call__(self, inputs: NDArray[np.float32], batch_size: int = 1) -> NDArray[np.float32]:
        """One output for each input. The last batch is padded to `batch_size`, to avoid a second compile."""
        outputs = []
        for first in range(0, len(inputs), batch_size):
            batch = inputs.take(range(first, first + batch_size), axis=0, mode="clip")
            outputs.append(np.asarray(self._forward(self._leaves, batch)))
        return np.concatenate(outputs)[: len(inputs)]
