"""Reuses the stored jobs and runs the others, each after the job that it needs."""

import hashlib
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import replace
from queue import Empty, SimpleQueue

from safetensors.numpy import save

from callmark.runner.consistency import InputLedger
from callmark.runner.jobs import Job, Outcome
from callmark.runner.store import UnitStore
from callmark.runner.workers import Workers

Outcomes = Generator[tuple[Job, Outcome], None, None]


def complete(jobs: Sequence[Job], store: UnitStore, workers: Workers, quiet: bool = False) -> Outcomes:
    """Yield each distinct job with its outcome, reused ones first. Failures are yielded but never stored.

    Progress goes to standard error unless `quiet`. Close the iterator to stop the workers early.
    """
    ledger, missing = InputLedger(), []
    first_steps = {job.needs.key: job.needs for job in jobs if job.needs}
    # Only weights are worth keeping: what `prepare` fetched may have gone since.
    trained = {
        key: _summary(stored)
        for key, job in first_steps.items()
        if (stored := store.reusable(job)) and stored.arrays
    }
    for job in {job.key: job for job in jobs}.values():
        stored, training = store.reusable(job), trained.get(job.needs.key) if job.needs else None
        # A unit that used trained weights is valid only with those very weights.
        if stored and stored.weights_digest == (training.weights_digest if training else ""):
            yield job, ledger.checked(job, stored)
        else:
            missing.append(job)
    if missing:
        with closing(_perform_all(missing, trained, store, workers, ledger)) as outcomes:
            yield from outcomes if quiet else _with_progress(outcomes, len(missing))


def _summary(first_step: Outcome) -> Outcome:
    """What the jobs that follow a first step take over from it: its inputs, and the hash of its weights."""
    weights = hashlib.sha256(save(first_step.arrays)).hexdigest() if first_step.arrays else ""
    return replace(first_step, arrays={}, weights_digest=weights)


def _with_first_step(first_step: Outcome, outcome: Outcome) -> Outcome:
    """A unit's outcome, with what its first step used and wrote added to its own."""
    return replace(
        outcome,
        inputs=first_step.inputs | outcome.inputs,
        written=sorted({*first_step.written, *outcome.written}),
        started=min(first_step.started, outcome.started),
        weights_digest=first_step.weights_digest,
    )


def _perform_all(
    jobs: list[Job], done: dict[str, Outcome], store: UnitStore, workers: Workers, ledger: InputLedger
) -> Outcomes:
    """`done` has the summaries of the first steps that needn't be done again."""
    waiting: dict[str, list[Job]] = defaultdict(list)
    ready = list(
        {job.needs.key: job.needs for job in jobs if job.needs and job.needs.key not in done}.values()
    )
    for job in jobs:
        (waiting[job.needs.key] if job.needs and job.needs.key not in done else ready).append(job)
    finished: SimpleQueue[tuple[Job, Future[Outcome]]] = SimpleQueue()
    with workers.started() as submit:

        def start(job: Job) -> None:
            submit(job).add_done_callback(lambda future: finished.put((job, future)))

        running = 0
        while ready or running:
            for job in ready:
                start(job)
            running, ready = running + len(ready) - 1, []
            job, future = _next(finished)
            outcome = ledger.checked(job, _outcome_of(future))
            if not outcome.error:
                outcome = _with_first_step(done[job.needs.key], outcome) if job.needs else outcome
                store.save(job, outcome)
            if job.key not in waiting:
                yield job, outcome
            elif outcome.error:
                yield from ((follower, outcome) for follower in waiting[job.key])
            else:
                done[job.key], ready = _summary(outcome), waiting[job.key]


def _next(finished: SimpleQueue[tuple[Job, Future[Outcome]]]) -> tuple[Job, Future[Outcome]]:
    """Waits in short spells, since on Windows Ctrl-C can't interrupt a wait."""
    while True:
        with suppress(Empty):
            return finished.get(timeout=0.2)


def _outcome_of(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except Exception as error:  # The cluster lost the job, or no worker could be started.
        return Outcome(error=f"{type(error).__name__}: {error}")


def _with_progress(outcomes: Iterator[tuple[Job, Outcome]], total: int) -> Iterator[tuple[Job, Outcome]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = "Units", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=4) as bar:
        task = bar.add_task("", total=total)
        for outcome in outcomes:
            bar.advance(task)
            yield outcome
