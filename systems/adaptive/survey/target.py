"""What the examples say about where to look: the call's time scale and band, and so its features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from callmark import Audio, Shots, Spans
from callmark.systems.adaptive.survey.frontend import BLOCK_STEPS, FrontEnd, Steps, Textures
from callmark.systems.adaptive.survey.proposals import proposal_reach, propose
from callmark.systems.adaptive.textures import ROWS, soft_pooling, unit_vectors
from callmark.systems.parts.shot_scale import band_of_calls
from callmark.systems.parts.spectrogram import Frames

Features = NDArray[np.float32]
"""Shape (sounds, features). Alike sounds lie close, on a scale where 1 is a clear difference.

The last two columns are the log of the length and the spread, which is 0 but for a mean of several sounds.
"""

Proposals = tuple[Steps, Features]

_MOST_EXAMPLES = 50
_LONGEST_EXAMPLE_STEPS = 4 * BLOCK_STEPS
_WEAKEST_ROW = 0.1
_MARGIN_ROWS = 3
_MOST_POOLS = 12
_COMPRESSION = 0.25
_NOISE_TEXTURE = 0.003
_CENTRING = 0.7
_GABOR_SCALE, _RHYTHM_SCALE, _LOG_LENGTH_SCALE = 2.3, 1.2, 0.5
_SHIFT_ROWS, _LOG_TILT, _GAINS = 0.5, 1.5, (3.0, 0.2)


@dataclass(frozen=True)
class LabelledSound:
    """A span of one recording, with its low and high frequency or NaN."""

    audio: Audio
    span: NDArray[np.float64]
    band: NDArray[np.float64]


def labelled_sounds(
    shots: Shots, spans: Spans, bands: NDArray[np.float64] | None = None
) -> list[LabelledSound]:
    """Spans of `shots.audio`, each in the recording that it came from, so that no seam is heard."""
    recordings = [piece.audio for piece in shots.pieces] or [shots.audio]
    starts = np.array([piece.start for piece in shots.pieces] or [0.0])
    places = np.searchsorted(starts, spans.mean(axis=1), side="right") - 1
    bands = np.full(spans.shape, np.nan) if bands is None else bands
    return [
        LabelledSound(recordings[place], span - starts[place], band)
        for place, span, band in zip(places, spans, bands, strict=True)
    ]


def _top_frequency(examples: Sequence[LabelledSound]) -> float:
    """From the boxes if they bound it, and otherwise from the audio."""
    audio, tops = examples[0].audio, np.array([example.band[1] for example in examples])
    if (tops < 0.45 * audio.rate).all():
        return float(tops.max())
    return band_of_calls(audio, np.array([one.span for one in examples if one.audio is audio]))[1]


class Target:
    """Proposes sounds that may be the call, and describes them. Only the drawn examples shape it."""

    def __init__(self, examples: Sequence[LabelledSound]) -> None:
        self._examples = examples = examples[:: -(-len(examples) // _MOST_EXAMPLES)]
        rate = examples[0].audio.rate
        seconds = max(float(np.median([np.diff(example.span) for example in examples])), 1 / rate)
        self.front_end = FrontEnd.for_call(rate, seconds, _top_frequency(examples))
        self._call_steps = max(seconds / self.front_end.step_seconds, 1.0)

        # A mean of roots favours the rows that all examples share over a bystander in one of them.
        shared = np.sqrt([self._spectrum(example) for example in examples]).mean(axis=0)
        weights = gaussian_filter1d(np.square(shared), 1)
        self._row_weights = (weights / weights.sum()).astype(np.float32)
        strong = np.flatnonzero(weights > _WEAKEST_ROW * weights.max())
        self._rows = slice(max(strong[0] - _MARGIN_ROWS, 0), min(strong[-1] + 1 + _MARGIN_ROWS, ROWS))
        count = self._rows.stop - self._rows.start
        self._pooling = soft_pooling(count, 0, count, min(count, _MOST_POOLS))
        self._pool_weights = (self._pooling @ self._row_weights[self._rows])[:, None] ** _COMPRESSION

    def describe(self, sounds: Sequence[LabelledSound]) -> Features:
        """The features of labelled sounds, of which there is at least one."""
        return self._described(sounds, self._pooling)

    def distortions(self) -> Features:
        """How each example's features change with its pitch, the tilt of its spectrum and its loudness.

        Those are what differ most between animals, recorders and distances.
        """
        pools, count = self._pooling.shape
        tilt = np.exp(_LOG_TILT * np.linspace(-1, 1, count, dtype=np.float32))
        opposites = [
            [soft_pooling(count, shift, count + shift, pools) for shift in (_SHIFT_ROWS, -_SHIFT_ROWS)],
            [self._pooling * tilt, self._pooling / tilt],
            [self._pooling * gain for gain in _GAINS],
        ]
        described = partial(self._described, self._examples)
        return np.vstack([described(one) - described(other) for one, other in opposites])

    def candidates(self, audio: Audio, block: int, alone: bool = False) -> Proposals:
        """The proposals whose middle is in one block of a recording, and their features.

        With `alone`, the neighbouring blocks are not computed, and sounds are cut at the block's ends.
        """
        start, margin = block * BLOCK_STEPS, 0 if alone else 2 * proposal_reach(self._call_steps)
        first = max(start - margin, 0)
        end = min(start + BLOCK_STEPS + margin, self.front_end.step_count(audio))
        textures = self.front_end.textures(audio, first, end)
        sounds = self._propose(textures)
        sounds = sounds[(first + sounds.sum(axis=1) // 2) // BLOCK_STEPS == block]
        return first + sounds, self._features(textures, sounds, self._pooling)

    def proposals_in(self, textures: Textures) -> Proposals:
        """All proposals in some textures, and their features."""
        sounds = self._propose(textures)
        return sounds, self._features(textures, sounds, self._pooling)

    def _described(self, sounds: Sequence[LabelledSound], pooling: Frames) -> Features:
        textures = map(self._textures_of, sounds)
        return np.vstack([self._features(one, np.array([[0, len(one.codes)]]), pooling) for one in textures])

    def _propose(self, textures: Textures) -> Steps:
        return propose(np.sqrt(textures.energy @ self._row_weights), self._call_steps)

    def _textures_of(self, sound: LabelledSound) -> Textures:
        ((first, end),) = self.front_end.steps(sound.span[None], sound.audio).tolist()
        return self.front_end.textures(sound.audio, first, min(end, first + _LONGEST_EXAMPLE_STEPS))

    def _spectrum(self, example: LabelledSound) -> NDArray[np.float64]:
        """An example's energy in each row, up to 1, and 0 outside its box."""
        low, high = self.front_end.rows_at(example.band)
        middles = np.arange(ROWS) + 0.5
        outside = (middles < low - 1) | (middles > high + 1)
        energy = np.where(outside, 0, self._textures_of(example).energy.mean(axis=0) + 1e-9)
        return np.asarray(energy / energy.max())

    def _features(self, textures: Textures, sounds: Steps, pooling: Frames) -> Features:
        pooled = pooling @ textures.means(sounds, self._rows)
        compressed = (pooled + np.float32(_NOISE_TEXTURE)) ** np.float32(_COMPRESSION) * self._pool_weights
        gabor, rhythms = unit_vectors(compressed, _CENTRING)
        log_lengths = np.log(np.diff(sounds) / self._call_steps)
        parts = [gabor * _GABOR_SCALE, rhythms * _RHYTHM_SCALE, log_lengths * _LOG_LENGTH_SCALE]
        return np.hstack([*parts, np.zeros((len(sounds), 1))], dtype=np.float32)
