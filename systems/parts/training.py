"""The one training loop of the Flax systems. Importing it loads JAX."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, Generic, TypeVar

import jax
import numpy as np
import optax
from flax import nnx

from callmark import cache_folder

jax.config.update("jax_compilation_cache_dir", str(cache_folder("jax")))  # type: ignore[no-untyped-call]
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)  # type: ignore[no-untyped-call]

Model = TypeVar("Model", bound=nnx.Module)
Loss = Callable[[Any, Any], jax.Array]
"""A module-level function of (model, batch). Its identity keys the compiled step."""


@cache
def _optimiser(name: str) -> optax.GradientTransformation:
    # The learning rate is applied in the step, so that no schedule causes another compile.
    return optax.scale_by_adam(nesterov={"adam": False, "nadam": True}[name])


@partial(jax.jit, static_argnums=(0, 1, 2), donate_argnums=3)
def _step(structure: Any, loss: Loss, optimiser: str, leaves: Any, batch: Any, rate: float) -> Any:
    graph, tree = structure
    parameters, rest, moments = jax.tree.unflatten(tree, leaves)

    def loss_and_rest(parameters: Any) -> tuple[jax.Array, Any]:
        model = nnx.merge(graph, parameters, rest, copy=True)
        return loss(model, batch), nnx.split(model, nnx.Param, ...)[2]

    (value, rest), gradients = jax.value_and_grad(loss_and_rest, has_aux=True)(parameters)
    updates, moments = _optimiser(optimiser).update(gradients, moments)
    parameters = jax.tree.map(lambda old, update: old - rate * update, parameters, updates)
    return jax.tree.leaves((parameters, rest, moments)), value


class Trainer(Generic[Model]):
    """Trains a model's `nnx.Param`s in place. Models of one structure and batch shape share a compile."""

    def __init__(self, model: Model, loss: Loss, optimiser: str = "adam") -> None:
        self.model, self._loss, self._optimiser = model, loss, optimiser
        graph, parameters, rest = nnx.split(model, nnx.Param, ...)
        self._leaves, tree = jax.tree.flatten((parameters, rest, _optimiser(optimiser).init(parameters)))
        self._structure = graph, tree

    def epoch(self, batches: Iterable[Any], learning_rate: float) -> float:
        """Take one step for each batch, and return the mean loss."""
        losses: list[jax.Array] = []
        for batch in batches:
            self._leaves, loss = _step(
                self._structure, self._loss, self._optimiser, self._leaves, batch, learning_rate
            )
            losses.append(loss)
        parameters, rest, _ = jax.tree.unflatten(self._structure[1], self._leaves)
        nnx.update(self.model, parameters, rest)
        return float(np.mean(jax.device_get(losses)))
