"""`detect`: learn a call from a few labelled examples, and search recordings for more."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from callmark.audio import Audio
from callmark.contract import Detector
from callmark.datasets.loading import data_folder
from callmark.detecting.action import Lesson, search_recording
from callmark.detecting.examples import Examples, read_examples
from callmark.detecting.output import SUMMARY_FILE, OutputFolder
from callmark.detecting.recordings import find_recordings
from callmark.entrants import SystemLike, entrant_of
from callmark.errors import InputError
from callmark.files import digest_of
from callmark.planning.first_steps import FirstStep, first_step, training_set
from callmark.planning.setup import Setup
from callmark.running import actions
from callmark.running.isolation import Limits
from callmark.running.jobs import Job, Outcome
from callmark.running.recipe import Recipe
from callmark.running.schedule import complete
from callmark.running.workers import Workers
from callmark.tasks import Events, Shots

_log = logging.getLogger("callmark")


@dataclass(frozen=True)
class Detections:
    """`table` is detections.csv. `thresholds` and `skipped`, with its causes, go by recording."""

    table: pd.DataFrame
    thresholds: dict[str, float]
    skipped: dict[str, str]
    folder: Path

    def __str__(self) -> str:
        levels = sorted(
            {f"{level:.3g}" for level in self.thresholds.values() if level > -math.inf}, key=float
        )
        at = f", at a threshold of {' to '.join(dict.fromkeys([levels[0], levels[-1]]))}" if levels else ""
        found = f"{len(self.table):,} detection(s) in {len(self.thresholds):,} recording(s){at}"
        return f"{found}: {self.folder / SUMMARY_FILE}"


def _lesson(first: FirstStep, examples: Examples, recording: Path, setup: Setup, seed: int) -> Lesson:
    surveyed = replace(setup, channel=examples.channel).survey({"": recording})[""]
    if surveyed.problem:
        raise InputError(surveyed.problem)
    audio = Audio.open(recording, examples.channel, surveyed.digest)
    key = digest_of(first.key, seed, audio.digest, examples.calls.tolist(), examples.unknown.tolist())
    shots = Shots(audio, examples.calls, examples.unknown, gaps_are_empty=False)
    return Lesson(key, shots, first.weights, seed)


def _outcomes(
    paths: Mapping[str, Path],
    recipe: Recipe,
    first: FirstStep,
    lesson: Lesson,
    setup: Setup,
    workers: Workers,
) -> Iterator[tuple[str, Outcome]]:
    surveyed = setup.survey({name: path for name, path in paths.items() if path.is_file()})
    jobs, names_by_key = [], dict[str, list[str]]()
    for name, path in paths.items():
        if name not in surveyed or surveyed[name].problem:
            problem = surveyed[name].problem if name in surveyed else "it is a broken link, or not a file."
            yield name, Outcome(error=problem)
            continue
        audio = Audio.open(path, setup.channel, surveyed[name].digest)
        key = digest_of(lesson.key, audio.digest)
        jobs.append(Job(key, name, recipe, partial(search_recording, lesson=lesson, audio=audio), first.job))
        names_by_key.setdefault(key, []).append(name)
    with closing(complete(jobs, setup.store, workers)) as outcomes:
        for job, outcome in outcomes:
            yield from ((name, outcome) for name in names_by_key[job.key])


def _rows(events: Events, threshold: float | None) -> pd.DataFrame:
    scores = np.full(len(events.times), np.nan) if events.scores is None else events.scores
    shown = np.array([float(f"{score:.6g}") for score in scores.tolist()])
    # People pick a threshold from the scores as the table shows them.
    kept = ~(scores < events.threshold) if threshold is None else shown >= threshold
    return pd.DataFrame({"start": events.times[kept, 0], "end": events.times[kept, 1], "score": shown[kept]})


def detect(
    audio: str | Path | Sequence[str | Path],
    examples: str | Path,
    recording: str | Path,
    *,
    label: str | Sequence[str] = (),
    out: str | Path = "detections",
    threshold: float | None = None,
    channel: int | None = None,
    system: SystemLike = "adaptive",
    settings: Mapping[str, Any] | None = None,
    train: str | Path | None = None,
    seed: int = 0,
    jobs: int | None = None,
    timeout: float | None = None,
    fresh: bool = False,
) -> Detections:
    """Search files and folders for the call that the table `examples` labels in `recording`.

    The other arguments are the options of `callmark detect`; `channel` counts from 1. A bad file raises
    nothing: see `Detections.skipped`.
    """
    if (threshold is not None and math.isnan(threshold)) or (channel is not None and channel < 1):
        raise InputError("The threshold must be a number, and channels count from 1.")
    paths = find_recordings([Path(place) for place in ([audio] if isinstance(audio, str | Path) else audio)])
    chosen_channel = None if channel is None else channel - 1
    labels = [label] if isinstance(label, str) else label
    shown = read_examples(Path(examples), Path(recording), labels, chosen_channel)
    entrant = entrant_of(system, settings)
    if not isinstance(entrant.system, Detector):
        raise InputError(f"{entrant.spec} is not a callmark.Detector, so it can't search recordings.")

    output = OutputFolder(Path(out), paths)
    searched_channel = shown.channel if chosen_channel is None else chosen_channel
    setup = Setup(output.folder, searched_channel, train=data_folder(train) if train else None)
    entrant = setup.in_its_generation(entrant, fresh)
    first = first_step(
        entrant, lambda: training_set(setup.train, replace(setup, channel=0)), seed, setup.store
    )
    lesson, workers = (
        _lesson(first, shown, Path(recording), setup, seed),
        Workers(jobs, limits=Limits(1, timeout)),
    )
    high = lesson.shots.audio.rate / 2 if math.isnan(shown.band[1]) else shown.band[1]
    found, thresholds, skipped = {}, {}, {}
    for name, outcome in _outcomes(paths, entrant.recipe, first, lesson, setup, workers):
        if outcome.error:
            skipped[name] = outcome.error.removeprefix(f"{paths[name].name}: ")
            if outcome.log:
                skipped[name] += f" (see {output.write_log(outcome.log)})"
            _log.warning("Skipped %s: %s", name, skipped[name])
            continue
        events = actions.events_of(outcome.arrays)
        if threshold is not None and events.scores is None:
            raise InputError(f"{entrant.spec} gives no scores, so leave out the threshold.")
        found[name] = _rows(events, threshold)
        thresholds[name] = events.threshold if threshold is None else threshold
        output.write_table(
            name,
            found[name].assign(low=shown.band[0], high=high, label=shown.label, channel=searched_channel),
        )
    if not found:
        name = min(skipped)
        raise InputError(f"No recording could be searched. {name}: {skipped[name]}")
    for name in skipped:
        output.remove_table(name)
    table = pd.concat(dict(sorted(found.items()))).droplevel(1).reset_index()
    table.columns = pd.Index(["Audiofilename", "Starttime", "Endtime", "Score"])
    output.write_summary(table)
    return Detections(table, thresholds, skipped, output.folder)
