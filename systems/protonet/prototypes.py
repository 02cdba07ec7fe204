"""Scoring embeddings by their squared distances to prototypes."""

import numpy as np
from numpy.typing import NDArray

from callmark.systems.parts.spectrogram import Frames

_CLUSTERING_ROUNDS = 6


def closeness(embeddings: Frames, prototypes: Frames) -> Frames:
    """Negative squared distances, (embeddings, prototypes), less a constant in each row."""
    products: Frames = 2 * embeddings @ prototypes.T - np.square(prototypes).sum(axis=1)
    return products


def probability(margins: NDArray[np.floating]) -> NDArray[np.float64]:
    """The softmax over two prototypes, from how much closer the first is."""
    probabilities: NDArray[np.float64] = np.exp(-np.logaddexp(0, -margins, dtype=np.float64))
    return probabilities


def cluster_means(embeddings: Frames, count: int, rng: np.random.Generator) -> Frames:
    """Up to `count` prototypes by k-means. Importing scikit-learn's would take longer than a detection."""
    means = embeddings[rng.permutation(len(embeddings))[:count]]
    for _ in range(_CLUSTERING_ROUNDS):
        nearest = closeness(embeddings, means).argmax(axis=1)
        means = np.stack([embeddings[nearest == cluster].mean(axis=0) for cluster in np.unique(nearest)])
    return means
