"""Textures at a time scale that suits the call. Targets of a like scale share them."""

import math
from collections import OrderedDict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from callmark import Audio, Spans
from callmark.systems.adaptive.survey.fast_filters import FastTextureFilters
from callmark.systems.adaptive.textures import (
    FRAMES_PER_STEP,
    GABOR_CHANNELS,
    MEL_BANDS,
    ROWS,
)
from callmark.systems.parts.mel import Mel, mel_frequencies
from callmark.systems.parts.spectrogram import Frames, Stft

Steps = NDArray[np.int64]
"""Shape (n, 2): the first step of each sound, and the step after its last."""

NOMINAL_RATE = 44_100
"""The mel scale is laid out as if all audio had this rate, so a bat and a whale are treated as birds are."""

BLOCK_STEPS = 1024

_HOPS = (256, 128, 64, 32, 16, 8, 4)
_SMALLEST_FFT = 32
_MOST_DECIMATION = 32
_LOWEST_FLOOR = 1e-4
_USUAL_STEP_SECONDS = 0.033
_MOST_STEPS_PER_CALL = 100
_SHORT_FLOOR_STEPS, _LONG_FLOOR_STEPS = 96, 384
_OVERLAP_STEPS = 8
_LEVELS_PER_ROOT = 24
_CACHE_BYTES = 300_000_000


@dataclass(frozen=True)
class Textures:
    """The textures of consecutive steps, as fourth roots in one byte each, shaped (steps, channels, rows).

    The last channel is the mean response of the Gabor filters, which tells how much sound there is.
    """

    codes: NDArray[np.uint8]

    @property
    def energy(self) -> Frames:
        """Shape (steps, rows)."""
        return np.square(_amplitudes(self.codes[:, -1]))

    def means(self, sounds: Steps, rows: slice) -> Frames:
        """Shape (sounds, rows, channels): the mean texture of each sound.

        It is the square of the mean amplitude, so that a sound's loudest moment doesn't outweigh the rest.
        """
        steps = np.arange(len(self.codes))
        inside = (sounds[:, :1] <= steps) & (steps < sounds[:, 1:])
        used = inside.any(axis=0)
        amplitudes = _amplitudes(self.codes[used, :-1, rows])
        weights = inside[:, used] / np.diff(sounds).astype(np.float32)
        return np.asarray(np.tensordot(weights, amplitudes, 1) ** 2, np.float32).swapaxes(1, 2)


def _encoded(values: Frames) -> NDArray[np.uint8]:
    """`values` is overwritten."""
    np.sqrt(np.sqrt(values, out=values), out=values)
    values *= _LEVELS_PER_ROOT
    return np.rint(values, out=values).clip(0, 255, out=values).astype(np.uint8)


def _amplitudes(codes: NDArray[np.uint8]) -> Frames:
    """The square roots of the values that were encoded."""
    values: Frames = np.multiply(codes, np.float32(1 / _LEVELS_PER_ROOT), dtype=np.float32)
    return np.square(values, out=values)


class _BlockCache:
    """The most recently used blocks. It lets one pass over a recording serve several targets."""

    def __init__(self) -> None:
        self._blocks: OrderedDict[tuple[FrontEnd, str, int], NDArray[np.uint8]] = OrderedDict()
        self._bytes = 0

    def block(self, front_end: "FrontEnd", audio: Audio, index: int) -> NDArray[np.uint8]:
        key = front_end, audio.digest, index
        if key not in self._blocks:
            self._blocks[key] = front_end.compute_block(audio, index)
            self._bytes += self._blocks[key].nbytes
        self._blocks.move_to_end(key)
        block = self._blocks[key]
        while self._bytes > _CACHE_BYTES:
            self._bytes -= self._blocks.popitem(last=False)[1].nbytes
        return block


_cache = _BlockCache()


@lru_cache(maxsize=16)
def _calibrated_filters(stft: Stft, averaged: int, floor_steps: int) -> FastTextureFilters:
    mel = Mel(NOMINAL_RATE, stft, MEL_BANDS, 0.0, NOMINAL_RATE / 2, averaged)
    return FastTextureFilters(mel, floor_steps * FRAMES_PER_STEP, _LOWEST_FLOOR)


@dataclass(frozen=True)
class FrontEnd:
    """How audio becomes textures.

    Attributes:
        rate: the rate that audio is converted to.
        stft: the window and the hop.
        averaged: the windows that make one frame.
        floor_steps: the steps over which the noise floor is tracked.
    """

    rate: int
    stft: Stft
    averaged: int = 1
    floor_steps: int = _SHORT_FLOOR_STEPS

    @staticmethod
    def for_call(rate: int, seconds: float, top_hertz: float) -> "FrontEnd":
        """The front end for a call of this length and highest frequency, recorded at `rate`.

        All choices go in octaves, so that most birds get the same one.
        """
        # Ultrasonic rates are lowered readily; others only for a call that would fill too few bands.
        lowest_rate = rate // _MOST_DECIMATION
        while rate / 2 > top_hertz * (3 if rate > 50_000 else 12) and rate // 2 >= lowest_rate:
            rate //= 2
        longest_step = min(seconds / 2, max(seconds / 8, _USUAL_STEP_SECONDS))
        hop = next((hop for hop in _HOPS if FRAMES_PER_STEP * hop / rate <= longest_step), _HOPS[-1])
        call_steps = seconds * rate / (FRAMES_PER_STEP * hop)
        averaged = 2 ** max(math.ceil(math.log2(call_steps / _MOST_STEPS_PER_CALL)), 0)
        floor_steps = _SHORT_FLOOR_STEPS if call_steps <= _SHORT_FLOOR_STEPS / 2 else _LONG_FLOOR_STEPS
        return FrontEnd(rate, Stft(max(2 * hop, _SMALLEST_FFT), hop), averaged, floor_steps)

    @property
    def _filters(self) -> FastTextureFilters:
        return _calibrated_filters(self.stft, self.averaged, self.floor_steps)

    @property
    def step_seconds(self) -> float:
        return FRAMES_PER_STEP * self.averaged * self.stft.hop / self.rate

    def step_count(self, audio: Audio) -> int:
        """The number of steps that cover a recording."""
        return self._filters.step_count(audio.resampled(self.rate))

    def block_count(self, audio: Audio) -> int:
        """The number of blocks that cover a recording."""
        return math.ceil(self.step_count(audio) / BLOCK_STEPS)

    def steps(self, spans: Spans, audio: Audio) -> Steps:
        """Spans in seconds as steps of the recording. Each gets at least one."""
        steps: Steps = np.round(spans / self.step_seconds).astype(np.int64)
        total = self.step_count(audio)
        steps[:, 0] = steps[:, 0].clip(0, total - 1)
        steps[:, 1] = steps[:, 1].clip(steps[:, 0] + 1, total)
        return steps

    def rows_at(self, hertz: ArrayLike) -> NDArray[np.float64]:
        """The positions of frequencies among a texture's rows."""
        edges = mel_frequencies(ROWS + 1, 0.0, NOMINAL_RATE / 2) * self.rate / NOMINAL_RATE
        return np.asarray(np.interp(np.asarray(hertz, np.float64), edges, np.arange(ROWS + 1)))

    def textures(self, audio: Audio, first: int, end: int) -> Textures:
        """The steps from `first` to `end`, which must lie in the recording."""
        parts = []
        for index in range(first // BLOCK_STEPS, math.ceil(end / BLOCK_STEPS)):
            start = index * BLOCK_STEPS
            parts.append(_cache.block(self, audio, index)[max(first - start, 0) : end - start])
        return Textures(np.concatenate(parts))

    def compute_block(self, audio: Audio, index: int) -> NDArray[np.uint8]:
        """The codes of one block's `Textures`."""
        total, start = self.step_count(audio), index * BLOCK_STEPS
        end = min(start + BLOCK_STEPS, total)
        # A short last block starts early, to have enough audio for its noise floor.
        low, high = (
            max(min(start - _OVERLAP_STEPS, total - self.floor_steps), 0),
            min(end + _OVERLAP_STEPS, total),
        )
        values = self._filters.textures(audio.resampled(self.rate), low, high - low)
        values = values[:, start - low : end - low]
        values = np.concatenate([values, values[:GABOR_CHANNELS:2].mean(axis=0, keepdims=True)])
        return _encoded(values).swapaxes(0, 1).copy()
