"""Keeps a bounded sample of the recordings, from which a detector learns what else there is to hear."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from callmark.commands.detect.project.clips import save_clip
from callmark.commands.detect.project.store import Project
from callmark.data.recordings import probe_all, why_unsearchable

# About as much as `adaptive` samples on the survey track. With less, it gives several times the false alarms.
_MOST_RECORDINGS = 400
_MOST_SECONDS = 2400.0
_MOST_SAMPLES = 100_000_000
_CLIPS_OF_LONG_RECORDINGS = 80
_FEWEST_CALL_LENGTHS = 4

Item = TypeVar("Item")


def sample_of(
    project: Project,
    paths: Sequence[Path],
    channel: int,
    call_seconds: float,
    band: tuple[float, float] | None,
) -> list[str]:
    """Store evenly spaced clips of the files `paths`, and return their names.

    Args:
        project: Where to keep them.
        paths: The recordings. Those in which the call could not be heard are left out.
        channel: The channel, from 0.
        call_seconds: A call's length, of which a clip holds several.
        band: The call's frequencies in Hz, if known.
    """
    files = {path: path for path in _evenly_chosen(paths, _MOST_RECORDINGS) if path.is_file()}
    usable = [probed for probed in probe_all(files, channel).values() if not why_unsearchable(probed, band)]
    if not usable:
        return []
    total = min(_MOST_SECONDS, _MOST_SAMPLES / max(probed.rate for probed in usable))
    seconds = max(total / _CLIPS_OF_LONG_RECORDINGS, _FEWEST_CALL_LENGTHS * call_seconds)
    # Each recording is divided into equal stretches of at most `seconds`, which are numbered throughout.
    lengths = np.array([probed.seconds for probed in usable])
    counts = np.ceil(lengths / seconds).astype(int)
    firsts = counts.cumsum() - counts
    most = max(int(total / lengths.sum() * counts.sum()), 2)
    clips = []
    for number in _evenly_chosen(range(counts.sum()), most):
        place = int(np.searchsorted(firsts, number, side="right")) - 1
        length = lengths[place] / counts[place]
        start = (number - firsts[place]) * length
        clips.append(save_clip(project, usable[place].open(), start, start + length))
    return list(dict.fromkeys(clips))


def _evenly_chosen(items: Sequence[Item], most: int) -> list[Item]:
    places = np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)
    return [items[place] for place in places.tolist()]
