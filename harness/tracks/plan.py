"""A data set made ready to run: what the plans of all tracks share."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from callmark.contract.audio import Audio
from callmark.contract.digests import digest_of
from callmark.contract.errors import InputError
from callmark.contract.system import System
from callmark.data.loading import data_folder
from callmark.data.model import Provenance
from callmark.data.recordings import Probed, probe_all, why_unsearchable
from callmark.formats.files import relative_path
from callmark.results.records import DataSetRecord, RecordingRecord
from callmark.runner.first_steps import TrainingSet
from callmark.runner.jobs import Arrays
from callmark.runner.units import Unit
from callmark.tracks.options import PlanOptions
from callmark.tracks.training import training_set
from callmark.tracks.tuning import Tuning

Tables = dict[str, pd.DataFrame]
"""Stored tables by file name."""

log = logging.getLogger("callmark")


class PlannedTrack(Protocol):
    """What a run needs to know of its track."""

    name: str
    plan_options: frozenset[str]

    @property
    def base_name(self) -> str: ...

    def refusal(self, system: System) -> str: ...


class Plan(ABC):
    """A subclass sets `reference_tables`, and then `record` with `describe`.

    `problems` names the recordings that no system is given, and why. They make every run incomplete.
    """

    record: DataSetRecord
    reference_tables: Tables

    def __init__(
        self,
        track: PlannedTrack,
        source: str | Path,
        files: Mapping[str, Path],
        options: PlanOptions,
        labelled_channel: int = 0,
    ) -> None:
        self.channel = labelled_channel if options.channel is None else options.channel
        self.track, self.options, self._source, self._files = track, options, source, files
        self.probed: dict[str, Probed] = probe_all(files, self.channel)
        self.problems = {
            name: fault for name, found in self.probed.items() if (fault := found.problem or found.loss)
        }

    @abstractmethod
    def units(self) -> list[Unit]:
        """The units of work, in the order to start them. None holds a label that it is scored on."""

    @abstractmethod
    def tables(self, finished: Mapping[str, Arrays]) -> Tables:
        """A run's files by name, from the arrays of its finished units by name."""

    def with_shots(self, count: int, draw: int) -> "Plan":
        """For a shot curve: this plan, with units that are given that many shots, from that draw."""
        raise InputError(f"The {self.record.track} track has no shots.")

    def tuning(self, tables: Tables) -> Tuning:
        """A run's tables, ready for `callmark tune`. It is given what the system was, and no scored label."""
        return Tuning(tables)

    def tasks(self) -> dict[str, dict[str, Any]]:
        """What each unit hands the system, by the unit's name."""
        return {unit.name: dict(getattr(unit.action, "keywords", {})) for unit in self.units()}

    def training(self) -> TrainingSet | None:
        """What `train` is given, or None on a track without that step."""
        return None

    def read_submission(self, path: Path, seconds: Mapping[str, float]) -> Tables:
        """A file from elsewhere as a run's tables. `seconds` has the recordings' lengths, where known."""
        raise InputError(f"The {self.record.track} track takes no files from elsewhere.")

    def audio(self, name: str) -> Audio:
        return self.probed[name].open()

    def nameless_audio(self, name: str) -> Audio:
        """The recording under its hash, where its file's name may tell what is in it."""
        found = self.probed[name]
        return found.open(name=found.digest[:16] + found.path.suffix.lower())

    def unscored_training_set(self, folder: Path | None) -> TrainingSet:
        """The training set in a folder, which is refused if it holds a scored recording."""
        return training_set(folder, self.channel, self.probed)

    def describe(
        self,
        provenance: Provenance,
        names: list[str],
        notes: list[str] | None = None,
        variant: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> DataSetRecord:
        """The record of the labelled recordings `names`. Its hash covers the labels, the audio and `fields`.

        `variant` has the options of `run`, by flag, that make this another benchmark than the data set's
        standard one. It then gets a name and a hash of its own, and no published figures.
        """
        flags = {"track": self.track.name} if f"-{self.track.name}" in provenance.name else {}
        flags |= {"label-column": self.options.label_column} if self.options.label_column else {}
        hashed = fields | {"variant": variant} if variant else fields
        if variant:
            words = (_variant_words(flag, value) for flag, value in variant.items())
            provenance = replace(provenance, name="-".join([provenance.name, *words]), edition="")
        folder = data_folder(self._source)
        recordings = dict.fromkeys(names, RecordingRecord(seconds=0, digest="", file="")) | {
            name: RecordingRecord(
                seconds=found.seconds,
                rate=found.rate,
                digest=found.digest,
                file=relative_path(self._files[name], folder),
            )
            for name, found in self.probed.items()
        }
        labels = {
            name: table.to_csv(index=False, lineterminator="\n")
            for name, table in self.reference_tables.items()
        }
        audio = {name: recording.digest for name, recording in recordings.items()}
        notes = [*(notes or []), *self._notes_on_silence()]
        for note in notes:
            log.warning("%s", note)
        return DataSetRecord(
            **asdict(provenance),
            **fields,
            track=self.track.name,
            digest=digest_of(labels, audio, self.channel, hashed),
            source=str(self._source),
            folder=str(folder),
            channel=self.channel,
            recordings=recordings,
            notes=notes,
            options={**flags, **(variant or {})},
        )

    def _notes_on_silence(self) -> list[str]:
        silent = [found for _, found in sorted(self.probed.items()) if found.is_silent]
        if not silent:
            return []
        return [f"Nothing can be heard in {len(silent)} recording(s), such as {why_unsearchable(silent[0])}"]


def _variant_words(flag: str, value: object) -> str:
    if isinstance(value, list):
        return "only-" + (value[0] if len(value) == 1 else f"{len(value)}-{flag}s")
    return flag if value is True else f"{str(value).replace(',', '-')}-{flag}"
