"""What a worker does with a system. Each action is given only what the system may see."""

import random
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from callmark.audio import Audio
from callmark.contract import Classifier, Detector, System
from callmark.errors import InputError
from callmark.running.jobs import Arrays
from callmark.running.outputs import checked_events, checked_scores
from callmark.tasks import Events, LabelledRow, Row, Shots, TrainingRecording


def seed_global_generators(seed: int) -> None:
    """Code that ignores its seed would otherwise depend on what the worker ran before."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def prepare(system: System) -> Arrays:
    system.prepare()
    return {}


def prepare_and_train(system: Detector, recordings: Sequence[TrainingRecording], seed: int) -> Arrays:
    if system.settings.get("weights") is not None:
        raise InputError("`weights` holds what `train` returns, so no setting can have that name. Rename it.")
    system.prepare()
    seed_global_generators(seed)
    weights = system.train(recordings, seed)
    if not isinstance(weights, dict) or not all(isinstance(name, str) for name in weights):
        raise InputError("`train` must return a dict of arrays by name.")
    arrays = {name: np.asarray(values, order="C") for name, values in weights.items()}
    for name in (name for name, values in arrays.items() if values.dtype.kind not in "biuf"):
        raise InputError(f"`train` must return arrays of numbers, but {name!r} is not one.")
    return arrays


def learn(system: Detector, shots: Shots, weights: Path | None, seed: int) -> None:
    seed_global_generators(seed)
    if weights:
        system.weights = load_file(weights)
    system.learn(shots, seed)


def detect(system: Detector, audio: Audio, start: float) -> Arrays:
    events = checked_events(system.detect(audio, start), audio, start)
    scored = {} if events.scores is None else {"scores": events.scores}
    return {"times": events.times, "threshold": np.array([events.threshold]), **scored}


def events_of(arrays: Arrays) -> Events:
    """The inverse of how `detect` packs its events."""
    scores = arrays["scores"].astype(np.float64) if "scores" in arrays else None
    return Events(arrays["times"].astype(np.float64), scores, float(arrays["threshold"][0]))


def learn_and_detect(system: Detector, shots: Shots, weights: Path | None, seed: int) -> Arrays:
    cutoff = float(shots.calls[-1, 1])
    learn(system, shots, weights, seed)
    return detect(system, shots.audio, cutoff)


def fit_and_score(
    system: Classifier,
    training: Sequence[LabelledRow],
    asked: Sequence[Row],
    recordings: Sequence[Audio],
    species: Sequence[str],
    seed: int,
) -> Arrays:
    seed_global_generators(seed)
    system.fit(training, seed)
    rows = checked_scores(system.score(asked), len(asked), "score") if asked else np.zeros(0)
    whole = np.zeros((len(recordings), len(species)))
    for scores, returned in zip(whole, system.score_recordings(recordings, species), strict=True):
        scores[:] = checked_scores(returned, len(species), "score_recording")
    return {"rows": rows, "recordings": whole}
