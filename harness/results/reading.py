"""Open a results folder."""

import os
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from callmark.contract.digests import sorted_paths
from callmark.contract.errors import InputError
from callmark.results import format1
from callmark.results.records import Currency, DataSetRecord, RunRecord, read_record
from callmark.results.tables import read_stored_table


@dataclass(frozen=True)
class StoredRun:
    """One seed's folder. A run that is not complete holds only what its finished units gave."""

    folder: Path
    record: RunRecord

    def table(self, name: str, text_columns: Collection[str] | None = None) -> pd.DataFrame | None:
        """The stored table of this file name, or None if there is none.

        `text_columns` are read as text and the others as floats; by default, each as it was written.
        Raises `InputError` if the file is no longer what was stored.
        """
        if self.record.tables is None and self.record.status == "complete":
            format1.check_run_table(self.folder / name)
        return read_stored_table(self.folder / name, self.record, text_columns)

    def predictions(self) -> pd.DataFrame:
        """The run's `predictions.csv`. docs/results-format.md gives its columns on each track."""
        table = self.table("predictions.csv")
        if table is None:
            raise InputError(f"{self.folder} has no predictions.csv. Run it again or remove that folder.")
        return table


@dataclass(frozen=True)
class StoredSet:
    """One version of one data set, and every run on it."""

    folder: Path
    record: DataSetRecord

    def table(self, name: str, text_columns: Collection[str] | None = None) -> pd.DataFrame | None:
        """The stored table of this file name, or None if there is none.

        `text_columns` are read as text and the others as floats; by default, each as it was written.
        Raises `InputError` if the file is no longer what was stored.
        """
        return read_stored_table(self.folder / name, self.record, text_columns)

    @cached_property
    def runs(self) -> list[StoredRun]:
        """Every stored run, including the seeds that `systems` leaves out."""
        paths = sorted_paths(self.folder.glob("*/seed-*/run.json"))
        runs = [StoredRun(path.parent, read_record(path, RunRecord)) for path in paths]
        for run in runs:
            if run.record.data_digest not in (self.record.digest, self.record.digest_without_audio):
                raise InputError(f"{run.folder} was run on another version of this data set. Remove it.")
        format1.mark_older_code([run.record for run in runs])
        return runs

    @cached_property
    def systems(self) -> dict[str, list[StoredRun]]:
        """The runs of each leaderboard row, by seed. Seeds from older code or training data are left out."""
        by_label = defaultdict(list)
        for run in self.runs:
            by_label[run.record.label].append(run)
        return {label: _of_newest_version(runs) for label, runs in sorted(by_label.items())}

    def currency(self, label: str) -> Currency:
        """Whether a row came from its system as that was when it last ran into this results folder.

        "older code" means that something which the row used had changed by then, and "unverified" that
        this could not be ruled out.
        """
        return self.systems[label][0].record.currency


def _of_newest_version(runs: list[StoredRun]) -> list[StoredRun]:
    def version(run: StoredRun) -> object:
        return run.record.code_digest, run.record.training_digest, run.record.settings, run.record.currency

    newest = version(max(runs, key=lambda run: run.record.finished))
    by_seed = {run.record.seed: run for run in reversed(runs) if version(run) == newest}
    return [by_seed[seed] for seed in sorted(by_seed)]


def location_file(folder: Path) -> Path:
    """Where the absolute path of a stored data set's audio is noted, outside what gets published."""
    return folder.parent / ".work" / "locations" / folder.name


def open_set(folder: Path) -> StoredSet:
    """The data set stored in `folder`. Its record's `folder` is made absolute."""
    record, noted = read_record(folder / "dataset.json", DataSetRecord), location_file(folder)
    audio = Path(os.path.normpath(folder.resolve().parent.parent / record.folder))
    if not audio.is_dir() and noted.is_file():
        audio = Path(noted.read_text(encoding="utf-8"))
    if record.tables is None:
        format1.check_references(folder, record)
    return StoredSet(folder, record.model_copy(update={"folder": str(audio)}))


def open_results(results: str | Path = "results") -> list[StoredSet]:
    """Every data set in a results folder, or the one that the folder itself is."""
    results = Path(results)
    paths = list(results.glob("dataset.json")) or sorted_paths(results.glob("*/dataset.json"))
    if not paths and any(results.glob("results/*/dataset.json")):
        raise InputError(f"{results} is the folder above the results. Name {results / 'results'}.")
    if not paths:
        raise InputError(f"{results} holds no results. Make some with `callmark run`, or name their folder.")
    return [open_set(path.parent) for path in paths]
