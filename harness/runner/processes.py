"""Everything about worker processes that differs between operating systems."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

if sys.platform == "win32":
    from callmark.runner import windows_jobs

CAN_FORK = sys.platform == "linux"
"""Windows has no fork, and on macOS the system libraries that NumPy loads don't survive one."""

LOG_NAME = "log"
"""The file in a worker's folder that takes what it prints. The run holds it open."""

_FOLDER_PREFIX = "callmark-worker-"
_SECONDS_BETWEEN_CHECKS = 1.0
_LOWEST_WINDOWS_CRASH_CODE = 0xC0000000


def detached() -> dict[str, Any]:
    """The options of `Popen` that keep the terminal's Ctrl-C from a worker, which the run ends itself."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def new_worker_folder() -> Path:
    """Make a temporary folder for a worker.

    On Windows, workers end at the same moment as a killed run, and can't delete their folders. Those are
    deleted here. Windows refuses to delete an open file, so a log that can be deleted has no run any more.
    """
    if sys.platform == "win32":
        for folder in Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*"):
            with suppress(OSError):
                (folder / LOG_NAME).unlink()
                shutil.rmtree(folder, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=_FOLDER_PREFIX))


class ProcessTree:
    """The process `pid` and all that it starts from now on, even those whose own parents have ended.

    Outside Windows, that process must have called `lead_own_group`.
    """

    def __init__(self, pid: int) -> None:
        if sys.platform == "win32":
            self._job = windows_jobs.JobObject(pid)
        else:
            self._root = psutil.Process(pid)

    def kill(self) -> None:
        """Kill those that are left."""
        if sys.platform == "win32":
            self._job.kill()
        else:
            kill_tree(self._root)


def lead_own_group() -> None:
    """Make this process a group's leader, so that even the orphans of its children can be found."""
    if sys.platform != "win32":
        with suppress(PermissionError):
            os.setpgid(0, 0)


def kill_group(leader: int) -> None:
    """Kill what is left of the group that this process id leads or led."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def kill_tree(root: psutil.Process) -> None:
    """Kill a process and all that it started. It may have ended already, or be the calling process."""
    with suppress(psutil.Error):
        for child in root.children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    kill_group(root.pid)
    with suppress(psutil.Error):
        root.kill()


def wait_for_fork(pid: int, parent: int) -> int:
    """Wait for the forked process `pid`, and return its exit code. Kill it if this one's `parent` ends.

    The fork watches for that too, but can't act while compiled code holds Python's lock.
    """

    def kill_if_orphaned(*_: object) -> None:
        if os.getppid() != parent:
            with suppress(psutil.Error):
                kill_tree(psutil.Process(pid))

    previous = signal.signal(signal.SIGALRM, kill_if_orphaned)
    signal.setitimer(signal.ITIMER_REAL, _SECONDS_BETWEEN_CHECKS, _SECONDS_BETWEEN_CHECKS)
    status = os.waitpid(pid, 0)[1]
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)
    return os.waitstatus_to_exitcode(status)


def describe_exit(code: int) -> str:
    """An exit code in words. A negative one is the number of a signal."""
    if code >= _LOWEST_WINDOWS_CRASH_CODE:
        return f"Windows error 0x{code:X}"
    return (signal.strsignal(-code) if code < 0 else None) or f"exit code {code}"


def bytes_written() -> int | None:
    """All that this process and the commands that it ran have written, or None where that isn't counted."""
    if sys.platform == "win32":
        return windows_jobs.bytes_written()
    if sys.platform != "linux":
        return None
    try:
        counters = psutil.Process().io_counters()
    except (AttributeError, psutil.Error, OSError, ValueError):  # Some containers hide the counters.
        return None
    # Every worker has written its first message by now, so 0 means that nothing is counted.
    return int(counters.write_chars) or None


def peak_memory_bytes() -> int:
    """The most memory that this process, or a command that it ran, has held."""
    if sys.platform == "win32":
        # Of a command that has ended, Windows knows only how much it had committed.
        largest, memory = windows_jobs.peak_committed_bytes(), psutil.Process().memory_info()
        return int(max(memory.peak_wset, largest if largest > memory.peak_pagefile else 0))
    import resource

    commands = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    if sys.platform != "linux":
        # macOS counts in bytes, and Linux in kibibytes.
        return max(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, commands)
    # On Linux, getrusage starts from the peak of the process that started this one.
    own = Path("/proc/self/status").read_bytes().partition(b"VmHWM:")[2].split()[:1]
    return 1024 * max(commands, *map(int, own), 0)
