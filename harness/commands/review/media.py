"""Pictures and sounds of calls, at the call's own scale."""

import io
from dataclasses import dataclass

import numpy as np
import soundfile
import soxr
from matplotlib.image import imsave

from callmark.commands.spectrogram import power, window_length
from callmark.contract.audio import Audio

_COLUMNS = 560
_MOST_ROWS = 320
_MOST_SAMPLES = 2**23
_LEAST_RANGE_DECIBELS = 24
_PLAYBACK_RATE = 44_100
_LONGEST_PLAYBACK_SECONDS = 60
_FADE_SAMPLES = 200
# Outside these pitches many people, or a laptop's speakers, miss a call.
_AUDIBLE_HZ = (200, 10_000)
_SPEEDS = (1 / 40, 1 / 20, 1 / 10, 1 / 4, 1, 4, 10, 20, 50)
_COMFORTABLE_HZ = (500, 4000)
_WIDER = 5


@dataclass(frozen=True)
class Excerpt:
    """A sound from `start` to `end` seconds in `audio`."""

    audio: Audio
    start: float
    end: float


@dataclass(frozen=True)
class Scale:
    """A target's usual length in seconds, and its lowest and highest frequency in Hz if they are known."""

    seconds: float
    band: tuple[float, float] | None

    @property
    def speed(self) -> float:
        """How many times faster than life to play the call, so that people can hear it."""
        centre = sum(self.band) / 2 if self.band else _COMFORTABLE_HZ[0]
        if _AUDIBLE_HZ[0] <= centre <= _AUDIBLE_HZ[1]:
            return 1.0
        goal = _COMFORTABLE_HZ[centre > _AUDIBLE_HZ[1]]
        return min(_SPEEDS, key=lambda speed: abs(np.log(max(centre, 1) * speed / goal)))

    def view(self, excerpt: Excerpt, is_wide: bool = False) -> tuple[float, float]:
        """The seconds to show and play: the sound, with some of what comes before and after."""
        audio = excerpt.audio
        margin = max(1.5 * self.seconds, 0.25 * (excerpt.end - excerpt.start), 64 / audio.rate)
        length = excerpt.end - excerpt.start + 2 * margin * (_WIDER if is_wide else 1)
        length = min(length, audio.duration, _MOST_SAMPLES / audio.rate)
        first = min(max((excerpt.start + excerpt.end - length) / 2, 0.0), audio.duration - length)
        return first, first + length

    def top(self, audio: Audio) -> float:
        """The highest frequency to show, in Hz."""
        return min(max(1.5 * self.band[1], 20.0), audio.rate / 2) if self.band else audio.rate / 2


def picture(excerpt: Excerpt, scale: Scale, is_wide: bool) -> bytes:
    """The view's spectrogram from 0 Hz to the scale's top, as a PNG without axes."""
    audio, top = excerpt.audio, scale.top(excerpt.audio)
    # A low call needs a long window, or its few rows would show no pitch.
    window = max(window_length(scale.seconds, audio.rate), 2 ** int(np.log2(48 * audio.rate / top)))
    window = min(window, 2**14)
    rows = power(audio, *scale.view(excerpt, is_wide), window, _COLUMNS)[
        : round(top * window / audio.rate) + 1
    ]
    rows = np.maximum.reduceat(rows, np.arange(0, len(rows), -(-len(rows) // _MOST_ROWS)))
    decibels = 10 * np.log10(rows)
    # Subtract each band's background level, so that steady noise doesn't hide a faint call.
    decibels -= np.percentile(decibels, 30, axis=1, keepdims=True)
    low, high = np.percentile(decibels, [50, 99.9])
    file = io.BytesIO()
    limits = {"vmin": low, "vmax": max(high, low + _LEAST_RANGE_DECIBELS)}
    imsave(
        file, decibels, cmap="magma", origin="lower", format="png", pil_kwargs={"compress_level": 1}, **limits
    )
    return file.getvalue()


def sound(excerpt: Excerpt, scale: Scale, is_wide: bool, speed: float) -> bytes:
    """The view as a WAV file at an even loudness, played `speed` times faster than life."""
    first, last = scale.view(excerpt, is_wide)
    samples = excerpt.audio.read(first, min(last, first + _LONGEST_PLAYBACK_SECONDS * speed))
    heard = soxr.resample(samples - samples.mean(), excerpt.audio.rate * speed, _PLAYBACK_RATE)
    from_an_end = np.minimum(np.arange(len(heard)), np.arange(len(heard))[::-1])
    heard *= np.minimum(from_an_end / _FADE_SAMPLES, 1) * 0.5 / max(np.abs(heard).max(initial=0), 1e-9)
    file = io.BytesIO()
    soundfile.write(file, heard, _PLAYBACK_RATE, "PCM_16", format="WAV")
    return file.getvalue()
