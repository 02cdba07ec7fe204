"""The job that comes before a system's units: it fetches what the system needs, or trains it."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from callmark.audio import Audio
from callmark.contract import Detector, System
from callmark.datasets.dcase import load_training
from callmark.entrants import Entrant
from callmark.files import digest_of
from callmark.planning.setup import Setup
from callmark.running import actions
from callmark.running.jobs import Job, unit_seed
from callmark.running.store import UnitStore
from callmark.tasks import TrainingRecording

log = logging.getLogger("callmark")


class TrainingSet(NamedTuple):
    """`digest` covers the audio and the labels, and is empty without any."""

    recordings: list[TrainingRecording]
    digest: str = ""


class FirstStep(NamedTuple):
    """`weights` is where the job leaves what it trained. `key` stands for the system as it is by then."""

    key: str
    job: Job | None
    weights: Path | None


def trains(system: System) -> bool:
    return isinstance(system, Detector) and type(system).train is not Detector.train


def training_set(folder: Path | None, setup: Setup) -> TrainingSet:
    files = load_training(folder) if folder else []
    surveyed = setup.survey(dict(enumerate(file.audio for file in files)))
    recordings, contents = [], []
    for index, file in enumerate(files):
        if surveyed[index].problem:
            log.warning("Left out of training: %s", surveyed[index].problem)
            continue
        audio = Audio.open(file.audio, setup.channel, surveyed[index].digest)
        recordings.append(TrainingRecording(audio, file.calls, file.unknown))
        labels = [
            [(name, spans.tolist()) for name, spans in kind.items()] for kind in (file.calls, file.unknown)
        ]
        contents.append((audio.digest, labels))
    return TrainingSet(recordings, digest_of(contents) if contents else "")


def preparation(entrant: Entrant) -> Job | None:
    if type(entrant.system).prepare is System.prepare:
        return None
    return Job(digest_of(entrant.digest), "prepare", entrant.recipe, actions.prepare)


def first_step(
    entrant: Entrant, read_training: Callable[[], TrainingSet], seed: int, store: UnitStore
) -> FirstStep:
    """The training set is read only for a detector that trains."""
    if not trains(entrant.system):
        return FirstStep(entrant.digest, preparation(entrant), None)
    recordings, digest = read_training()
    action = partial(actions.prepare_and_train, recordings=recordings, seed=unit_seed(seed, "training"))
    key = digest_of(entrant.digest, digest, seed)
    return FirstStep(key, Job(key, "training", entrant.recipe, action), store.path(key))
