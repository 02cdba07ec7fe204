"""The DCASE organisers' noise reduction: subtract each bin's median over time and each frame's over bins."""

import math

import numpy as np
from numpy.typing import NDArray

from callmark import Audio
from callmark.systems.parts.medians import bin_medians, median_brackets, row_medians, streamed_bin_medians
from callmark.systems.parts.spectrogram import Frames, Stft

HELD_VALUES = 25_000_000
"""The most values (100 MB) that are held: 4 minutes at 48 kHz with a hop of a quarter FFT."""

EXACT_VALUES = 8 * HELD_VALUES
"""The largest spectrogram whose medians over time are exact: 34 such minutes."""

_VALUES_IN_CPU_CACHE = 2**16


def reduced(frames: Frames, floor: NDArray[np.float32]) -> Frames:
    """A copy of `frames` less `floor` (a value for each bin) and less each frame's own median."""
    result = np.empty_like(frames)
    step = max(_VALUES_IN_CPU_CACHE // frames.shape[1], 1)
    for first in range(0, len(frames), step):
        part, target = frames[first : first + step], result[first : first + step]
        np.subtract(part, floor, out=target)
        target -= row_medians(part.copy())[:, None]
    return result


def _whole(stft: Stft, audio: Audio) -> Frames:
    frames = np.empty((stft.frame_count(audio), stft.bins), np.float32)
    for first, block in stft.blocks(audio):
        frames[first : first + len(block)] = block
    return frames


def _floor_of_long(stft: Stft, audio: Audio, values: int) -> NDArray[np.float32]:
    spaced = Stft(stft.n_fft, stft.hop * math.ceil(values / HELD_VALUES))
    if values > EXACT_VALUES:
        return bin_medians(_whole(spaced, audio))
    brackets = median_brackets(_whole(spaced, audio))
    return streamed_bin_medians(lambda: (block for _, block in stft.blocks(audio)), brackets)


class ReducedSpectrogram:
    """A recording's noise-reduced magnitudes, shaped (frames, bins) and not clipped at zero.

    A short one is computed once and kept, and a long one as its frames are asked for. Past `EXACT_VALUES`,
    the medians over time come from evenly spaced frames.
    """

    def __init__(self, audio: Audio, stft: Stft) -> None:
        self.audio, self.stft, self.frame_count = audio, stft, stft.frame_count(audio)
        values = self.frame_count * stft.bins
        self._kept = _whole(stft, audio) if values <= HELD_VALUES else None
        self.floor = _floor_of_long(stft, audio, values) if self._kept is None else bin_medians(self._kept)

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
