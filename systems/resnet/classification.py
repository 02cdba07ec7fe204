"""`resnet` on the classification track: one head for each species, on shared embeddings."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from callmark import Audio, LabelledRow, Row
from callmark.systems.parts.inference import Compiled
from callmark.systems.parts.spectrogram import Frames
from callmark.systems.resnet import backbone
from callmark.systems.resnet.checkpoint import checkpoint_path, read_tensors
from callmark.systems.resnet.embeddings import Embeddings, FrozenBackbone
from callmark.systems.resnet.head import Indices, TrainableStages, train_head
from callmark.systems.resnet.images import View
from callmark.systems.resnet.rows import TrainingSet, training_sets

if TYPE_CHECKING:
    from callmark.systems.resnet import ResNet

_VECTORS_IN_MEMORY = 4096
_WINDOWS_PER_BLOCK = 64


class SpeciesModels:
    def __init__(self, system: "ResNet", rows: Sequence[LabelledRow], seed: int) -> None:
        self._system, rng = system, np.random.default_rng(seed)
        self._checkpoint = checkpoint_path(system.backbone, system.checkpoint)
        self._last_frozen = backbone.LAST_STAGE - system.trainable_stages
        self._embeddings = Embeddings(FrozenBackbone(self._checkpoint, self._last_frozen), system.pooling)
        # Feature maps are too large to hold, so they are read again for each batch.
        self._load = lru_cache(0 if system.trainable_stages else _VECTORS_IN_MEMORY)(self._embeddings.load)
        self._batch_size = 1 if system.trainable_stages else 4
        sets = training_sets(rows, system, rng)
        self._embeddings.fill(window for examples in sets.values() for window in examples.windows)
        self._views = {species: examples.view for species, examples in sets.items()}
        self._heads = {species: self._trained(examples, rng) for species, examples in sets.items()}

    def _trained(self, examples: TrainingSet, rng: np.random.Generator) -> Compiled:
        system, stages = self._system, None
        if system.trainable_stages:
            tensors = read_tensors(self._checkpoint)
            layers = backbone.stages(tensors, self._last_frozen + 1, backbone.LAST_STAGE, frozen=False)
            stages = TrainableStages(layers, system.pooling)

        def load(indices: Indices) -> Frames:
            return np.stack([self._load(examples.windows[index]) for index in indices])

        return train_head(load, examples.present, system, rng, stages)

    def score(self, rows: Sequence[Row]) -> NDArray[np.float64]:
        """A species that could not be learnt scores 0."""
        windows = {
            index: self._views[row.species].around(row.audio, row.anchor)
            for index, row in enumerate(rows)
            if row.species in self._views
        }
        self._embeddings.fill(windows.values())
        scores = np.zeros(len(rows))
        for index, window in windows.items():
            head = self._heads[rows[index].species]
            scores[index] = head(self._load(window)[None], self._batch_size)[0]
        return scores

    def score_recording(self, audio: Audio, species: Sequence[str]) -> NDArray[np.float64]:
        sharing: dict[View, list[str]] = defaultdict(list)
        for name in self._views.keys() & species:
            sharing[self._views[name]].append(name)
        best = dict.fromkeys(species, 0.0)
        for view, names in sharing.items():
            windows = view.sliding(audio, self._system.slide)
            for first in range(0, len(windows), _WINDOWS_PER_BLOCK):
                block = windows[first : first + _WINDOWS_PER_BLOCK]
                if self._system.trainable_stages:
                    # The feature maps of whole recordings would fill the disk.
                    inputs = np.stack([self._embeddings.compute(window) for window in block])
                else:
                    self._embeddings.fill(block)
                    inputs = np.stack([self._embeddings.load(window) for window in block])
                for name in names:
                    best[name] = max(best[name], float(self._heads[name](inputs, self._batch_size).max()))
        return np.array([best[name] for name in species])
