"""Smooths outputs over the folder's nearest-neighbour graph, since alike sounds tend to be of one species."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from callmark.systems.adaptive.survey.proposals import best_apart
from callmark.systems.adaptive.survey.regression import Outputs, gaussian_kernel
from callmark.systems.adaptive.survey.target import Features, Proposals

_MOST_NODES, _MOST_NODES_PER_BLOCK = 400, 5
_NEIGHBOURS = 6
_ROUNDS = 5
_SHARE_OF_A_FALL = 0.5


class NeighbourGraph:
    """The best sounds of the folder's sample, each linked to the most alike ones of other blocks.

    A call that is unlike the examples gains from the calls between them and it. A chance look-alike loses,
    since the other sounds of its kind score lower.

    Args:
        blocks: the sample's proposals.
        outputs: the regression's outputs for each block's proposals.
        trust: from 0, which leaves the outputs as they are, to 1.
    """

    def __init__(self, blocks: Sequence[Proposals], outputs: Sequence[Outputs], trust: float) -> None:
        self._trust = trust
        nodes = [
            (values[row], block, features[row])
            for block, ((sounds, features), values) in enumerate(zip(blocks, outputs, strict=True))
            for row in best_apart(sounds, values)[:_MOST_NODES_PER_BLOCK]
        ]
        nodes = sorted(nodes, key=lambda node: -node[0])[:_MOST_NODES]
        own = np.array([value for value, _, _ in nodes], np.float32)
        places = np.array([block for _, block, _ in nodes])
        self._nodes = np.vstack([blocks[0][1][:0], *(features for _, _, features in nodes)])
        links = trust * _links(gaussian_kernel(self._nodes, self._nodes) * (places[:, None] != places))
        self._outputs = own
        for _ in range(_ROUNDS):
            self._outputs = self._mean(own, links)

    def smoothed(self, features: Features, outputs: Outputs) -> Outputs:
        """The sounds' outputs, moved towards those of their nearest nodes."""
        means = self._mean(outputs, self._trust * _links(gaussian_kernel(features, self._nodes)))
        # A rare call may have no node of its kind, so neighbours have less say against a sound than for it.
        return np.maximum(means, outputs + _SHARE_OF_A_FALL * (means - outputs))

    def _mean(self, own: Outputs, links: NDArray[np.float32]) -> Outputs:
        return np.asarray((own + links @ self._outputs) / (1 + links.sum(axis=1)))


def _links(kernel: NDArray[np.float32]) -> NDArray[np.float32]:
    """The weights of each row's nearest columns, and 0 for the others."""
    weakest = np.sort(kernel, axis=1)[:, -_NEIGHBOURS:][:, :1]
    # The nearest of a few nodes need not be alike, so a small graph has less say.
    return np.asarray(np.square(kernel) * (kernel >= weakest) * (kernel.shape[1] / _MOST_NODES))
