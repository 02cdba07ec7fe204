"""Runs jobs in workers, so that a crash or a hang costs one unit, and no unit sees another's memory."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field

from callmark.runner.jobs import Job, Outcome
from callmark.runner.supervisor import Worker

# The last two size XLA's thread pool.
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
    "PJRT_NPROC",
    "NPROC",
)
_PREALLOCATION_VARIABLE = "XLA_PYTHON_CLIENT_PREALLOCATE"
# Dask's nanny sets some of these, even in the notebook that starts a cluster, so no inherited value counts.
_FIXED_VARIABLES = {
    "PYTHONHASHSEED": "0",
    # On Windows, printing a letter outside the local code page would otherwise fail a unit.
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    # glibc would hand each large array back to the kernel, and fault it in again at the next step.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}


@dataclass(frozen=True)
class Limits:
    """What one unit may use: threads, and seconds."""

    threads: int = 1
    timeout: float | None = None

    def variables(self) -> dict[str, str]:
        """The workers' environment variables. Only JAX's use of GPU memory is left to the user."""
        preallocation = {_PREALLOCATION_VARIABLE: os.environ.get(_PREALLOCATION_VARIABLE, "false")}
        return _FIXED_VARIABLES | preallocation | dict.fromkeys(_THREAD_VARIABLES, str(self.threads))


@dataclass
class _WorkerPool:
    """One run's workers in this process. Each calling thread borrows one for a job."""

    idle: list[Worker] = field(default_factory=list)
    busy: set[Worker] = field(default_factory=set)
    is_dismissed: bool = False


_pools: dict[str, _WorkerPool] = {}
_lock = threading.Lock()


def perform(run_id: str, job: Job, variables: Mapping[str, str], timeout: float | None) -> Outcome:
    """Do one job of the run `run_id`, and wait for it. Local threads and Dask's threads call this alike."""
    with _lock:
        pool = _pools.setdefault(run_id, _WorkerPool())
        if pool.is_dismissed:
            return Outcome(error="the run was stopped")
        worker = next((worker for worker in pool.idle if worker.can_take(job)), None)
        if worker:
            pool.idle.remove(worker)
        else:
            if pool.idle:
                pool.idle.pop(0).close()
            worker = Worker(job.loader, variables)
        pool.busy.add(worker)
    try:
        return worker.perform(job, timeout)
    finally:
        with _lock:
            pool.busy.remove(worker)
            if pool.is_dismissed:
                worker.close()
            else:
                pool.idle.append(worker)


def dismiss(run_id: str) -> None:
    """End a run's workers, whatever they are doing."""
    with _lock:
        pool = _pools.setdefault(run_id, _WorkerPool())
        pool.is_dismissed = True
        for worker in pool.busy:
            worker.kill()
        while pool.idle:
            pool.idle.pop().close()
