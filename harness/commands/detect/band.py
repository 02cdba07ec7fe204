"""Measures where in frequency a call lies, for tables whose boxes don't say."""

from collections.abc import Sequence

import numpy as np

from callmark.commands.spectrogram import power, window_length
from callmark.contract.audio import Audio
from callmark.contract.tasks import Shots

_MOST_CALLS = 20
_MOST_SAMPLES = 2**21
_MOST_FRAMES = 400
# A band counts where the call has this many times the power of its surroundings.
_LEAST_RATIO = 3.0


def measured_band(parts: Sequence[Shots]) -> tuple[float, float] | None:
    """The frequencies in Hz that hold most of what sets the calls apart from their surroundings, if any."""
    calls = [(part.audio, start, end) for part in parts for start, end in part.calls.tolist()]
    bands = [band for call in calls[:: -(-len(calls) // _MOST_CALLS)] if (band := _band(*call))]
    if not bands:
        return None
    low, high = np.median(bands, axis=0).tolist()
    return low, high


def _band(audio: Audio, start: float, end: float) -> tuple[float, float] | None:
    seconds = min(end - start, _MOST_SAMPLES / audio.rate)
    window = window_length(seconds, audio.rate)
    inside = power(audio, start, start + seconds, window, _MOST_FRAMES // 4).mean(axis=1)
    first, last = max(start - 4 * seconds, 0), min(start + 5 * seconds, audio.duration)
    around = np.median(power(audio, first, last, window, _MOST_FRAMES), axis=1)
    # The floor keeps faint leakage into an otherwise empty band from counting as much as the call.
    excess = np.cumsum(np.maximum(inside / np.maximum(around, inside.max() * 1e-5) - _LEAST_RATIO, 0))
    if not excess[-1]:
        return None
    low, high = np.searchsorted(excess, np.array([0.05, 0.95]) * excess[-1]) * audio.rate / window
    return float(low), float(high)
