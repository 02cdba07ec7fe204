"""The survey demo: a labelled folder of short recordings, most of which lack each target."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from callmark.data.description import DESCRIPTION_FILE
from callmark.data.generators.dcase import CREDIT, spread_out
from callmark.data.generators.soundscape import Soundscape
from callmark.data.generators.voices import Voice, random_voice
from callmark.data.generators.writing import check_size, new_data_set, seeded
from callmark.data.model import SHOTS, SURVEY
from callmark.formats.annotations.raven import write_raven

_RATE = 16_000
_SECONDS = 12.0
_RECORDINGS, _FEWEST_RECORDINGS = 24, 12
_CALL_SECONDS = {"chirp": 0.18, "bark": 0.35, "trill": 0.8}


@dataclass(frozen=True)
class _Target:
    name: str
    seconds: float
    voice: Voice
    look_alikes: list[Voice]


def generate_survey(folder: str | Path, seed: int = 0, size: float = 1.0) -> None:
    """Write the survey demo from `seed` into a new `folder`. `size` multiplies the number of recordings."""
    check_size(size)
    rng = seeded(seed, "targets")
    targets = []
    for name, seconds in _CALL_SECONDS.items():
        voice = random_voice(rng, seconds, _RATE)
        targets.append(_Target(name, seconds, voice, [voice.look_alike(rng) for _ in range(3)]))
    count = max(round(_RECORDINGS * size), _FEWEST_RECORDINGS)
    with new_data_set(Path(folder), CREDIT) as draft:
        with (draft / DESCRIPTION_FILE).open("a", encoding="utf-8", newline="\n") as description:
            description.write(f'tracks = ["{SURVEY}"]\n')
        # The targets take turns, and every fourth turn is nobody's. The shuffle keeps that out of the names.
        for number, turn in enumerate(rng.permutation(count).tolist(), 1):
            cycle, place = divmod(turn, len(targets) + 1)
            present = targets[place] if place < len(targets) else None
            path = draft / f"survey_{number:03}.flac"
            _write_recording(path, seeded(seed, path.stem), targets, present, is_bout=cycle % 2 == 0)


def _write_recording(
    path: Path, rng: np.random.Generator, targets: list[_Target], present: _Target | None, *, is_bout: bool
) -> None:
    """A bout has enough calls to draw examples from; other recordings of the target have one to three."""
    scape = Soundscape(rng, _SECONDS, _RATE)
    imitated = targets[rng.integers(len(targets))]
    sounds = [(imitated.look_alikes[rng.integers(3)], imitated.seconds, "")] * int(rng.integers(1, 5))
    if present:
        calls = rng.integers(SHOTS, SHOTS + 3) if is_bout else rng.integers(1, 4)
        sounds += [(present.voice, present.seconds, present.name)] * int(calls)
    sounds = [sounds[index] for index in rng.permutation(len(sounds))]
    lengths = np.array([seconds for _, seconds, _ in sounds]) * rng.uniform(0.8, 1.25, len(sounds))
    usual_db = rng.normal(9, 3)
    boxes = []
    for (voice, _, label), (start, end) in zip(sounds, spread_out(rng, lengths, _SECONDS, 0.7), strict=True):
        scape.add(voice, start, end, usual_db + rng.normal(0, 2))
        if label:
            boxes.append((start, end, *voice.band(_RATE), label))
    scape.write(path)
    table = pd.DataFrame(boxes, columns=["start", "end", "low", "high", "label"])
    write_raven(path.with_suffix(".Table.1.selections.txt"), table, _RATE / 2)
