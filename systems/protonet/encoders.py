"""The two encoders, from (strips, frames, bands) to (strips, patches, values). Importing this loads JAX."""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from callmark import Weights

STRIP_CHANNELS = (1, 16, 32, 32)
STRIP_POOLS = ((2, 2), (2, 2), (1, 2))
EMBEDDING_NORM = 3.0

_RESIDUAL_CHANNELS = (1, 64, 128, 64)
_POOLED_SHAPE = (4, 2)
_SAVED = nnx.Not(nnx.RngState)


def _max_pool(maps: jax.Array, frames: int, bands: int) -> jax.Array:
    """The gradient of XLA's own pooling is slow on a CPU."""
    strips, height, width, channels = maps.shape
    cells = maps[:, : height // frames * frames].reshape(strips, -1, frames, width // bands, bands, channels)
    return cells.max(axis=(2, 4))


class StripEncoder(nnx.Module):
    """Three blocks without padding in time, so overlapping patches share every convolution exactly.

    A patch of 26 frames ends as three columns, which are averaged and scaled to one length.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        shapes = [(3, 3, *pair) for pair in pairwise(STRIP_CHANNELS)]
        kernels = [
            rng.normal(0, (2 / np.prod(shape[:3])) ** 0.5, shape).astype(np.float32) for shape in shapes
        ]
        self.kernels = nnx.List(nnx.Param(jax.device_put(kernel)) for kernel in kernels)
        self.biases = nnx.List(nnx.Param(jax.device_put(np.zeros(shape[3], np.float32))) for shape in shapes)

    def __call__(self, strips: jax.Array, training: bool = False) -> jax.Array:
        maps = strips[..., None]
        for kernel, bias, pool in zip(self.kernels, self.biases, STRIP_POOLS, strict=True):
            maps = jax.lax.conv_general_dilated(
                maps, kernel[...], (1, 1), ((0, 0), (1, 1)), dimension_numbers=("NHWC", "HWIO", "NHWC")
            )
            maps = jax.nn.relu(_max_pool(maps, *pool) + bias[...])
        columns = maps.reshape(*maps.shape[:2], -1)
        patches = columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:]
        return (
            patches * EMBEDDING_NORM * jax.lax.rsqrt(jnp.square(patches).sum(axis=-1, keepdims=True) + 1e-6)
        )


class _NormalisedConvolution(nnx.Module):
    def __init__(self, inputs: int, outputs: int, size: int, rngs: nnx.Rngs) -> None:
        he_normal = nnx.initializers.variance_scaling(2, "fan_out", "normal")
        self.convolution = nnx.Conv(
            inputs, outputs, (size, size), use_bias=False, kernel_init=he_normal, rngs=rngs
        )
        self.norm = nnx.BatchNorm(outputs, momentum=0.9, rngs=rngs)

    def __call__(self, maps: jax.Array, training: bool) -> jax.Array:
        normalised: jax.Array = self.norm(self.convolution(maps), use_running_average=not training)
        return normalised


class _ResidualBlock(nnx.Module):
    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.path = nnx.List(
            _NormalisedConvolution(width, outputs, 3, rngs) for width in (inputs, outputs, outputs)
        )
        self.shortcut = _NormalisedConvolution(inputs, outputs, 1, rngs)
        self.dropout = nnx.Dropout(0.1, rngs=rngs)

    def __call__(self, maps: jax.Array, training: bool) -> jax.Array:
        *inner, last = self.path
        change = maps
        for layer in inner:
            change = jax.nn.leaky_relu(layer(change, training), 0.1)
        maps = jax.nn.leaky_relu(last(change, training) + self.shortcut(maps, training), 0.1)
        dropped: jax.Array = self.dropout(_max_pool(maps, 2, 2), deterministic=not training)
        return dropped


def _adaptive_mean(maps: jax.Array, axis: int, count: int) -> jax.Array:
    size = maps.shape[axis]
    parts = [
        jax.lax.slice_in_dim(maps, part * size // count, -(-(part + 1) * size // count), axis=axis)
        for part in range(count)
    ]
    return jnp.stack([part.mean(axis=axis) for part in parts], axis=axis)


class ResidualEncoder(nnx.Module):
    """The 2022 baseline's: three residual blocks, averaged to 4 x 2 x 64 values. A strip is one patch."""

    def __init__(self, rng: np.random.Generator, mean: float = 0.0, deviation: float = 1.0) -> None:
        rngs = nnx.Rngs(int(rng.integers(2**31)))
        self.mean, self.deviation = (nnx.Variable(jnp.float32(value)) for value in (mean, deviation))
        self.blocks = nnx.List(_ResidualBlock(*pair, rngs) for pair in pairwise(_RESIDUAL_CHANNELS))

    def __call__(self, strips: jax.Array, training: bool = False) -> jax.Array:
        maps = (strips[..., None] - self.mean[...]) / self.deviation[...]
        for block in self.blocks:
            maps = block(maps, training)
        for axis, count in enumerate(_POOLED_SHAPE, start=1):
            maps = _adaptive_mean(maps, axis, count)
        return maps.reshape(len(maps), 1, -1)


Encoder = StripEncoder | ResidualEncoder


def _variables(encoder: Encoder) -> dict[str, nnx.Variable[jax.Array]]:
    flat = nnx.to_flat_state(nnx.state(encoder, _SAVED))
    return {".".join(map(str, path)): variable for path, variable in flat}


def weights_of(encoder: Encoder) -> Weights:
    return {name: np.array(variable[...]) for name, variable in _variables(encoder).items()}


def encoder_with(design: str, weights: Weights) -> Encoder:
    encoder = (StripEncoder if design == "scaled" else ResidualEncoder)(np.random.default_rng(0))
    for name, variable in _variables(encoder).items():
        variable.set_value(jax.device_put(weights[name].reshape(variable.shape)))
    return encoder
