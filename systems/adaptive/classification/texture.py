"""What a recording sounds like around a moment: its strokes and rhythms, by frequency and time scale."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from callmark import Audio
from callmark.systems.parts.mel import Mel, mel_frequencies
from callmark.systems.parts.spectrogram import Frames, Stft

Texture = NDArray[np.float32]
"""Shape (..., scales, rows, channels). The first `STROKES` channels are strokes, and the rest rhythms."""

SCALES_SECONDS = (0.05, 0.15, 0.3, 0.6, 1.2, 6.0)
"""The deviations of the Gaussian windows that a texture is averaged over."""

ROWS = 32

_MEL_BANDS = 128
_FFT_SECONDS = (0.0058, 0.0116)
_SHORTEST_FLOOR_SECONDS = 1.0
_SLOPES = 8
_STROKE_WIDTHS = (1.0, 2.0)
_FILTER_REACH = 6
_NOISE_DEVIATIONS = 2.0
_RHYTHM_STEPS = 0.5 * 2.0 ** np.arange(7)
_FRAMES_PER_STEP = 4
_FRAMES_PER_FLOOR_BLOCK = 16
_STEPS_PER_CHUNK = 3000
_WINDOW_DEVIATIONS = 2.5

STROKES = 2 * (_SLOPES * len(_STROKE_WIDTHS) + 1)
_CHANNELS = STROKES + len(_RHYTHM_STEPS)


def _stroke_filters() -> Frames:
    """Gabor filters for lines of each slope and width, and a blob for plain loudness. One in each row."""
    time, band = np.mgrid[-_FILTER_REACH : _FILTER_REACH + 1, -_FILTER_REACH : _FILTER_REACH + 1]
    filters = [np.exp(-(time**2 + band**2) / 8)]
    for width in _STROKE_WIDTHS:
        for angle in np.arange(_SLOPES) * np.pi / _SLOPES:
            along = time * np.cos(angle) + band * np.sin(angle)
            across = (band * np.cos(angle) - time * np.sin(angle)) / width
            envelope = np.exp(-0.5 * ((along / 3) ** 2 + (across / 1.5) ** 2))
            wave = np.cos(1.1 * across)
            filters.append(envelope * (wave - np.average(wave, weights=envelope)))
    return np.array(filters, np.float32).reshape(len(filters), -1)


def soft_pooling(count: int, low: float, high: float, pools: int) -> Frames:
    """Shape (pools, count): overlapping means, spread evenly from position `low` to `high`."""
    spacing = (high - low) / pools
    distances = (np.arange(count) + 0.5 - (low + (np.arange(pools)[:, None] + 0.5) * spacing)) / spacing
    weights = np.exp(-0.5 * (distances / 0.6) ** 2)
    weights[weights < 1e-3] = 0
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _mean_around(chunk: Callable[[int], Frames], steps: int, middle: float, width: float) -> Frames:
    """A Gaussian mean over the steps, which come in chunks."""
    reach = max(_WINDOW_DEVIATIONS * width, 1)
    first, last = max(math.ceil(middle - reach), 0), min(math.floor(middle + reach) + 1, steps)
    weights = np.exp(-0.5 * ((np.arange(first, last) - middle) / max(width, 0.5)) ** 2).astype(np.float32)
    total = np.zeros(ROWS * _CHANNELS, np.float32)
    for start in range(first - first % _STEPS_PER_CHUNK, last, _STEPS_PER_CHUNK):
        part = chunk(start)[max(first - start, 0) : last - start]
        total += weights[max(start - first, 0) :][: len(part)] @ part
    mean: Frames = total.reshape(ROWS, _CHANNELS) / weights.sum()
    return mean


class FrontEnd:
    """Short calls get a short FFT, and long ones a noise floor that is slow enough not to erase them."""

    def __init__(self, rate: int, call_seconds: float) -> None:
        fft_seconds = np.clip(call_seconds / 50, *_FFT_SECONDS)
        floor_seconds = max(call_seconds, _SHORTEST_FLOOR_SECONDS)
        n_fft = int(np.clip(2 ** round(math.log2(rate * fft_seconds)), 256, 1024))
        self._mel = Mel(rate, Stft(n_fft, n_fft // 2), _MEL_BANDS, 0.0, rate / 2)
        self._step_seconds = _FRAMES_PER_STEP * self._mel.frame_seconds
        self._floor_reach = math.ceil(floor_seconds / self._mel.frame_seconds / _FRAMES_PER_FLOOR_BLOCK / 2)
        self.key = self._mel, self._floor_reach
        self._filters = _stroke_filters()
        self._to_rows = soft_pooling(_MEL_BANDS // 2, 0, _MEL_BANDS // 2, ROWS).T
        noise = Audio.from_array(np.random.default_rng(0).standard_normal(512 * n_fft), rate)
        responses = self._responses(self._levels(noise, 0, 1024))
        self._noise_mean = responses.mean(axis=1, keepdims=True)
        self._noise_deviation = responses.std(axis=1, keepdims=True)

    def row_at(self, hertz: float) -> float:
        edges = mel_frequencies(ROWS + 1, self._mel.low, self._mel.high)
        return float(np.interp(hertz, edges, np.arange(ROWS + 1)))

    def textures(self, audio: Audio, anchors: Iterable[float]) -> Iterator[Texture]:
        """One for each anchor, which are best given in order. None depends on the others."""
        audio = audio.resampled(self._mel.rate)
        steps = math.ceil(self._mel.frame_count(audio) / _FRAMES_PER_STEP)
        widths = np.array(SCALES_SECONDS) / self._step_seconds
        chunks_in_reach = math.ceil(2 * _WINDOW_DEVIATIONS * widths.max() / _STEPS_PER_CHUNK) + 1
        chunk = lru_cache(chunks_in_reach)(partial(self._chunk, audio, steps))
        for anchor in anchors:
            middle = min(max(anchor / self._step_seconds, 0), steps - 1)
            yield np.array([_mean_around(chunk, steps, middle, width) for width in widths])

    def _levels(self, audio: Audio, first: int, count: int) -> Frames:
        """Log power over a running noise floor, so that neither gain nor steady background is a cue."""
        blocks = math.ceil(count / _FRAMES_PER_FLOOR_BLOCK)
        power = self._mel.frames(audio, first, blocks * _FRAMES_PER_FLOOR_BLOCK)
        power = power.reshape(blocks, _FRAMES_PER_FLOOR_BLOCK, _MEL_BANDS)
        means = np.pad(power.mean(axis=1), ((self._floor_reach,) * 2, (0, 0)), "reflect")
        windows = sliding_window_view(means, 2 * self._floor_reach + 1, axis=0)
        rank = int(0.4 * windows.shape[-1])
        floor = np.partition(windows, rank)[:, None, :, rank]
        levels: Frames = np.log1p(power / (floor + np.float32(1e-14))).reshape(-1, _MEL_BANDS)[:count]
        return levels

    def _responses(self, levels: Frames) -> Frames:
        """Shape (filters, frames / 2, bands / 2)."""
        side = 2 * _FILTER_REACH + 1
        padded = np.pad(levels, _FILTER_REACH, "reflect")
        # With even and odd bands apart, each row of a patch is copied from consecutive memory.
        even, odd = (
            sliding_window_view(padded[:, parity::2].copy(), (side, _MEL_BANDS // 2))[::2]
            for parity in (0, 1)
        )
        responses = np.empty((len(self._filters), len(even), _MEL_BANDS // 2), np.float32)
        for first in range(0, len(even), 16):
            part = slice(first, first + 16)
            patches = np.empty((side, side, len(even[part]), _MEL_BANDS // 2), np.float32)
            patches[:, 0::2] = even[part].transpose(2, 1, 0, 3)
            patches[:, 1::2] = odd[part, :-1].transpose(2, 1, 0, 3)
            responses[:, part] = np.tensordot(self._filters, patches.reshape(side**2, -1, _MEL_BANDS // 2), 1)
        return responses

    def _chunk(self, audio: Audio, steps: int, first: int) -> Frames:
        """Shape (steps, rows * channels), from step `first` on."""
        count = min(steps - first, _STEPS_PER_CHUNK)
        responses = self._responses(self._levels(audio, first * _FRAMES_PER_STEP, count * _FRAMES_PER_STEP))
        channels = np.empty((_CHANNELS, count, ROWS), np.float32)
        for index, response in enumerate(responses):
            deviations = (response - self._noise_mean[index]) / self._noise_deviation[index]
            for side, signed in enumerate((deviations, -deviations)):
                excess = np.square(np.maximum(signed - np.float32(_NOISE_DEVIATIONS), 0))
                channels[2 * index + side] = (excess[::2] + excess[1::2]) @ self._to_rows
        envelope = finer = np.sqrt(channels[:STROKES:2].sum(axis=0))
        for index, width in enumerate(_RHYTHM_STEPS, STROKES):
            coarser = gaussian_filter1d(envelope, width, axis=0, truncate=3)
            channels[index], finer = np.square(finer - coarser), coarser
        return channels.transpose(1, 2, 0).reshape(count, -1)
