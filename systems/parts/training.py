"""The one training loop of the Flax systems. Importing it loads JAX."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, Generic, TypeVar

import jax
import numpy as np
import optax
from flax import nnx

from callmark.systems.parts.compilation import repeatable_jit, use_compilation_cache

Model = TypeVar("Model", bound=nnx.Module)
Loss = Callable[[Any, Any], jax.Array]
"""A module-level function of (model, batch). Its identity keys the compiled step."""

_STEPS_IN_FLIGHT = 4


@cache
def _optimiser(name: str) -> optax.GradientTransformation:
    # The learning rate is applied in the step, so that no schedule causes another compile.
    return optax.scale_by_adam(nesterov={"adam": False, "nadam": True}[name])


def _split(model: nnx.Module) -> Any:
    """The structure, the parameters, and the rest of the state."""
    return nnx.split(model, nnx.Param, ...)


@cache
def _step_for(graph: Any, tree: Any, loss: Loss, optimiser: str) -> Any:
    # A step takes a flat list and no static argument, since walking a model costs more than a small step.
    @partial(repeatable_jit, donate_argnums=0)
    def step(leaves: list[jax.Array], batch: Any, rate: float) -> Any:
        parameters, rest, moments = jax.tree.unflatten(tree, leaves)

        def loss_and_rest(parameters: Any) -> tuple[jax.Array, Any]:
            model = nnx.merge(graph, parameters, rest, copy=True)
            return loss(model, batch), _split(model)[2]

        (value, rest), gradients = jax.value_and_grad(loss_and_rest, has_aux=True)(parameters)
        updates, moments = _optimiser(optimiser).update(gradients, moments)
        parameters = jax.tree.map(lambda old, update: old - rate * update, parameters, updates)
        return jax.tree.leaves((parameters, rest, moments)), value

    return step


class Trainer(Generic[Model]):
    """Trains a model's `nnx.Param`s in place to lower `loss`, with the optimiser "adam" or "nadam".

    Models of one structure and batch shape compile once.
    """

    def __init__(self, model: Model, loss: Loss, optimiser: str = "adam") -> None:
        use_compilation_cache()
        self.model = model
        graph, parameters, rest = _split(model)
        # Adam starts from zeros, which JAX would compile a program for, once per shape.
        shapes = jax.eval_shape(_optimiser(optimiser).init, parameters)
        moments = jax.tree.map(lambda like: jax.device_put(np.zeros(like.shape, like.dtype)), shapes)
        self._leaves, self._tree = jax.tree.flatten((parameters, rest, moments))
        self._step = _step_for(graph, self._tree, loss, optimiser)

    def epoch(self, batches: Iterable[Any], learning_rate: float) -> float:
        """Take one step for each batch, and return the mean loss."""
        losses: list[jax.Array] = []
        for batch in batches:
            self._leaves, loss = self._step(self._leaves, batch, learning_rate)
            losses.append(loss)
            if len(losses) > _STEPS_IN_FLIGHT:
                # Steps run in the background, and each one that waits holds its batch in memory.
                losses[-1 - _STEPS_IN_FLIGHT].block_until_ready()
        parameters, rest, _ = jax.tree.unflatten(self._tree, self._leaves)
        nnx.update(self.model, parameters, rest)
        return float(np.mean(jax.device_get(losses)))
