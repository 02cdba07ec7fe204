"""The DCASE organisers' noise reduction: subtract each bin's median over time and each frame's over bins."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from callmark import Audio
from callmark.systems.parts.spectrogram import Frames, Stft

EXACT_VALUES = 200_000_000
"""The largest spectrogram (800 MB) that is held whole: 34 minutes at 48 kHz with a hop of a quarter FFT."""

_SAMPLED_SHARE = 8
_VALUES_PER_BLOCK = 2**22
_VALUES_IN_CPU_CACHE = 2**16
_BINS_PER_CACHE_LINE = 16


def _medians_destroying(rows: Frames) -> NDArray[np.float32]:
    # NumPy selects with SIMD only for a single position, so np.median is several times slower.
    middle = rows.shape[1] // 2
    rows.partition(middle, axis=1)
    medians: NDArray[np.float32] = rows[:, middle].copy()
    return medians if rows.shape[1] % 2 else (medians + rows[:, :middle].max(axis=1)) / np.float32(2)


def bin_medians(frames: Frames) -> NDArray[np.float32]:
    medians = np.empty(frames.shape[1], np.float32)
    for first in range(0, len(medians), _BINS_PER_CACHE_LINE):
        columns = frames[:, first : first + _BINS_PER_CACHE_LINE]
        rows = np.empty(columns.shape[::-1], np.float32)
        for start in range(0, len(frames), 512):
            rows[:, start : start + 512] = columns[start : start + 512].T
        medians[first : first + _BINS_PER_CACHE_LINE] = _medians_destroying(rows)
    return medians


def reduced(frames: Frames, floor: NDArray[np.float32]) -> Frames:
    """A copy of `frames` less `floor` (a value for each bin) and less each frame's own median."""
    result = np.empty_like(frames)
    step = max(_VALUES_IN_CPU_CACHE // frames.shape[1], 1)
    for first in range(0, len(frames), step):
        part, target = frames[first : first + step], result[first : first + step]
        np.subtract(part, floor, out=target)
        target -= _medians_destroying(part.copy())[:, None]
    return result


def _whole(stft: Stft, audio: Audio) -> Frames:
    frames = np.empty((stft.frame_count(audio), stft.bins), np.float32)
    for first, block in stft.blocks(audio):
        frames[first : first + len(block)] = block
    return frames


class ReducedSpectrogram:
    """A recording's noise-reduced magnitudes, shaped (frames, bins) and not clipped at zero.

    Up to `exact_values` the spectrogram is computed once and kept, and the medians over time are exact.
    Beyond that they come from evenly spaced frames, and frames are computed as they are asked for.
    """

    def __init__(self, audio: Audio, stft: Stft, exact_values: int = EXACT_VALUES) -> None:
        self.audio, self.stft, self.frame_count = audio, stft, stft.frame_count(audio)
        values = self.frame_count * stft.bins
        self._kept = _whole(stft, audio) if values <= exact_values else None
        if self._kept is None:
            spacing = math.ceil(_SAMPLED_SHARE * values / exact_values)
            self.floor = bin_medians(_whole(Stft(stft.n_fft, stft.hop * spacing), audio))
        else:
            self.floor = bin_medians(self._kept)

    @property
    def frame_seconds(self) -> float:
        return self.stft.hop / self.audio.rate

    def release(self) -> None:
        """Free the kept spectrogram. The floor stays, and later frames are computed as they are asked for."""
        self._kept = None

    def frames(self, first: int, count: int) -> Frames:
        """`count` frames from frame `first` on. Beyond either end the recording is mirrored."""
        if self._kept is not None and 0 <= first <= first + count <= self.frame_count:
            return reduced(self._kept[first : first + count], self.floor)
        return reduced(self.stft.frames(self.audio, first, count), self.floor)

    def blocks(self, first: int = 0) -> Iterator[tuple[int, Frames]]:
        """All frames from `first` on, in blocks of bounded size, each with the index of its first frame."""
        size = max(_VALUES_PER_BLOCK // max(self.stft.bins, self.stft.hop), 1)
        for start in range(first, self.frame_count, size):
            yield start, self.frames(start, min(size, self.frame_count - start))
