"""The resident memory that a call needs, here and in the processes that it starts, from Linux's /proc."""

import ctypes
import gc
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

_SELF = Path("/proc/self")


def _bytes(process, field):
    return 1024 * int((process / "status").read_text().split(f"{field}:")[1].split()[0])


def _peaks_below(process):
    total = 0
    # A process may end at any point of this.
    with suppress(OSError, IndexError):
        for pid in " ".join(path.read_text() for path in process.glob("task/*/children")).split():
            child = Path("/proc", pid)
            # Until it has started its own program, a child shows its parent's memory.
            if (child / "cmdline").read_bytes() != (process / "cmdline").read_bytes():
                total += _bytes(child, "VmHWM") + _peaks_below(child)
    return total


@contextmanager
def peak_memory(report, every):
    """Reports this process's rise, plus the most that the peaks of those it starts add up to at one time."""
    if not _SELF.exists():
        yield
        return
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    (_SELF / "clear_refs").write_text("5")
    before, sums, done = _bytes(_SELF, "VmRSS"), [_peaks_below(_SELF)], threading.Event()

    def watch():
        while not done.wait(every):
            sums.append(_peaks_below(_SELF))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    report(max(_bytes(_SELF, "VmHWM") - before, 0) + max(sums) - sums[0])
