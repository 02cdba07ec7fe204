"""Kernel ridge regression with a Gaussian kernel, and the averaging of alike sounds that suits it."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from callmark.systems.adaptive.survey.frontend import Steps
from callmark.systems.adaptive.survey.target import Features

Outputs = NDArray[np.float32]

_WEIGHT_OF_A_TWIN = 0.7


def gaussian_kernel(features: Features, others: Features) -> NDArray[np.float32]:
    """Shape (features, others): 1 for equal rows, falling to 0 with their distance."""
    exponents: NDArray[np.float32] = features @ others.T
    exponents -= _squared_lengths(features)[:, None] / 2
    exponents -= _squared_lengths(others) / 2
    return np.exp(exponents, out=exponents)


def _squared_lengths(features: Features) -> NDArray[np.float32]:
    return np.asarray(np.einsum("ij,ij->i", features, features))


def averaged_with_neighbours(sounds: Steps, features: Features) -> Features:
    """Each sound's features, averaged with those of the alike sounds around it.

    Repeats of a faint call then cancel each other's noise, and one note of another song, which happens to
    resemble the call, is pulled towards the rest of that song. With the spread in the last column, the
    kernel of such a mean is the geometric mean of its sounds' kernels. So this smooths the scores,
    yet doesn't depend on the model, and stored features stay valid.
    """
    apart = (sounds[:, :1] >= sounds[:, 1]) | (sounds[:, 1:] <= sounds[:, 0])
    weights = np.square(gaussian_kernel(features, features)) * apart * np.float32(_WEIGHT_OF_A_TWIN)
    np.fill_diagonal(weights, 1)
    weights /= weights.sum(axis=1, keepdims=True)
    means: Features = weights @ features
    variances = np.maximum(weights @ _squared_lengths(features) - _squared_lengths(means), 0)
    means[:, -1] = np.sqrt(variances)
    return means


class Regression:
    """About 0 for what is like the negatives or like nothing, and its label for a copy of a positive.

    Args:
        features: the training examples.
        labels: 0 for each negative, and about 1 for each positive.
        ridges: the noise variance of each label. The higher, the less the model bends to fit it.
    """

    def __init__(self, features: Features, labels: Outputs, ridges: NDArray[np.float64]) -> None:
        kernel = gaussian_kernel(features, features)
        kernel[np.diag_indices(len(kernel))] += ridges
        self._features, self._weights = features, cho_solve(cho_factor(kernel.T, overwrite_a=True), labels)

    def predict(self, features: Features) -> Outputs:
        """One output for each row."""
        return np.asarray(gaussian_kernel(features, self._features) @ self._weights, np.float32)
