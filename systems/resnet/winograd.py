"""A 3x3 convolution of stride 1 in a quarter of the multiplications: F(4x4, 3x3) of Lavin and Gray (2016)."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

_TILE, _PATCH = 4, 6
_TO_PRODUCTS = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
_OF_KERNEL = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_TO_TILE = np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])


def transformed_kernel(kernel: NDArray[Any]) -> NDArray[np.float32]:
    """From (3, 3, inputs, outputs) to (36, inputs, outputs), with a patch's places column by column."""
    both_axes = np.kron(_OF_KERNEL, _OF_KERNEL).astype(np.float32)
    return np.tensordot(both_axes, kernel.swapaxes(0, 1).reshape(9, *kernel.shape[2:]), 1)


def _mixed(parts: Sequence[jax.Array]) -> jax.Array:
    rows = [
        [weight * part for weight, part in zip(row, parts, strict=True) if weight] for row in _TO_PRODUCTS
    ]
    return jnp.stack([sum(row[1:], row[0]) for row in rows])


def convolved(maps: jax.Array, kernel: jax.Array) -> jax.Array:
    """Maps are (images, rows, columns, channels), and keep their size."""
    images, height, width, channels = maps.shape
    rows, columns = -(-height // _TILE), -(-width // _TILE)
    margins = [(1, _TILE * (tiles + 1) - size - 1) for tiles, size in ((rows, height), (columns, width))]
    cells = jnp.pad(maps, [(0, 0), *margins, (0, 0)]).reshape(images, rows + 1, _TILE, -1, _TILE, channels)
    places = [divmod(offset, _TILE) for offset in range(_PATCH)]
    down = _mixed([cells[:, tile : tile + rows, inside] for tile, inside in places])
    # XLA would fuse the two axes' sums, and so compute each of the first several times.
    down = jax.lax.optimization_barrier(down)
    across = _mixed([down[..., tile : tile + columns, inside, :] for tile, inside in places])
    # A GPU's default of reduced precision would be magnified by the transforms.
    with jax.default_matmul_precision("highest"):
        products = across.reshape(len(kernel), -1, channels) @ kernel
        tiles = jnp.matmul(np.kron(_TO_TILE, _TO_TILE).astype(np.float32), products.reshape(len(kernel), -1))
    whole = tiles.reshape(_TILE, _TILE, images, rows, columns, -1).transpose(2, 3, 1, 4, 0, 5)
    return whole.reshape(images, rows * _TILE, columns * _TILE, -1)[:, :height, :width]
