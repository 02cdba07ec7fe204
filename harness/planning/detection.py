"""The detection track: one job for each recording, which is given the labels up to the fifth shot only."""

import logging
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from callmark.audio import Audio
from callmark.contract import Detector, System
from callmark.datasets.dcase import SHOTS
from callmark.datasets.model import DetectionSet, Reference
from callmark.entrants import Entrant
from callmark.errors import InputError
from callmark.files import digest_of
from callmark.metrics import cutoff
from callmark.planning.first_steps import TrainingSet, first_step, training_set, trains
from callmark.planning.plan import Plan, Tables
from callmark.planning.setup import Setup
from callmark.running import actions
from callmark.running.jobs import Arrays, Job, unit_seed
from callmark.running.outputs import EDGE_TOLERANCE_SECONDS
from callmark.tasks import Shots, Spans, as_spans

log = logging.getLogger("callmark")


def shots_of(reference: Reference, audio: Audio) -> Shots:
    """Any other call that starts before the cutoff becomes unknown, so that it isn't taken for background."""
    end = cutoff(reference.calls, SHOTS)
    others = np.vstack([reference.unknown, reference.calls[SHOTS:]])
    others = np.minimum(others[others[:, 0] < end], end)
    return Shots(audio, np.minimum(reference.calls[:SHOTS], end), others[np.lexsort(others.T[::-1])])


def event_table(events: Mapping[str, Spans]) -> pd.DataFrame:
    times = np.vstack([as_spans([]), *events.values()])
    names = np.repeat(
        np.array([f"{name}.wav" for name in events], object), [len(spans) for spans in events.values()]
    )
    return pd.DataFrame({"Audiofilename": names, "Starttime": times[:, 0], "Endtime": times[:, 1]})


class DetectionPlan(Plan):
    track = "detection"

    def __init__(self, dataset: DetectionSet, source: str | Path, setup: Setup) -> None:
        super().__init__(source, dataset.audio, setup)
        self._training_folder = setup.train or dataset.training_folder
        self._references = {reference.name: reference for reference in reversed(dataset.references)}
        # A subset with nothing to find would score 0, and so would the harmonic mean of all.
        labelled = {reference.subset for reference in dataset.references if len(reference.calls) > SHOTS}
        kept = [reference for reference in dataset.references if reference.subset in labelled or not labelled]
        if unlabelled := sorted(
            {each.subset for each in dataset.references} - {each.subset for each in kept}
        ):
            log.warning(
                "Predicted but not scored, since only the shots are labelled: %s", ", ".join(unlabelled)
            )
        self.reference_tables = {"reference.csv": _reference_table(kept)}
        scored = bool(labelled)
        self.record = self._describe(dataset.provenance, sorted(self._references), scored=scored, shots=SHOTS)
        for name in self.surveyed.keys() - self.problems.keys():
            self._check_length(name)

    def _check_length(self, name: str) -> None:
        calls, seconds = self._references[name].calls, self.surveyed[name].seconds
        late = np.flatnonzero((calls[:, 0] >= seconds) | (calls[:, 1] > seconds + EDGE_TOLERANCE_SECONDS))
        if len(late):
            start, end = calls[late[0]]
            message = (
                f"{name}: POS event {late[0] + 1}, from {start:g} to {end:g} s, passes the audio's end at "
                f"{seconds:g} s. Check that the labels and the audio belong together."
            )
            if late[0] < SHOTS:
                self.problems[name] = message
            else:
                log.warning("%s", message)

    def accepts(self, system: System) -> bool:
        return isinstance(system, Detector)

    @cached_property
    def _training(self) -> TrainingSet:
        training = training_set(self._training_folder, self.setup)
        scored = {self._audio(name).digest: name for name in self.surveyed}
        for recording in (one for one in training.recordings if one.audio.digest in scored):
            raise InputError(
                f"The training file {recording.audio.name} is {scored[recording.audio.digest]}, which is "
                "scored. A system must not train on the labels that it is scored on: take it out."
            )
        return training

    @cached_property
    def _shots(self) -> dict[str, Shots]:
        # The longest go first, so that no worker is left with one at the end.
        names = sorted(
            self.surveyed.keys() - self.problems.keys(), key=lambda name: (-self.surveyed[name].seconds, name)
        )
        return {name: shots_of(self._references[name], self._audio(name)) for name in names}

    def label(self, entrant: Entrant) -> str:
        folder = self.setup.train if trains(entrant.system) else None
        return f"{entrant.label} train={'/'.join(folder.parts[-2:])}" if folder else entrant.label

    def training_record(self, entrant: Entrant) -> dict[str, str]:
        if not trains(entrant.system):
            return {}
        return {"training_digest": self._training.digest, "training_source": str(self.setup.train or "")}

    def jobs(self, entrant: Entrant, seed: int) -> list[Job]:
        first, jobs = first_step(entrant, lambda: self._training, seed, self.setup.store), []
        for name, shots in self._shots.items():
            task = name, shots.audio.digest, shots.calls.tolist(), shots.unknown.tolist()
            action = partial(
                actions.learn_and_detect, shots=shots, weights=first.weights, seed=unit_seed(seed, name)
            )
            jobs.append(Job(digest_of(first.key, seed, task), name, entrant.recipe, action, first.job))
        return jobs

    def tables(self, finished: Mapping[str, Arrays]) -> Tables:
        events = {name: actions.events_of(finished[name]) for name in sorted(finished)}
        tables = {"predictions.csv": event_table({name: found.predicted for name, found in events.items()})}
        scores = [found.scores for found in events.values() if found.scores is not None]
        if len(scores) == len(events) and any(each.size for each in scores):
            candidates = event_table({name: found.times for name, found in events.items()})
            tables["candidates.csv"] = candidates.assign(Score=np.concatenate(scores))
        return tables


def _reference_table(references: list[Reference]) -> pd.DataFrame:
    rows = [
        (reference.subset, reference.name, start, end, mark)
        for reference in sorted(references, key=lambda reference: (reference.subset, reference.name))
        for mark, spans in (("POS", reference.calls), ("UNK", reference.unknown))
        for start, end in spans.tolist()
    ]
    return pd.DataFrame(rows, columns=["Subset", "Recording", "Starttime", "Endtime", "Q"])
