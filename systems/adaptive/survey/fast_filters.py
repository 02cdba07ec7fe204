"""The texture filters in fewer operations, since they are most of the cost of a search."""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from callmark import Audio
from callmark.systems.adaptive.textures import (
    FILTER_REACH,
    FRAMES_PER_STEP,
    MEL_BANDS,
    NOISE_DEVIATIONS,
    RHYTHM_STEPS,
    ROWS,
    TextureFilters,
)
from callmark.systems.parts.mel import Mel
from callmark.systems.parts.spectrogram import Frames

_SIDE = 2 * FILTER_REACH + 1
_WIDTH = MEL_BANDS // 2 + FILTER_REACH
_CHUNK_STEPS = 32
_RHYTHM_REACH = int(3 * RHYTHM_STEPS[-1])

_PATCHES = ((1, 1), (2, 2), (6, 1))
"""In steps and rows: the shapes over which a click, a chirp and a whistle stand out from noise."""

_AUDIBLE_DEVIATIONS = 4.5
_FADING_STEPS = 4
_NOISE_FRAMES = 4096


class FastTextureFilters(TextureFilters):
    """The same textures but for rounding, and 0 for the chunks in which nothing stands out from steady noise.

    The classifier keeps the plain sums, and so its exact scores.
    """

    def __init__(self, mel: Mel, floor_frames: float, lowest_floor: float = 0.0) -> None:
        super().__init__(mel, floor_frames, lowest_floor)
        noise = Audio.from_array(np.random.default_rng(0).standard_normal(_NOISE_FRAMES * mel.hop), mel.rate)
        patches = _patch_levels(self._levels(noise, 0, _NOISE_FRAMES))
        self._audible = (patches.mean(axis=1) + _AUDIBLE_DEVIATIONS * patches.std(axis=1))[:, None]

    def _audible_chunks(self, levels: Frames) -> NDArray[np.int64]:
        steps = np.flatnonzero((_patch_levels(levels) > self._audible).any(axis=(0, 2)))
        around = np.concatenate([steps - _FADING_STEPS, steps + _FADING_STEPS])
        return np.unique(around.clip(0, len(levels) // FRAMES_PER_STEP - 1) // _CHUNK_STEPS)

    def _compressed(self, ratios: Frames) -> Frames:
        # NumPy's `log` uses SIMD on more processors than its `log1p` does.
        return np.log(np.add(ratios, 1, out=ratios), out=ratios)

    def _fill_gabor_channels(self, levels: Frames, channels: Frames) -> None:
        # A filter is the same when turned by half a circle, so opposite cells share one product.
        half = self._filters.reshape(-1, _SIDE, _SIDE)[:, : FILTER_REACH + 1].copy()
        half[:, FILTER_REACH] /= 2
        half = half.reshape(len(half), -1)

        margin = np.float32(NOISE_DEVIATIONS) * self._noise_deviation
        upper, lower = (_as_chunk(self._noise_mean + sign * margin) for sign in (1, -1))
        # One product scales the bands by their noise, pools them into rows, and adds a step's two frames.
        to_rows = self._to_rows / np.square(self._noise_deviation).swapaxes(1, 2)
        to_rows = np.tile(np.pad(to_rows, ((0, 0), (0, FILTER_REACH), (0, 0))), (1, 2, 1))

        responses, excess = np.empty_like(upper), np.empty_like(upper)
        channels.fill(0)
        chunks = self._audible_chunks(levels).tolist()
        for index, patches in zip(chunks, _folded_patches(levels, chunks), strict=True):
            np.matmul(half, patches, out=responses)
            steps = channels[:, index * _CHUNK_STEPS : (index + 1) * _CHUNK_STEPS]
            for side, (beyond, limit) in enumerate(((np.maximum, upper), (np.minimum, lower))):
                beyond(responses, limit, out=excess)
                excess -= limit
                np.square(excess, out=excess)
                by_step = excess.reshape(len(half), _CHUNK_STEPS, -1)[:, : steps.shape[1]]
                np.matmul(by_step, to_rows, out=steps[side::2])

    def _smoothed(self, envelope: Frames) -> Iterable[Frames]:
        padded = np.pad(envelope, ((_RHYTHM_REACH,) * 2, (0, 0)), "symmetric")
        size = scipy.fft.next_fast_len(len(padded), real=True)
        spectrum, offsets = scipy.fft.rfft(padded, size, axis=0), np.fft.fftfreq(size, 1 / size)
        for width in RHYTHM_STEPS:
            window = np.exp(-0.5 * (offsets / width) ** 2) * (np.abs(offsets) <= 3 * width + 0.5)
            response = scipy.fft.rfft(window / window.sum()).real.astype(np.float32)
            yield scipy.fft.irfft(spectrum * response[:, None], size, axis=0)[_RHYTHM_REACH:][: len(envelope)]


def _patch_levels(levels: Frames) -> Frames:
    """Shape (patch shapes, steps, rows): the level around each step and row."""
    by_step = levels.reshape(-1, FRAMES_PER_STEP, MEL_BANDS).mean(axis=1)
    cells = by_step @ np.repeat(np.eye(ROWS, dtype=np.float32), MEL_BANDS // ROWS, axis=0)
    return np.array([uniform_filter(cells, shape, mode="constant") for shape in _PATCHES])


def _as_chunk(values: Frames) -> Frames:
    """A value for each filter and band, repeated for each frame of a chunk of responses."""
    return np.tile(np.pad(values[:, 0], ((0, 0), (0, FILTER_REACH))), 2 * _CHUNK_STEPS)


def _folded_patches(levels: Frames, chunks: Iterable[int]) -> Iterator[Frames]:
    """Chunks, each shaped (cells of half a filter, places): the sum of each cell and its opposite.

    The places are every second band of every second frame, with `FILTER_REACH` unused ones after each
    frame. That way each row of the result is read from consecutive memory.
    """
    padded = np.pad(levels, FILTER_REACH, "reflect")
    padded = np.pad(padded, ((0, FRAMES_PER_STEP * _CHUNK_STEPS), (0, 0)))
    places = 2 * _CHUNK_STEPS * _WIDTH
    cells = {}
    for frame, band in product((0, 1), repeat=2):
        runs = sliding_window_view(padded[frame::2, band::2].ravel(), places)
        cells[frame, band] = sliding_window_view(runs, FILTER_REACH + 1 - band, axis=0)[::_WIDTH].swapaxes(
            1, 2
        )
    sums = np.empty((FILTER_REACH + 1, _SIDE, places), np.float32)
    for chunk in chunks:
        first = 2 * _CHUNK_STEPS * chunk
        for (frame, band), by_frame in cells.items():
            patch, target = by_frame[first : first + FILTER_REACH + 1 - frame], sums[frame::2, band::2]
            np.add(patch[: len(target)], patch[::-1, ::-1][: len(target)], out=target)
        yield sums.reshape(-1, places)
