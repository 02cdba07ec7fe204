"""Tries a system on tiny awkward tasks, in workers as a run would, and says which promises it breaks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from callmark.authoring import awkward, probes
from callmark.contract import Classifier, Detector
from callmark.entrants import Entrant, SystemLike, entrant_of
from callmark.errors import InputError
from callmark.files import digest_of
from callmark.planning.first_steps import TrainingSet, first_step
from callmark.running import actions
from callmark.running.isolation import Limits
from callmark.running.jobs import Arrays, Job
from callmark.running.schedule import complete
from callmark.running.store import UnitStore
from callmark.running.workers import Workers
from callmark.tasks import Row

_SEED = 0
_REPEAT = "the same result from the same seed"

Trials = dict[str, Callable[[Any], Arrays]]


@dataclass(frozen=True)
class Finding:
    """One trial. `problem` is empty if the system passed it."""

    track: str
    trial: str
    problem: str = ""
    log: str = ""


def check(
    system: SystemLike,
    *,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    timeout: float | None = 600,
) -> list[Finding]:
    """A finding for each trial, on each track that the system serves."""
    entrant = entrant_of(system, settings)
    with TemporaryDirectory() as scratch:
        store = UnitStore(Path(scratch))
        first = first_step(entrant, lambda: TrainingSet(awkward.training_recordings()), _SEED, store)
        trials = _trials(entrant, first.weights)
        planned = [
            Job(digest_of(track, trial), trial, entrant.recipe, action, first.job)
            for track in trials
            for trial, action in trials[track].items()
        ]
        outcomes = {
            job.key: outcome
            for job, outcome in complete(planned, store, Workers(jobs, limits=Limits(1, timeout)))
        }
    for outcome in (outcome for outcome in outcomes.values() if outcome.not_run):
        raise InputError(f"{entrant.label} can't be checked here: {outcome.error}")
    findings = []
    for track in trials:
        ordinary = outcomes[digest_of(track, next(iter(trials[track])))]
        for trial in trials[track]:
            outcome = outcomes[digest_of(track, trial)]
            differs = (
                trial == _REPEAT
                and not ordinary.error
                and not probes.same_arrays(ordinary.arrays, outcome.arrays)
            )
            problem = outcome.error or (
                "Two runs differed. Draw all randomness from `seed`." if differs else ""
            )
            findings.append(Finding(track, trial, problem, outcome.log))
    return findings


def _trials(entrant: Entrant, weights: Path | None) -> dict[str, Trials]:
    """Each track's trials, of which the first is the ordinary one."""
    trials = {}
    if isinstance(entrant.system, Detector):
        trials["detection"] = _detection_trials(weights)
    if isinstance(entrant.system, Classifier):
        trials["classification"] = _classification_trials()
    return trials


def _detection_trials(weights: Path | None) -> Trials:
    ordinary = awkward.ordinary_shots()
    tasks = {"an ordinary task": ordinary, _REPEAT: ordinary, **awkward.awkward_shots()}
    trials: Trials = {
        name: partial(actions.learn_and_detect, shots=shots, weights=weights, seed=_SEED)
        for name, shots in tasks.items()
    }
    shots, other = awkward.single_example()
    trials["one example, then other recordings"] = partial(
        probes.search_elsewhere, shots=shots, other=other, weights=weights, seed=_SEED
    )
    return trials


def _classification_trials() -> Trials:
    training, odd = awkward.labelled_rows("abcdef"), awkward.awkward_recordings()
    asked = [Row(row.audio, row.species, row.anchor) for row in awkward.labelled_rows("gh")]
    species = ["0", "1", "2", "unseen"]
    edges = [
        Row(audio, name, at)
        for audio in (*odd, asked[0].audio)
        for name in species
        for at in (0.0, audio.duration)
    ]
    fold = partial(actions.fit_and_score, training=training, species=species, seed=_SEED)
    ordinary = partial(fold, asked=asked, recordings=[asked[0].audio])
    return {
        "an ordinary fold": ordinary,
        _REPEAT: ordinary,
        "scores from 0 to 1 that ignore the other rows": partial(
            probes.score_apart, training=training, asked=asked, seed=_SEED
        ),
        "silence, a short file, edges and an unseen species": partial(fold, asked=edges, recordings=odd),
    }
