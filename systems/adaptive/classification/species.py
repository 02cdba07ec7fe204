"""One species' model: kernel ridge regression on textures, seen through its band and its call length."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from callmark import LabelledRow
from callmark.systems.adaptive.classification.texture import (
    ROWS,
    SCALES_SECONDS,
    STROKES,
    FrontEnd,
    Texture,
    soft_pooling,
)

Vectors = NDArray[np.float32]
"""Shape (scales, moments, features), each of unit length."""

_MOST_POOLS = 12
_CONTEXT_SECONDS = (0.6, 6.0)
_COMPRESSION = 0.3
_SHARPNESS_OF_STROKES_AND_RHYTHMS = (1.5, 0.4)


class View:
    """The part of a texture that matters for one species."""

    def __init__(self, front_end: FrontEnd, boxes: Sequence[LabelledRow]) -> None:
        low = min(front_end.row_at(min(box.f_min for box in boxes)), ROWS - 1)
        high = max(front_end.row_at(max(box.f_max for box in boxes)), low + 1)
        self._pooling = soft_pooling(ROWS, low, high, min(math.ceil(high - low), _MOST_POOLS))
        seconds = max(float(np.median([box.t_max - box.t_min for box in boxes])), 1e-3)
        own_scale = int(np.abs(np.log(np.array(SCALES_SECONDS) / (seconds / 4))).argmin())
        self._scales = [own_scale, *map(SCALES_SECONDS.index, _CONTEXT_SECONDS)]

    def __call__(self, textures: Texture) -> list[Vectors]:
        """The strokes and the rhythms, without their loudness."""
        compressed = (self._pooling @ textures[:, self._scales]).swapaxes(0, 1) ** np.float32(_COMPRESSION)
        parts = []
        for channels in np.split(compressed, [STROKES], axis=-1):
            # Taking off half of what the channels share stresses a sound's shape over its mere presence.
            vectors = (channels - channels.mean(axis=-1, keepdims=True) / 2).reshape(*channels.shape[:2], -1)
            parts.append(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-9)))
        return parts


class SpeciesModel:
    """`doubts` is each example's noise variance: the higher, the less the model bends to fit it."""

    def __init__(
        self, view: View, textures: Texture, present: NDArray[np.bool_], doubts: NDArray[np.float64]
    ) -> None:
        self._view, self._examples = view, view(textures)
        self._sharpness = []
        for vectors, sharpness in zip(self._examples, _SHARPNESS_OF_STROKES_AND_RHYTHMS, strict=True):
            mean_distance = 1 - np.square(vectors.mean(axis=1)).sum(axis=1)
            self._sharpness.append(sharpness / np.maximum(mean_distance, 0.01))
        kernel = self._kernel(self._examples)
        kernel[np.diag_indices(len(kernel))] += doubts
        self._weights = cho_solve(cho_factor(kernel.T, overwrite_a=True), present.astype(np.float32))

    def evidence(self, textures: Texture) -> NDArray[np.float32]:
        """About 0 for what is unlike the species, and up to about 1 for a copy of a training call."""
        evidence: NDArray[np.float32] = self._kernel(self._view(textures)) @ self._weights
        return evidence

    def _kernel(self, parts: list[Vectors]) -> NDArray[np.float32]:
        scales, count = parts[0].shape[:2]
        kernel = np.zeros((count, self._examples[0].shape[1]), np.float32)
        for scale in range(scales):
            exponent = np.zeros_like(kernel)
            for vectors, examples, sharpness in zip(parts, self._examples, self._sharpness, strict=True):
                exponent += sharpness[scale] * (vectors[scale] @ examples[scale].T - 1)
            kernel += np.exp(exponent, out=exponent)
        return kernel / np.float32(scales)
