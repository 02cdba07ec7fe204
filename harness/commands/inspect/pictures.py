"""Spectrograms of a recording's examples and worst errors, at the scale of its call."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from callmark.commands.spectrogram import power, window_length
from callmark.contract.audio import Audio
from callmark.contract.tasks import Spans
from callmark.reports.drawing import add_legend, colour, house_style, panels, png, short

_COLUMNS = 300
_MOST_SAMPLES = 2**24
_MOST_MARKS = 200


@dataclass(frozen=True)
class Clip:
    """An event to draw, with the spans to mark around it."""

    title: str
    start: float
    end: float
    reference: Spans
    predicted: Spans
    unknown: Spans
    is_example: bool = False


def _view(audio: Audio, clip: Clip, call_seconds: float) -> tuple[float, float]:
    margin = max(0.6 * (clip.end - clip.start), 1.5 * call_seconds)
    first = min(max(clip.start - margin, 0.0), max(audio.duration - margin, 0.0))
    return first, min(clip.end + margin, audio.duration, first + _MOST_SAMPLES / audio.rate)


def _top_hz(audio: Audio, examples: Sequence[Clip], call_seconds: float, n_fft: int) -> float:
    """Well above the band in which the examples stand out from their surroundings."""
    excess = np.zeros(n_fft // 2 + 1)
    for clip in examples:
        inside = power(
            audio, clip.start, min(clip.end, clip.start + _MOST_SAMPLES / audio.rate), n_fft, _COLUMNS
        )
        around = power(audio, *_view(audio, clip, call_seconds), n_fft, _COLUMNS)
        excess += np.maximum(np.log(inside.mean(axis=1) / np.median(around, axis=1)) - 1, 0) ** 2
    if not excess.any():
        return audio.rate / 2
    highest = np.searchsorted(np.cumsum(excess), 0.9 * excess.sum())
    return float(min(max(1.6 * highest, 24) / n_fft, 0.5) * audio.rate)


def _draw_clip(
    axes: Axes, audio: Audio, clip: Clip, view: tuple[float, float], n_fft: int, top: float
) -> None:
    decibels = 10 * np.log10(power(audio, *view, n_fft, _COLUMNS)[: round(top * n_fft / audio.rate) + 1])
    # Without each band's background, steady noise would hide a faint call.
    decibels -= np.percentile(decibels, 30, axis=1, keepdims=True)
    low, high = np.percentile(decibels, [50, 99.9])
    extent = (*view, 0, top / 1000)
    axes.imshow(
        decibels, "gray_r", aspect="auto", origin="lower", extent=extent, vmin=low, vmax=max(high, low + 18)
    )
    bands = (clip.reference, 0.94), (clip.predicted, 0.0), (clip.unknown, 0.94)
    for index, (spans, bottom) in enumerate(bands):
        for start, end in spans[(spans[:, 1] >= view[0]) & (spans[:, 0] <= view[1])][:_MOST_MARKS]:
            axes.axvspan(
                start, end, bottom, bottom + 0.06, facecolor=colour(index), edgecolor="white", linewidth=0.5
            )
            axes.axvspan(start, end, fill=False, edgecolor=colour(index), linewidth=0.6, alpha=0.7)
    axes.set(xlim=view, ylim=(0, top / 1000), title=short(clip.title, 36))
    axes.grid(False)
    axes.locator_params(nbins=3)
    axes.ticklabel_format(useOffset=False)


def draw_clips(audio: Audio, clips: Sequence[Clip], title: str) -> bytes:
    """One panel a clip. Time and frequency resolution follow the examples, or else the clips themselves."""
    examples = [clip for clip in clips if clip.is_example]
    call_seconds = max(
        float(np.median([clip.end - clip.start for clip in examples or clips])), 64 / audio.rate
    )
    n_fft = window_length(call_seconds, audio.rate)
    top = _top_hz(audio, examples, call_seconds, n_fft)
    with house_style():
        figure, all_axes = panels(len(clips), 5, (2.5, 2.0))
        for axes, clip in zip(all_axes, clips, strict=True):
            _draw_clip(axes, audio, clip, _view(audio, clip, call_seconds), n_fft, top)
        for axes in all_axes[::5]:
            axes.set_ylabel("kHz")
        for axes in all_axes[-5:]:
            axes.set_xlabel("Seconds")
        labels = ["Reference (top)", "Prediction (bottom)", "UNK (top)"]
        add_legend(figure, [Patch(color=colour(index)) for index in range(len(labels))], labels)
        return png(figure, title)
