"""Windows' job objects, which hold a process and all that it starts. psutil has no interface to them."""

import ctypes
import sys
import time
import weakref
from ctypes import c_int64, c_size_t, c_uint32, c_void_p

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = c_void_p

# Windows' own constants, from winnt.h.
_BASIC_ACCOUNTING_INFORMATION, _BASIC_AND_IO_ACCOUNTING_INFORMATION, _EXTENDED_LIMIT_INFORMATION = 1, 8, 9
_DIE_ON_UNHANDLED_EXCEPTION, _KILL_ON_JOB_CLOSE = 0x400, 0x2000
_PROCESS_TERMINATE, _PROCESS_SET_QUOTA = 0x1, 0x100

_SECONDS_TO_END = 5


class _Accounting(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION."""

    _fields_ = (
        ("times", c_int64 * 4),
        ("page_faults", c_uint32),
        ("total_processes", c_uint32),
        ("active_processes", c_uint32),
        ("terminated_processes", c_uint32),
    )


class _IoAccounting(ctypes.Structure):
    """JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION."""

    _fields_ = (
        ("basic", _Accounting),
        ("operations", c_int64 * 3),
        ("bytes_read", c_int64),
        ("bytes_written", c_int64),
        ("other_bytes", c_int64),
    )


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("time_limits", c_int64 * 2),
        ("flags", c_uint32),
        ("working_set_limits", c_size_t * 2),
        ("process_limit", c_uint32),
        ("affinity", c_size_t),
        ("priority_and_scheduling", c_uint32 * 2),
        ("io_counters", c_int64 * 6),
        ("memory_limits", c_size_t * 2),
        ("peak_process_memory", c_size_t),
        ("peak_job_memory", c_size_t),
    )


def _checked(result: int) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _read(job: c_void_p | None, kind: int, into: ctypes.Structure) -> bool:
    """Fill a structure with facts of a job (None is this process's own), and return whether that worked."""
    return bool(_kernel.QueryInformationJobObject(job, kind, ctypes.byref(into), ctypes.sizeof(into), None))


class JobObject:
    """The process `pid` and all that it starts. Windows ends them when this object or its process ends."""

    def __init__(self, pid: int) -> None:
        self._handle = c_void_p(_checked(_kernel.CreateJobObjectW(None, None)))
        weakref.finalize(self, _kernel.CloseHandle, self._handle)
        # Without the second flag, a crash would wait for somebody to close a dialog.
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION)
        _checked(
            _kernel.SetInformationJobObject(
                self._handle, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
            )
        )
        process = c_void_p(_checked(_kernel.OpenProcess(_PROCESS_TERMINATE | _PROCESS_SET_QUOTA, False, pid)))
        try:
            _checked(_kernel.AssignProcessToJobObject(self._handle, process))
        finally:
            _kernel.CloseHandle(process)

    def kill(self) -> None:
        """End the processes, and wait until they are gone, since only then can their files be deleted."""
        _kernel.TerminateJobObject(self._handle, 1)
        deadline = time.monotonic() + _SECONDS_TO_END
        while self._active_processes() and time.monotonic() < deadline:
            time.sleep(0.002)

    def _active_processes(self) -> int:
        accounting = _Accounting()
        _read(self._handle, _BASIC_ACCOUNTING_INFORMATION, accounting)
        return int(accounting.active_processes)


def bytes_written() -> int | None:
    """All that the processes in this process's job have written, or None if Windows won't say."""
    accounting = _IoAccounting()
    is_known = _read(None, _BASIC_AND_IO_ACCOUNTING_INFORMATION, accounting)
    return int(accounting.bytes_written) if is_known else None


def peak_committed_bytes() -> int:
    """The most memory that any one process in this process's job has committed."""
    limits = _Limits()
    _read(None, _EXTENDED_LIMIT_INFORMATION, limits)
    return int(limits.peak_process_memory)
