"""A bounded sample of the recordings that are to be searched."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from callmark import Audio, InputError
from callmark.systems.adaptive.survey.frontend import BLOCK_STEPS, FrontEnd
from callmark.systems.adaptive.survey.target import Proposals, Target

_MOST_RECORDINGS = _MOST_BLOCKS = 400
_MOST_STEPS = 80_000
_MOST_SAMPLES = 100_000_000


def sample_candidates(
    target: Target, recordings: Sequence[Audio], rng: np.random.Generator
) -> list[Proposals]:
    """The proposals in each of some random blocks, with their features.

    A damaged recording is passed over here. It fails by name, and alone, when it is searched.
    """
    blocks = []
    for audio, block in sample_blocks(target.front_end, recordings, rng):
        with suppress(InputError):
            blocks.append(target.candidates(audio, block, alone=True))
    return blocks


def _readable_blocks(front_end: FrontEnd, audio: Audio) -> int:
    try:
        return front_end.block_count(audio)
    except InputError:
        return 0


def sample_blocks(
    front_end: FrontEnd, recordings: Sequence[Audio], rng: np.random.Generator
) -> Iterator[tuple[Audio, int]]:
    """Random blocks, each as its recording and its number there: at most about half an hour at 44.1 kHz."""
    chosen = [recordings[index] for index in rng.permutation(len(recordings))[:_MOST_RECORDINGS]]
    firsts = np.cumsum([0, *(_readable_blocks(front_end, audio) for audio in chosen)])
    steps, samples = 0, 0.0
    for number in rng.choice(firsts[-1], min(firsts[-1], _MOST_BLOCKS), replace=False).tolist():
        place = int(np.searchsorted(firsts, number, side="right")) - 1
        audio, block = chosen[place], number - int(firsts[place])
        yield audio, block
        length = min(front_end.step_count(audio) - block * BLOCK_STEPS, BLOCK_STEPS)
        steps, samples = steps + length, samples + length * front_end.step_seconds * audio.rate
        if steps >= _MOST_STEPS or samples >= _MOST_SAMPLES:
            return
