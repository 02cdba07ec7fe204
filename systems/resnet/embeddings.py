"""The frozen backbone, and the cache on disk through which folds, seeds and settings share its work."""

import inspect
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import jax
import numpy as np
from filelock import FileLock, Timeout

from callmark import Audio, cache_folder, digest_of, file_digest, whole_file
from callmark.systems.parts import augmentation, mel, spectrogram
from callmark.systems.parts.inference import Compiled
from callmark.systems.parts.spectrogram import Frames
from callmark.systems.resnet import backbone, images, winograd
from callmark.systems.resnet.checkpoint import read_tensors
from callmark.systems.resnet.images import Window


@lru_cache(maxsize=2)
def _frozen_stages(path: Path, _digest: str, last_stage: int) -> Compiled:
    return Compiled(backbone.stages(read_tensors(path), 0, last_stage, frozen=True))


@cache
def _code_digest() -> str:
    modules = augmentation, backbone, images, mel, spectrogram, winograd
    sources = [inspect.getfile(Audio), *map(inspect.getfile, modules)]
    return digest_of([file_digest(Path(source)) for source in (*sources, __file__)], jax.__version__)


class FrozenBackbone:
    """The stages up to `last_stage`. Images go through one at a time, so none affects another's result."""

    def __init__(self, checkpoint: Path, last_stage: int) -> None:
        self.checkpoint, self.last_stage, self.digest = checkpoint, last_stage, file_digest(checkpoint)

    def feature_map(self, image: Frames) -> Frames:
        """Shape (rows, columns, channels)."""
        maps: Frames = _frozen_stages(self.checkpoint, self.digest, self.last_stage)(image[None])[0]
        return maps


class Embeddings:
    """A window's pooled feature map or, if stages are still to follow, the map itself."""

    def __init__(self, frozen: FrozenBackbone, pooling: backbone.Pooling) -> None:
        self._frozen = frozen
        self._pooling = pooling if frozen.last_stage == backbone.LAST_STAGE else None
        key = digest_of(
            frozen.digest, frozen.last_stage, self._pooling, _code_digest(), jax.default_backend()
        )
        self._folder = cache_folder("resnet", key[:16])

    def compute(self, window: Window) -> Frames:
        maps = self._frozen.feature_map(window.image())
        return maps if self._pooling is None else backbone.pooled(maps, self._pooling)

    def fill(self, windows: Iterable[Window]) -> None:
        """Store those that are missing. What another worker is busy with is left for last."""
        missing = list({window.key: window for window in windows}.values())
        for timeout in (0, -1):
            missing = [window for window in missing if not self._path(window).exists()]
            for window in missing:
                path = self._path(window)
                with suppress(Timeout), FileLock(path.parent / ".lock", timeout, poll_interval=0.005):
                    if not path.exists():
                        with whole_file(path) as draft:
                            np.save(draft, self.compute(window))

    def load(self, window: Window) -> Frames:
        if not self._path(window).exists():
            self.fill([window])
        embedding: Frames = np.load(self._path(window))
        return embedding

    def _path(self, window: Window) -> Path:
        return self._folder / window.key[:2] / f"{window.key[2:32]}.npy"
