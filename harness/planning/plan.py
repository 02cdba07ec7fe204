"""What the plans of both tracks share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from callmark.audio import Audio
from callmark.contract import System
from callmark.datasets.loading import data_folder
from callmark.datasets.model import Provenance
from callmark.entrants import Entrant
from callmark.files import digest_of
from callmark.planning.setup import Setup
from callmark.results.records import DataSetRecord, RecordingRecord, Track
from callmark.running.jobs import Arrays, Job
from callmark.running.survey import Surveyed

Tables = dict[str, pd.DataFrame]


class Plan(ABC):
    """A data set made ready to run. `problems` names the recordings that no system is given, and why."""

    track: Track
    record: DataSetRecord
    reference_tables: Tables

    def __init__(self, source: str | Path, files: Mapping[str, Path], setup: Setup) -> None:
        self.setup, self._source, self._files = setup, source, files
        self.surveyed: dict[str, Surveyed] = setup.survey(files)
        self.problems = {name: found.problem for name, found in self.surveyed.items() if found.problem}

    @abstractmethod
    def accepts(self, system: System) -> bool: ...

    @abstractmethod
    def jobs(self, entrant: Entrant, seed: int) -> list[Job]: ...

    @abstractmethod
    def tables(self, finished: Mapping[str, Arrays]) -> Tables:
        """A run's files by name, from the arrays of its finished jobs by name."""

    def label(self, entrant: Entrant) -> str:
        return entrant.label

    def training_record(self, entrant: Entrant) -> dict[str, str]:
        """The fields of `run.json` that say what the entrant was trained on."""
        return {}

    def _audio(self, name: str) -> Audio:
        return Audio.open(self._files[name], self.setup.channel, self.surveyed[name].digest)

    def _describe(self, provenance: Provenance, names: list[str], **fields: Any) -> DataSetRecord:
        folder = data_folder(self._source)
        recordings = dict.fromkeys(names, RecordingRecord(seconds=0, digest="", file="")) | {
            name: RecordingRecord(
                seconds=found.seconds, digest=found.digest, file=os.path.relpath(self._files[name], folder)
            )
            for name, found in self.surveyed.items()
        }
        labels = {
            name: table.to_csv(index=False, lineterminator="\n")
            for name, table in self.reference_tables.items()
        }
        audio = {name: recording.digest for name, recording in recordings.items()}
        return DataSetRecord(
            **asdict(provenance),
            **fields,
            track=self.track,
            digest=digest_of(labels, audio, self.setup.channel, fields),
            source=str(self._source),
            folder=str(folder),
            channel=self.setup.channel,
            recordings=recordings,
        )
