"""The survey track's units: one for each target and draw, which is given five examples and no other label."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from callmark.contract.audio import Audio
from callmark.contract.digests import digest_of
from callmark.contract.errors import InputError
from callmark.contract.joining import join_shots
from callmark.contract.tasks import Shots, as_spans
from callmark.data.model import SHOTS, SurveySet
from callmark.data.recordings import Probed, why_unsearchable
from callmark.runner.first_steps import TrainingSet
from callmark.runner.jobs import Arrays
from callmark.runner.units import Unit
from callmark.tracks.file_scores import some_of
from callmark.tracks.options import PlanOptions, chosen_names
from callmark.tracks.outputs import EDGE_TOLERANCE_SECONDS
from callmark.tracks.plan import Plan, PlannedTrack, Tables
from callmark.tracks.survey.draws import DRAWS, MOST_DRAWS, draw_examples, review_half
from callmark.tracks.survey.files import read_events
from callmark.tracks.survey.searching import Reviewing, learn_and_search
from callmark.tracks.survey.tables import (
    BOXES,
    EXAMPLES,
    PREDICTIONS,
    PRESENCE,
    UNIT,
    UNSCORED,
    SurveyLabels,
    labels_of,
    predictions_table,
)
from callmark.tracks.survey.tuning import SurveyTuning

_HOLDS_EXAMPLES, _REVIEWED, _UNHEARD = "examples", "review", "unheard"


@dataclass(frozen=True)
class _Task:
    """`unscored` gives the reason for each recording that is not scored."""

    target: str
    draw: int
    examples: pd.DataFrame
    unscored: dict[str, str]

    @property
    def name(self) -> str:
        return f"{self.target} draw {self.draw}"


def _protocol(options: PlanOptions) -> dict[str, int]:
    """The options that differ from the standard protocol."""
    if (
        not 1 <= (DRAWS if options.draws is None else options.draws) <= MOST_DRAWS
        or (options.reviews or 0) < 0
    ):
        raise InputError(f"--draws runs from 1 to {MOST_DRAWS}, and --reviews from 0.")
    draws = None if options.draws == DRAWS else options.draws
    chosen = {"draws": draws, "reviews": options.reviews, "spread": options.spread or None}
    return {name: value for name, value in chosen.items() if value is not None}


def unheard_recordings(examples: pd.DataFrame, probed: Mapping[str, Probed]) -> list[str]:
    """The recordings that are silent, or whose rate is too low for the band of the `examples`."""
    low, high = examples[["low", "high"]].median()
    band = None if np.isnan(low + high) else (low, high)
    return [name for name, found in probed.items() if why_unsearchable(found, band)]


class SurveyPlan(Plan):
    def __init__(
        self, track: PlannedTrack, dataset: SurveySet, source: str | Path, options: PlanOptions
    ) -> None:
        self._protocol, self._most_shots = _protocol(options), max(options.shots, default=SHOTS)
        self._count = self._most_shots
        super().__init__(track, source, dataset.audio, options, dataset.channel)
        self._dataset = dataset
        self._calls = dict(list(dataset.boxes[dataset.boxes["certain"]].groupby("target")))
        self._targets = self._chosen_targets(source)
        tasks = [
            self._task(target, draw) for target in self._targets for draw in range(options.draws or DRAWS)
        ]
        self._tasks = {task.name: task for task in tasks}
        self.reference_tables = self._reference_tables()
        variant = {**({} if options.shots else self._protocol), **options.part}
        self.record = self.describe(
            dataset.provenance, sorted(dataset.presence.index), self._notes(), variant
        )
        self._check_lengths()

    def _chosen_targets(self, source: str | Path) -> list[str]:
        chosen = chosen_names("target", self.options.subsets, self._dataset.targets)
        targets = [target for target in self._dataset.targets if target in chosen]
        most = {target: self._calls[target]["recording"].value_counts().max() for target in targets}
        self._too_rare = [target for target in targets if most[target] < self._most_shots]
        if self._too_rare == targets:
            raise InputError(
                f"{source}: no recording has {self._most_shots} boxes of a target. Ask for fewer shots."
            )
        return [target for target in targets if target not in self._too_rare]

    def with_shots(self, count: int, draw: int) -> "SurveyPlan":
        """Fewer shots are the first of the draw's, so the recordings that are scored stay the same."""
        plan = copy(self)
        plan._count, plan._tasks = (
            count,
            {name: task for name, task in self._tasks.items() if task.draw == draw},
        )
        return plan

    def tuning(self, tables: Tables) -> SurveyTuning:
        return SurveyTuning(tables, self.reference_tables[EXAMPLES])

    def tasks(self) -> dict[str, dict[str, Any]]:
        return {
            name: {
                "shots": replace(join_shots(given["examples"]), unlabelled=given["recordings"]),
                "recordings": given["recordings"],
            }
            for name, given in super().tasks().items()
        }

    def _examples(self, target: str, draw: int) -> pd.DataFrame:
        return draw_examples(self._calls[target], target, draw, self.options.spread, self._most_shots)

    def _example_recordings(self, examples: pd.DataFrame) -> list[str]:
        """The recordings that a unit with these `examples` doesn't search."""
        return examples["recording"].tolist()

    def _task(self, target: str, draw: int) -> _Task:
        examples = self._examples(target, draw)
        unheard = [name for name in unheard_recordings(examples, self.probed) if name not in self.problems]
        unscored = dict.fromkeys(unheard, _UNHEARD)
        unscored |= dict.fromkeys(self._example_recordings(examples), _HOLDS_EXAMPLES)
        if self.options.reviews is not None:
            present = self._dataset.presence[target].drop(list(unscored))
            unscored |= dict.fromkeys(review_half(present, target, draw), _REVIEWED)
        return _Task(target, draw, examples, dict(sorted(unscored.items())))

    def _reference_tables(self) -> Tables:
        dataset, tasks = self._dataset, self._tasks.values()
        boxes = dataset.boxes[dataset.boxes["target"].isin(self._targets)]
        presence = [
            (target, name)
            for target in self._targets
            for name in sorted(dataset.presence.index[dataset.presence[target]])
        ]
        examples = pd.concat([task.examples.assign(draw=task.draw) for task in tasks])
        unscored = [(task.target, task.draw, *item) for task in tasks for item in task.unscored.items()]
        return {
            BOXES: boxes[["target", "recording", "start", "end", "low", "high", "certain"]].astype(
                {"certain": int}
            ),
            PRESENCE: pd.DataFrame(presence, columns=["target", "recording"]),
            EXAMPLES: examples[[*UNIT, "recording", "start", "end", "low", "high"]],
            UNSCORED: pd.DataFrame(unscored, columns=[*UNIT, "recording", "reason"]),
        }

    def _notes(self) -> list[str]:
        unheard = sorted(
            {
                name
                for task in self._tasks.values()
                for name, reason in task.unscored.items()
                if reason == _UNHEARD
            }
        )
        causes = {
            "Not searched or scored for a target, being silent or at too low a rate for it": unheard,
            f"Left out, since no recording has {self._most_shots} of their boxes": self._too_rare,
        }
        return [f"{cause}: {some_of(names)}." for cause, names in causes.items() if names]

    def _check_lengths(self) -> None:
        for name, end in self._dataset.boxes.groupby("recording")["end"].max().items():
            found = self.probed.get(str(name))
            if found and found.seconds and end > found.seconds + EDGE_TOLERANCE_SECONDS:
                message = (
                    f"{name}: a box ends at {end:g} s, past the audio's end at {found.seconds:g} s. "
                    "Check that the labels and the audio belong together."
                )
                self.problems.setdefault(str(name), message)

    @cached_property
    def labels(self) -> SurveyLabels:
        return labels_of(
            self.reference_tables, {name: one.seconds for name, one in self.record.recordings.items()}
        )

    @cached_property
    def _training(self) -> TrainingSet:
        return self.unscored_training_set(self.options.train)

    def training(self) -> TrainingSet:
        return self._training

    @cached_property
    def _recordings(self) -> dict[str, Audio]:
        """Files are often named and sorted by species, so a system gets them by their hashes."""
        usable = {name: self.nameless_audio(name) for name in self.probed.keys() - self.problems.keys()}
        return dict(sorted(usable.items(), key=lambda item: (item[1].name, item[0])))

    def _searched(self, task: _Task) -> list[str]:
        return [name for name in self._recordings if name not in task.unscored]

    def _reviewing(self, task: _Task) -> Reviewing | None:
        if self.options.reviews is None:
            return None
        names = [name for name in self._recordings if task.unscored.get(name) == _REVIEWED]
        boxes = self._calls[task.target]
        calls = [as_spans(boxes.loc[boxes["recording"] == name, ["start", "end"]]) for name in names]
        return Reviewing([self._recordings[name] for name in names], calls, self.options.reviews)

    def _shots(self, name: str, boxes: pd.DataFrame) -> Shots:
        audio, bands = self._recordings[name], boxes[["low", "high"]].to_numpy(float)
        calls = np.minimum(boxes[["start", "end"]].to_numpy(float), audio.duration)
        return Shots(audio, calls, gaps_are_empty=False, bands=None if np.isnan(bands).all() else bands)

    def _unit(self, task: _Task) -> Unit:
        drawn = task.examples.head(self._count).sort_index()
        examples = [self._shots(str(name), boxes) for name, boxes in drawn.groupby("recording")]
        searched, reviewing = [self._recordings[name] for name in self._searched(task)], self._reviewing(task)
        given = digest_of(
            [shots.audio.digest for shots in examples],
            drawn.to_csv(index=False, lineterminator="\n"),
            [audio.digest for audio in searched],
            reviewing
            and [
                [audio.digest for audio in reviewing.recordings],
                [calls.tolist() for calls in reviewing.calls],
                reviewing.count,
            ],
        )
        return Unit(
            task.name,
            given,
            partial(learn_and_search, examples=examples, recordings=searched, reviewing=reviewing),
        )

    def units(self) -> list[Unit]:
        return [
            self._unit(task)
            for task in self._tasks.values()
            if self.problems.keys().isdisjoint(task.examples["recording"])
        ]

    def _events(self, task: _Task, arrays: Arrays) -> pd.DataFrame:
        names = np.array(self._searched(task), object)[arrays["recording"].astype(np.intp)]
        events = pd.DataFrame(arrays["times"], columns=["start", "end"])
        events = events.assign(
            target=task.target, draw=task.draw, recording=names, predicted=arrays["predicted"]
        )
        events["score"] = arrays.get("scores", np.nan)
        return events.sort_values(["recording", "start", "end"])

    def tables(self, finished: Mapping[str, Arrays]) -> Tables:
        found = [self._events(task, finished[name]) for name, task in self._tasks.items() if name in finished]
        if not found:
            return {}
        events = pd.concat(found, ignore_index=True)
        return {
            PREDICTIONS: predictions_table(
                events.drop(columns="score") if events["score"].isna().any() else events, self._protocol
            )
        }

    def read_submission(self, path: Path, seconds: Mapping[str, float]) -> Tables:
        return {PREDICTIONS: predictions_table(read_events(path, self.labels, seconds), self._protocol)}
