"""Finished units, one safetensors file each, and the rules for when one may be used again."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from callmark.formats.files import write_whole
from callmark.plugins.inputs import SUBPROCESSES, CurrentInputs
from callmark.plugins.loader import SystemLoader
from callmark.plugins.neighbours import Neighbours
from callmark.runner.jobs import Job, Outcome


@dataclass(frozen=True)
class UnitStore:
    """The units in `folder`. With `reuse`, the user vouches for systems that don't declare their inputs.

    Make one for each command: it looks at each input only once.
    """

    folder: Path
    reuse: bool = False
    _checks: dict[str, tuple[CurrentInputs, Neighbours]] = field(default_factory=dict, compare=False)
    _started: float = field(default_factory=time.time, compare=False)

    def path(self, key: str) -> Path:
        """The file of the job with this key."""
        return self.folder.absolute() / f"{key[:32]}.safetensors"

    def _unfinished_mark(self, key: str) -> Path:
        """This file exists until the job's run has finished. It lists the run's logs beside the system."""
        return self.path(key).with_suffix(".unfinished")

    def load(self, key: str) -> Outcome | None:
        """The stored outcome, valid or not. None if it is missing, or a power cut left it unreadable."""
        try:
            with safe_open(self.path(key), "numpy") as file:
                notes, names = json.loads(file.metadata()["outcome"]), file.keys()
                return Outcome({name: file.get_tensor(name) for name in names}, **notes)
        except (FileNotFoundError, SafetensorError, KeyError):
            return None

    def reusable(self, job: Job) -> Outcome | None:
        """The stored outcome, if it may stand in for doing the job.

        Every input must be as it was. Work of a finished run also needs `depends` on the system, or `reuse`,
        since some inputs can't be seen.
        """
        loader = job.loader
        is_vouched_for = self.reuse or loader.declares_inputs
        outcome = self.load(job.key) if is_vouched_for or self._unfinished_mark(job.key).exists() else None
        if outcome is None:
            return None
        current, neighbours = self._checks_for(loader)
        inputs = {**loader.inputs, **outcome.inputs}
        if current.changed(outcome.inputs) or neighbours.may_have_changed(
            outcome.started, inputs, outcome.written, is_vouched_for
        ):
            return None
        if SUBPROCESSES in inputs and not is_vouched_for:
            # A compiled program can read a text file that no script mentions.
            logs = self._unfinished_mark(job.key).read_text(encoding="utf-8").splitlines()
            if neighbours.has_text_changed(outcome.started, apart_from=[*inputs, *outcome.written, *logs]):
                return None
        return replace(outcome, is_reused=True)

    def _checks_for(self, loader: SystemLoader) -> tuple[CurrentInputs, Neighbours]:
        if loader.code_key not in self._checks:
            self._checks[loader.code_key] = loader.current_inputs(), loader.neighbours()
        return self._checks[loader.code_key]

    def save(self, job: Job, outcome: Outcome) -> None:
        """Store a job's outcome, as part of a run that has yet to finish."""
        notes = {one.name: getattr(outcome, one.name) for one in fields(outcome) if one.name != "arrays"}
        write_whole(self.path(job.key), save(outcome.arrays, {"outcome": json.dumps(notes)}))
        if not job.loader.declares_inputs:
            ran_programs = SUBPROCESSES in outcome.inputs
            logs = self._checks_for(job.loader)[1].likely_logs(self._started) if ran_programs else []
            self._unfinished_mark(job.key).write_text("\n".join(logs), encoding="utf-8")

    def finish(self, jobs: Iterable[Job], unfinished: Iterable[Job] = ()) -> None:
        """Mark `jobs` as part of a finished run, apart from the `unfinished` ones and their first steps."""
        for key in _keys(jobs) - _keys(unfinished):
            self._unfinished_mark(key).unlink(missing_ok=True)


def _keys(jobs: Iterable[Job]) -> set[str]:
    return {each.key for job in jobs for each in (job, job.needs) if each}
