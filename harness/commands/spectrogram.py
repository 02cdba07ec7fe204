"""A call's spectrogram at a resolution that suits its length, for pictures and for measuring its band."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from callmark.contract.audio import Audio


def window_length(call_seconds: float, rate: int) -> int:
    """The samples in an FFT window that shows both the course and the pitch of a call that long."""
    return 1 << int(np.clip(np.round(np.log2(np.sqrt(max(call_seconds, 1e-6) * 5e-4) * rate)), 6, 13))


def power(audio: Audio, start: float, end: float, window: int, frames: int) -> NDArray[np.float32]:
    """A spectrogram of `frames` columns, spread from `start` to `end` seconds, with 0 Hz first."""
    first, count = round(start * audio.rate), max(round((end - start) * audio.rate), 1)
    windows = sliding_window_view(audio.samples(first - window // 2, count + window), window)
    chosen = windows[np.linspace(0, count, frames).astype(int)] * np.hanning(window).astype(np.float32)
    return np.asarray(np.abs(np.fft.rfft(chosen)).T ** 2 + 1e-14, np.float32)
