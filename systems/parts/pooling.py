"""Max pooling and ReLU in one step, for networks that train on a CPU. Importing it loads JAX."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


@jax.custom_vjp
def pooled_relu(cells: jax.Array) -> jax.Array:
    """ReLU of the maximum over axes 2 and 4. XLA's own pooling has a very slow gradient on a CPU."""
    best = cells[:, :, 0, :, 0]
    for frame, row in np.ndindex(cells.shape[2], cells.shape[4]):
        best = jnp.maximum(best, cells[:, :, frame, :, row])
    return jnp.maximum(best, 0)


def _pooled_relu_forward(cells: jax.Array) -> tuple[jax.Array, Any]:
    best = pooled_relu(cells)
    return best, (cells, best)


def _pooled_relu_backward(kept: Any, gradient: jax.Array) -> tuple[jax.Array]:
    # Cells that tie, as in digital silence, all get the gradient. That saves storing the winner's index.
    cells, best = kept
    return (jnp.where(cells == best[:, :, None, :, None], gradient[:, :, None, :, None], 0),)


pooled_relu.defvjp(_pooled_relu_forward, _pooled_relu_backward)
