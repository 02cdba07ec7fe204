"""Starts a worker process, hands it jobs, and notices when it hangs or dies.

It is a plain subprocess, not a multiprocessing child, so the caller's script needs no main guard and a
system may start processes itself.
"""

import math
import os
import pickle
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, cast

import psutil

from callmark.contract.digests import stamp_of
from callmark.plugins.inputs import CALLMARK
from callmark.plugins.loader import SystemLoader
from callmark.runner import processes
from callmark.runner.child import Ended, Start
from callmark.runner.command_outputs import CommandFolder
from callmark.runner.jobs import CHANGED, Job, Outcome
from callmark.runner.tracing import Usage

# Rarer garbage collections take a fifth off importing JAX.
_START = (
    "import gc, sys; folder, forks, *sys.path[:] = sys.argv[1:]; del sys.argv[1:]; gc.set_threshold(10_000); "
    "from callmark.runner.child import serve; serve(folder, forks == 'True')"
)
_LOG_TAIL_BYTES = 100_000
_POLLING_SECONDS = 0.1


class _DiedError(Exception):
    """The unit's process, or the whole worker, has ended. The argument is the exit code."""


def _listen(answers: IO[bytes], messages: "queue.SimpleQueue[Any]") -> None:
    with answers, suppress(Exception):
        while True:
            messages.put(pickle.load(answers))
    messages.put(None)


class Worker:
    """Performs the jobs of one system, each in a fresh process unless they may share one.

    `variables` are set in its environment.
    """

    def __init__(self, loader: SystemLoader, variables: Mapping[str, str]) -> None:
        self.code_key, self._inputs = loader.code_key, loader.current_inputs()
        self._folder = processes.new_worker_folder()
        self._log = (self._folder / processes.LOG_NAME).open("a+b", buffering=0)
        self._variables, self._forks = variables, processes.CAN_FORK
        self._preload: list[str] = []
        self._process: processes.ProcessTree | None = None
        self._process_started, self._scratch, self._group = 0.0, self._folder / "scratch", ""
        self._rows_served: set[str] = set()
        self._is_killed, self._killing = False, threading.Lock()
        self._start_server()

    def _start_server(self) -> None:
        self._started = time.time()
        self._server = subprocess.Popen(
            [sys.executable, "-u", "-c", _START, str(self._folder), str(self._forks), *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, **self._variables},
            **processes.detached(),
        )
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=_listen, args=(self._server.stdout, self._messages), daemon=True).start()

    def can_take(self, job: Job) -> bool:
        """Whether the job is of this worker's system."""
        return job.loader.code_key == self.code_key

    def perform(self, job: Job, timeout: float | None) -> Outcome:
        """Do the job within `timeout` seconds, and return its outcome with its log and its inputs."""
        try:
            if job.process_group != self._group or self._server.poll() is not None:
                self._end_process()
            if self._process is None:
                self._start_process(job.process_group)
            # Windows writes at the position that the worker shares with this process, not at the end.
            self._log.truncate(self._log.seek(0))
            folder = CommandFolder(job.loader)
            self._send(pickle.dumps((job, timeout)))
            # The extra moment lets the process print where it hangs.
            answer = self._receive((timeout or math.inf) + _POLLING_SECONDS)
            self._preload = answer.preload
            answer.usage.written |= folder.written()
            outcome = self._with_usage(answer.outcome, answer.usage, job)
        except TimeoutError:
            outcome = Outcome(error=f"no result within the time-out of {timeout:g} s")
            self._kill_server()
            self._end_process()
        except _DiedError as death:
            outcome = Outcome(error=f"the worker died ({processes.describe_exit(death.args[0])})")
        if not job.process_group or CHANGED in outcome.inputs.values():
            self._end_process()
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
        return replace(outcome, log=self._log.read().decode(errors="replace").replace("\r\n", "\n"))

    def _start_process(self, group: str) -> None:
        with self._killing:
            # Without forks, the server was the last unit's process.
            if self._server.poll() is not None and not self._is_killed:
                self._close_requests()
                self._start_server()
        self._scratch = Path(tempfile.mkdtemp(dir=self._folder))
        self._group, self._process_started, self._rows_served = group, time.time(), set()
        self._send(Start(self._scratch, self._preload, [*self._variables, "TMPDIR", "TEMP", "TMP"]))
        self._process = processes.ProcessTree(self._receive(math.inf).pid)

    def _end_process(self) -> None:
        if self._process is not None:
            self._process.kill()
            with suppress(_DiedError):
                while True:
                    self._receive(math.inf)

    def _with_usage(self, outcome: Outcome, usage: Usage, job: Job) -> Outcome:
        """Hash what the process used. A file that has changed since then has no digest to give."""
        if self._inputs.libraries.is_outdated:
            self._inputs = job.loader.current_inputs()
        inputs = dict(usage.digests)
        for name in usage.stamps.keys() - usage.written:
            digest = self._inputs.digest(name)
            inputs[name] = digest if stamp_of(job.loader.places.path(name)) == usage.stamps[name] else CHANGED
        for name in (*usage.others, CALLMARK):
            kind, _, package = name.partition(":")
            is_upgraded = kind == "library" and self._inputs.libraries[package].installed > self._started
            inputs[name] = CHANGED if is_upgraded else self._inputs.digest(name)
        # Another row's units may have left features in memory, and the cache folder may hold some.
        self._rows_served.add(job.row)
        is_comparable = self._rows_served <= {job.row, ""} and not usage.has_used_cache
        return replace(
            outcome,
            inputs=inputs,
            written=sorted(usage.written),
            started=self._process_started,
            comparable_seconds=outcome.comparable_seconds if is_comparable else None,
        )

    def _send(self, message: object) -> None:
        # If the worker is gone, the next `_receive` says how it ended.
        with suppress(OSError):
            requests = cast(IO[bytes], self._server.stdin)
            requests.write(pickle.dumps(message))
            requests.flush()

    def _receive(self, seconds: float) -> Any:
        deadline = time.monotonic() + seconds
        while True:
            try:
                message = self._messages.get(timeout=_POLLING_SECONDS)
                break
            except queue.Empty:
                # A process that the system forked keeps the pipe open, so a death may come in silence.
                if self._server.poll() is not None:
                    message = None
                    break
                if time.monotonic() > deadline:
                    raise TimeoutError from None
        if message is None or isinstance(message, Ended):
            code = self._kill_server() if message is None else message.code
            self._process = None
            shutil.rmtree(self._scratch, ignore_errors=True)
            raise _DiedError(code)
        return message

    def _kill_server(self) -> int:
        if process := self._process:
            process.kill()
        if self._server.poll() is None:
            with suppress(psutil.Error):
                processes.kill_tree(psutil.Process(self._server.pid))
        return self._server.wait()

    def _close_requests(self) -> None:
        with suppress(OSError):
            cast(IO[bytes], self._server.stdin).close()

    def kill(self) -> None:
        """End the worker and all that it started, for good. Any thread may call this."""
        with self._killing:
            self._is_killed = True
            self._kill_server()

    def close(self) -> None:
        """End the worker, and delete the folder that was made for it."""
        self.kill()
        self._close_requests()
        self._log.close()
        shutil.rmtree(self._folder, ignore_errors=True)
