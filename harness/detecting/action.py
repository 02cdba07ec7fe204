"""What a worker does for one recording. It learns the call once, however many recordings it is given."""

from dataclasses import dataclass
from pathlib import Path

from callmark.audio import Audio
from callmark.contract import Detector
from callmark.running import actions
from callmark.running.jobs import Arrays
from callmark.tasks import Shots


@dataclass(frozen=True)
class Lesson:
    """All that a detector learns from, with its hash as `key`."""

    key: str
    shots: Shots
    weights: Path | None
    seed: int


_learned: dict[str, tuple[Detector, Shots] | Exception] = {}


def search_recording(fresh: Detector, lesson: Lesson, audio: Audio) -> Arrays:
    if lesson.key not in _learned:
        try:
            actions.learn(fresh, lesson.shots, lesson.weights, lesson.seed)
            _learned[lesson.key] = fresh, lesson.shots
        except Exception as error:  # It would only fail again for each recording.
            _learned[lesson.key] = error
    if isinstance(learned := _learned[lesson.key], Exception):
        raise learned.with_traceback(None)
    detector, shots = learned
    actions.seed_global_generators(lesson.seed)
    # Detectors keep their features of the examples' recording, and know it by identity.
    searched = shots.audio if audio.digest == shots.audio.digest else audio.resampled(shots.audio.rate)
    return actions.detect(detector, searched, 0.0)
