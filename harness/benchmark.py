"""The front door: run systems on data sets, store the results and write the leaderboards."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from callmark.datasets.loading import data_folder
from callmark.demo import DEMO_NAMES
from callmark.entrants import SystemLike
from callmark.errors import InputError, unknown_name
from callmark.planning.choosing import plan_for
from callmark.planning.setup import Anchor, Setup
from callmark.reports.table import leaderboard
from callmark.reports.writing import report, terminal_text
from callmark.results.locking import results_lock
from callmark.results.reading import StoredRun, StoredSet, open_set
from callmark.results.writing import save_dataset
from callmark.running.isolation import Limits
from callmark.running.schedule import complete
from callmark.running.workers import Workers
from callmark.sweeps import choose_entrants
from callmark.tally import Tally


@dataclass(frozen=True)
class Benchmark:
    """What a call stored: its own `runs`, and their data `sets` with every system on them.

    It prints as their leaderboards.
    """

    sets: list[StoredSet]
    runs: list[StoredRun]
    text: str

    def __repr__(self) -> str:
        return self.text

    @property
    def failed(self) -> list[StoredRun]:
        """The runs in which a unit failed. Running again retries just those units."""
        return [run for run in self.runs if run.record.status == "incomplete"]

    def leaderboard(self, data: str | None = None) -> pd.DataFrame:
        """The board of the data set of that name; by default, of the first."""
        for stored in self.sets:
            if data in (None, stored.record.name):
                return leaderboard(stored)
        raise unknown_name("data set", str(data), (stored.record.name for stored in self.sets))


def published(results: Path, runs: list[StoredRun], folders: Sequence[Path]) -> Benchmark:
    """Write the leaderboards beside a results folder."""
    with results_lock(results):
        report(results)
        sets = [open_set(folder) for folder in dict.fromkeys(folders)]
        for stored in sets:
            stored.systems  # noqa: B018 - read now, while no other run can be writing
        return Benchmark(sets, runs, terminal_text(results, sets))


def run(
    data: str | Path | Sequence[str | Path] = (),
    systems: SystemLike | Sequence[SystemLike] = (),
    *,
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    train: str | Path | None = None,
    seeds: int = 1,
    jobs: int | None = None,
    threads: int = 1,
    timeout: float | None = None,
    scheduler: str | None = None,
    channel: int = 1,
    anchor: Anchor = "midpoint",
    fresh: bool = False,
    out: str | Path = ".",
) -> Benchmark:
    """Run `systems` (by default all) on `data` (by default both demos), into `out`/results and /leaderboards.

    `settings` gives values, and `sweep` lists of values, to each system that has the key; `system.key`
    addresses one. The other arguments are the options of `callmark run`. A failed unit raises nothing:
    see `Benchmark.failed`.
    """
    counts = seeds, threads, channel, 1 if jobs is None else jobs
    if not all(isinstance(count, Integral) and count >= 1 for count in counts) or not (
        timeout is None or timeout > 0
    ):
        raise InputError("seeds, jobs, threads and channel are whole numbers from 1, and timeout is over 0.")
    if anchor not in get_args(Anchor):
        raise unknown_name("anchor", anchor, get_args(Anchor))
    sources = list(data) if isinstance(data, Iterable) and not isinstance(data, str) else [data]
    sources = sources or list(DEMO_NAMES)
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        raise InputError("The data comes first, as a folder or a name, and then the systems.")
    chosen = systems if isinstance(systems, Sequence) and not isinstance(systems, str) else [systems]
    values = {key: [value] for key, value in (settings or {}).items()} | dict(sweep or {})
    setup = Setup(
        Path(out).expanduser() / "results", channel - 1, anchor, data_folder(train) if train else None
    )
    entrants = [setup.in_its_generation(entrant, fresh) for entrant in choose_entrants(chosen, values)]
    plans = [plan_for(source, setup) for source in sources]
    for entrant in entrants:
        if chosen and not any(plan.accepts(entrant.system) for plan in plans):
            layout, needed = (
                ("DCASE", "Detector") if plans[0].track == "detection" else ("RFCx", "Classifier")
            )
            raise InputError(
                f"{entrant.name} can't run on {sources[0]}: the set found there is in the {layout} layout, "
                f"which needs a callmark.{needed}."
            )
    plans = [plan for plan in plans if any(plan.accepts(entrant.system) for entrant in entrants)]
    folders = {plan: save_dataset(setup.results, plan.record, plan.reference_tables) for plan in plans}
    tallies = [
        Tally(plan, folders[plan], entrant, seed, plan.jobs(entrant, seed))
        for entrant in entrants
        for plan in plans
        if plan.accepts(entrant.system)
        for seed in range(seeds)
    ]
    runs = _perform(tallies, setup, Workers(jobs, scheduler, Limits(threads, timeout)))
    return published(setup.results, runs, list(folders.values()))


def _perform(tallies: list[Tally], setup: Setup, workers: Workers) -> list[StoredRun]:
    saved = {index: tally.save() for index, tally in enumerate(tallies) if not tally.jobs}
    wanted_by = defaultdict(list)
    for index, tally in enumerate(tallies):
        for job in tally.jobs:
            wanted_by[job.key].append(index)
    jobs = [job for tally in tallies for job in tally.jobs]
    with closing(complete(jobs, setup.store, workers)) as outcomes:
        for job, outcome in outcomes:
            for index in wanted_by[job.key]:
                tallies[index].outcomes[job.name] = outcome
                if tallies[index].is_full:
                    saved[index] = tallies[index].save()
    return [saved[index] for index in sorted(saved)]
