"""Collects the outcomes of one system's run on one data set, and stores the run once all are in."""

import logging
import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from callmark.commands.run.currency import origin_of
from callmark.contract.settings import as_json
from callmark.formats.files import relative_path, safe_name
from callmark.plugins.configured import ConfiguredSystem
from callmark.plugins.inputs import OUTPUT, CurrentInputs
from callmark.plugins.neighbours import may_be_model_data
from callmark.results.identity import place_of
from callmark.results.reading import StoredRun
from callmark.results.records import Failure, RunRecord
from callmark.results.writing import save_run
from callmark.runner.command_outputs import own_outputs
from callmark.runner.consistency import with_one_version
from callmark.runner.first_steps import first_step, trains
from callmark.runner.jobs import Job, Outcome
from callmark.runner.units import jobs_of
from callmark.runner.workspace import Workspace
from callmark.tracks.plan import Plan
from callmark.tracks.registry import TRACKS

log = logging.getLogger("callmark")

_FAILURES_SHOWN = 5


@cache
def _harness_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {
        name: version(name) for name in ("callmark", "numpy", "soundfile", "av")
    }


def _log_name(unit: str) -> str:
    return f"logs/{safe_name(unit)}.log"


def _as_outputs(written: set[str]) -> dict[str, str]:
    """Entries for the record's `inputs`, so that no later run takes a checkpoint for new weights."""
    files = [name.removeprefix("file:") for name in written]
    return {f"{OUTPUT}:{file}": "" for file in files if may_be_model_data(file)}


@dataclass
class RunCollector:
    """One seed of one system on the data set stored in `folder`. `inputs` gives the libraries' versions."""

    plan: Plan
    folder: Path
    configured: ConfiguredSystem
    seed: int
    workspace: Workspace
    inputs: CurrentInputs
    outcomes: dict[str, Outcome] = field(default_factory=dict)

    @cached_property
    def jobs(self) -> list[Job]:
        """A job for each unit."""
        first = first_step(self.configured, self.plan.training, self.seed, self.workspace.store)
        return jobs_of(self.plan.units(), self.configured, first, self.seed)

    @property
    def is_full(self) -> bool:
        """Whether every job has its outcome."""
        return len(self.outcomes) == len(self.jobs)

    def save(self) -> StoredRun:
        """Store the run, say what failed, and let go of the outcomes."""
        outcomes, self.outcomes = with_one_version(self.outcomes), {}
        finished = {name: outcomes[name] for name in sorted(outcomes) if not outcomes[name].error}
        reasons = [outcome.error for outcome in outcomes.values() if outcome.not_run]
        is_not_run = bool(reasons) and len(reasons) == len(outcomes)
        failed = {name: Outcome(error=problem) for name, problem in self.plan.problems.items()}
        failed = {} if is_not_run else failed | {name: each for name, each in outcomes.items() if each.error}
        first = self.jobs[0].needs if finished else None
        training = (first and self.workspace.store.load(first.key)) or Outcome()
        system = self.configured.system
        record = RunRecord(
            **self._identity(),
            **self._usage(finished, training if training.arrays else None),
            settings=as_json(system.settings),
            seed=self.seed,
            status="not run" if is_not_run else "incomplete" if failed else "complete",
            reason=min(reasons) if is_not_run else "",
            failures=[
                Failure(unit=name, error=failed[name].error, log=_log_name(name)) for name in sorted(failed)
            ],
            outside_data=system.outside_data,
            ensemble=self._is_ensemble(),
            data_digest=self.plan.record.digest,
            code_digest=self.configured.digest,
            finished=datetime.now(UTC),
        )
        tables = self.plan.tables({name: outcome.arrays for name, outcome in finished.items()})
        logged = ({first.name: training} if first else {}) | finished
        logs = {_log_name(name): outcome.log for name, outcome in logged.items() if outcome.log}
        logs |= {_log_name(name): f"{one.log}\n{one.error}\n".lstrip() for name, one in failed.items()}
        run = save_run(self.folder, record, tables, logs)
        self._tell(record, run)
        return run

    def _is_ensemble(self) -> bool:
        """A system may name the one track on which it is an ensemble."""
        declared = self.configured.system.ensemble
        return declared == self.plan.track.base_name if declared in TRACKS else bool(declared)

    def _identity(self) -> dict[str, Any]:
        configured, results = self.configured, self.workspace.results
        origin = origin_of(configured, results)
        fields: dict[str, Any] = {
            "label": configured.label,
            "name": configured.name,
            "preset": configured.preset,
            "overrides": as_json(configured.overrides),
            "system": origin.source + configured.spec.removeprefix(configured.source),
            "source": origin.source,
            "source_place": origin.place,
            "source_digest": origin.digest,
        }
        training, folder = (
            self.plan.training() if trains(configured.system) else None,
            self.plan.options.train,
        )
        if training is not None:
            fields["training_digest"] = training.digest
        if training is not None and folder:
            fields["label"] += f" train={'/'.join(folder.parts[-2:])}"
            fields["training_source"] = relative_path(folder.resolve(), results.resolve().parent)
            fields["training_place"] = place_of(folder.resolve())
        return fields

    def _usage(self, units: Mapping[str, Outcome], training: Outcome | None) -> dict[str, Any]:
        """The record's fields for what the finished units and the training used."""
        steps = [*units.values(), *([training] if training else [])]
        written = {name for step in steps for name in step.written}
        inputs = {
            name: digest for step in steps for name, digest in step.inputs.items() if name not in written
        }
        outputs = _as_outputs(own_outputs(steps))
        inputs = dict(sorted({**self.configured.loader.inputs, **inputs, **outputs}.items()))
        times = [unit.comparable_seconds for unit in units.values()]
        return {
            "inputs": inputs,
            "libraries": _harness_versions() | self.inputs.versions(inputs),
            "device": ", ".join(sorted({step.device for step in steps})),
            "started": datetime.fromtimestamp(min(step.started for step in steps), UTC)
            if steps
            else datetime.now(UTC),
            "seconds": sum(unit.seconds for unit in units.values()),
            "comparable_seconds": sum(filter(None, times)) if times and None not in times else None,
            "training_seconds": training.seconds if training else 0.0,
            "peak_memory_bytes": max((step.peak_memory_bytes for step in steps), default=0),
        }

    def _tell(self, record: RunRecord, run: StoredRun) -> None:
        who = f"{run.record.label} on {self.plan.record.name}"
        if record.reason:
            log.warning("%s was not run: %s", who, record.reason)
        for failure in record.failures[:_FAILURES_SHOWN]:
            cause = failure.error.splitlines()[0]
            log.warning("%s failed on %s: %s (log: %s)", who, failure.unit, cause, run.folder / failure.log)
        if len(record.failures) > _FAILURES_SHOWN:
            log.warning(
                "%s failed on %d units in all: see %s", who, len(record.failures), run.folder / "logs"
            )
