"""A distance, learnt without labels, that plays down the ways in which one and the same sound varies."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular

from callmark.systems.adaptive.survey.target import Features, Proposals

_MOST_PAIRS = 2000
_VARIANCE_OF_PAIRS = 100.0
"""In all directions together. Each direction also gets a variance of 1, which regularises the estimate."""

_WEIGHT_OF_DISTORTIONS = 2.0
_TEXTURE = np.s_[:, :-2]


class Metric:
    """Within-class covariance normalisation of the features' texture columns.

    Overlapping proposals are two cuts of one sound, so their differences say little about who made it.

    Args:
        blocks: proposals of the folder, and synthetic ones.
        distortions: rows of the changes that other conditions would make to the examples' features.
        trust: from 0, which leaves the distance as it is, to 1.
        rng: draws the pairs, if there are too many.
    """

    def __init__(
        self, blocks: Sequence[Proposals], distortions: Features, trust: float, rng: np.random.Generator
    ) -> None:
        textures = np.vstack([features[_TEXTURE] for _, features in blocks])
        overlaps_next = [sounds[:, 1] > np.append(sounds[:, 0], np.inf)[1:] for sounds, _ in blocks]
        rows = rng.permutation(np.flatnonzero(np.concatenate(overlaps_next)))[:_MOST_PAIRS]
        differences = textures[rows] - textures[rows + 1]
        differences *= np.sqrt(_VARIANCE_OF_PAIRS / (np.square(differences).sum() + 1e-9))
        changes = np.vstack([differences, _WEIGHT_OF_DISTORTIONS * distortions[_TEXTURE]])
        identity = np.eye(changes.shape[1], dtype=np.float32)
        whitening = solve_triangular(cholesky(identity + trust * changes.T @ changes), identity)
        # Sounds stay as far apart on average as they were, so the kernel's width still suits them.
        some = textures[rng.permutation(len(textures))[:_MOST_PAIRS]]
        before, after = (values.var(axis=0).sum() + 1e-9 for values in (some, some @ whitening))
        self._whitening: NDArray[np.float32] = whitening * np.sqrt(before / after)

    def __call__(self, features: Features) -> Features:
        """The features in the space where Euclidean distance is this one."""
        whitened = features.copy()
        whitened[_TEXTURE] = features[_TEXTURE] @ self._whitening
        return whitened
