"""The code that runs in a worker. It exchanges pickled messages with the run over stdin and stdout.

A worker is a server that forks a process for each unit, and never sees a job or a system itself. Where
forking is not safe, the worker is that process, and is started anew for each unit.
"""

import faulthandler
import gc
import importlib
import os
import pickle
import queue
import shutil
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import psutil

from callmark.contract.errors import InputError, NotRunError
from callmark.plugins.libraries import is_installed, loaded_files
from callmark.runner import processes
from callmark.runner.jobs import Job, Outcome
from callmark.runner.stopwatch import StartUpClock
from callmark.runner.tracing import Tracer, Usage

_SECONDS_WORTH_A_COLLECTION = 0.5
# Importing these starts no thread and opens no device, unlike JAX and PyTorch.
_SAFE_TO_FORK = {
    "callmark",
    "cloudpickle",
    "librosa",
    "numpy",
    "pandas",
    "pydantic",
    "pydantic_core",
    "scipy",
    "sklearn",
}


@dataclass(frozen=True)
class Start:
    """Asks for a fresh process, with `scratch` as its temporary folder and the modules `preload` imported.

    `own_variables` are the environment variables that callmark sets for it.
    """

    scratch: Path
    preload: list[str]
    own_variables: list[str]


@dataclass(frozen=True)
class Ready:
    """The process has started, and waits for jobs."""

    pid: int


@dataclass(frozen=True)
class Answer:
    """A job's outcome, what the process has used, and the modules that the next one may have preloaded."""

    outcome: Outcome
    usage: Usage
    preload: list[str]


@dataclass(frozen=True)
class Ended:
    """The process is gone, with this exit code."""

    code: int


class _Channel:
    def __init__(self) -> None:
        self._incoming, self._outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        # From here on, a system finds no input, and what it prints goes to the log.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def receive(self) -> Any:
        return pickle.load(self._incoming)

    def send(self, message: object) -> None:
        self._outgoing.write(pickle.dumps(message))
        self._outgoing.flush()


def serve(folder: str, forks: bool) -> None:
    """Serve until the run is gone. `folder` was made for this worker, and is all that it deletes."""
    channel, run = _Channel(), os.getppid()
    faulthandler.enable()
    with suppress(EOFError, BrokenPipeError):
        while True:
            start: Start = channel.receive()
            if not forks:
                _perform_jobs(channel, start, folder)
            _preload(start.preload)
            pid = os.fork()
            if pid == 0:
                _perform_jobs(channel, start, folder)
            code = processes.wait_for_fork(pid, run)
            processes.kill_group(pid)
            channel.send(Ended(code))
    shutil.rmtree(folder, ignore_errors=True)


def _preload(modules: list[str]) -> None:
    for name in modules:
        # A module that can't be imported on its own is simply imported by each unit.
        with suppress(Exception):
            importlib.import_module(name)
    # The collector would otherwise touch every object, and make each fork copy its memory.
    gc.freeze()


def _perform_jobs(channel: _Channel, start: Start, folder: str) -> NoReturn:
    try:
        processes.lead_own_group()
        os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(start.scratch)))
        tempfile.tempdir = None
        messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=_listen, args=(channel, messages, folder), daemon=True).start()
        channel.send(Ready(os.getpid()))
        preloaded, clock, tracer = set(sys.modules), StartUpClock(), None
        while True:
            job, timeout = pickle.loads(messages.get())
            tracer = tracer or Tracer(job.loader, start.scratch, start.own_variables)
            outcome = _perform(job, timeout, clock)
            channel.send(Answer(outcome, tracer.usage(), _worth_preloading(preloaded)))
            # A system in a reference cycle would keep its spectrogram through the next units.
            if outcome.seconds > _SECONDS_WORTH_A_COLLECTION:
                gc.collect()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _listen(channel: _Channel, messages: "queue.SimpleQueue[bytes]", folder: str) -> None:
    try:
        while True:
            messages.put(channel.receive())
    finally:
        # The run is gone, perhaps killed: nothing that it started may outlive it.
        shutil.rmtree(folder, ignore_errors=True)
        processes.kill_tree(psutil.Process())


def _perform(job: Job, timeout: float | None, clock: StartUpClock) -> Outcome:
    if timeout:
        faulthandler.dump_traceback_later(timeout)
    try:
        system = job.loader.build()
        began, start_up = time.perf_counter(), clock.seconds
        outcome = Outcome(job.action(system))
        seconds = time.perf_counter() - began
        return replace(
            outcome,
            seconds=seconds,
            comparable_seconds=max(seconds - (clock.seconds - start_up), 0.0),
            peak_memory_bytes=processes.peak_memory_bytes(),
            device=_device(),
        )
    except NotRunError as reason:
        return Outcome(error=str(reason) or "no reason given", not_run=True)
    except InputError as error:
        return Outcome(error=str(error))
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return Outcome(error=f"{type(error).__name__}: {error}")
    finally:
        faulthandler.cancel_dump_traceback_later()


def _worth_preloading(preloaded: set[str]) -> list[str]:
    def is_safe(name: str, file: str) -> bool:
        top = name.partition(".")[0]
        if top == "callmark":
            return not name.startswith("callmark.systems")
        return (top in _SAFE_TO_FORK or top in sys.stdlib_module_names) and is_installed(file)

    return [name for name, file in loaded_files().items() if name not in preloaded and is_safe(name, file)]


def _device() -> str:
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if torch and torch.cuda.is_initialized():
        return str(torch.cuda.get_device_name())
    return str(jax.devices()[0].device_kind) if jax else "cpu"
