"""What the shots say about each frame, for detectors that work on strips of frames."""

import numpy as np
from numpy.typing import NDArray

from callmark import Shots, Spans, spans_between

CALL, BACKGROUND, UNLABELLED = 1, 0, -1


def frames_of(spans: Spans, frame_seconds: float) -> NDArray[np.int64]:
    """For each span, the first frame centred in it and the one after the last. Each has at least one."""
    frames = np.ceil(spans / frame_seconds).astype(np.int64)
    empty = frames[:, 1] <= frames[:, 0]
    frames[empty] = np.rint(spans[empty].mean(axis=1, keepdims=True) / frame_seconds) + np.array([0, 1])
    return frames


def frame_labels(
    calls: Spans, background: Spans, frame_seconds: float, first: int, count: int
) -> NDArray[np.int8]:
    """CALL, BACKGROUND or UNLABELLED for `count` frames from `first` on."""
    labels = np.full(count, UNLABELLED, np.int8)
    for spans, label in ((background, BACKGROUND), (calls, CALL)):
        frames = np.clip(frames_of(spans, frame_seconds) - first, 0, count)
        for low, high in frames[frames[:, 1] > frames[:, 0]].tolist():
            labels[low:high] = label
    return labels


def background_of(shots: Shots) -> Spans:
    """The gaps or, where there are hardly any, all that is not labelled, which is mostly background too."""
    if np.diff(shots.gaps).sum() >= np.median(shots.durations) / 2:
        return shots.gaps
    return spans_between(np.vstack([shots.calls, shots.unknown]), shots.audio.duration)


def evenly_chosen(values: NDArray[np.int64], most: int) -> NDArray[np.int64]:
    chosen: NDArray[np.int64] = values[
        np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)
    ]
    return chosen


def strips_over(spans: Spans, frame_seconds: float, length: int, most: int) -> NDArray[np.int64]:
    """The first frames of those strips of `length` frames that touch the spans, thinned evenly to `most`."""
    frames = frames_of(spans, frame_seconds).tolist()
    touched = [np.arange(first // length, (end - 1) // length + 1) for first, end in frames]
    return evenly_chosen(np.unique(np.concatenate([np.zeros(0, np.int64), *touched])), most) * length
