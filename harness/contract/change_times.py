"""When a file last changed in any way. Unlike its modification time, copying or moving can't set it back."""

import os
import sys
from pathlib import Path

if sys.platform == "win32":
    import ctypes

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateFileW.restype = ctypes.c_void_p
    # Windows' own constants. The last flag is needed to open a folder.
    _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _BACKUP_SEMANTICS = 0x80, 0x7, 3, 0x02000000
    _FILE_BASIC_INFO, _INVALID_HANDLE = 0, ctypes.c_void_p(-1).value
    # Windows counts ticks of 100 ns from the year 1601.
    _TICKS_BEFORE_1970 = 116_444_736_000_000_000

    class _BasicInfo(ctypes.Structure):
        _fields_ = (
            *((name, ctypes.c_int64) for name in ("created", "accessed", "modified", "changed")),
            ("attributes", ctypes.c_uint32),
        )

    def change_time_ns(path: str | Path, status: os.stat_result) -> int:
        """As on Unix, below. Here `st_ctime` is the time of creation, so the file system must be asked."""
        opening = _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _BACKUP_SEMANTICS, None
        handle, info = ctypes.c_void_p(_kernel.CreateFileW(os.fspath(path), *opening)), _BasicInfo()
        if handle.value != _INVALID_HANDLE:
            size = ctypes.sizeof(info)
            _kernel.GetFileInformationByHandleEx(handle, _FILE_BASIC_INFO, ctypes.byref(info), size)
            _kernel.CloseHandle(handle)
        # FAT, as on memory cards, keeps no time of change. A fresh copy may bear its original's.
        changed = (info.changed - _TICKS_BEFORE_1970) * 100 if info.changed else status.st_mtime_ns
        return int(max(changed, status.st_ctime_ns))

else:

    def change_time_ns(path: str | Path, status: os.stat_result) -> int:
        """The Unix time in nanoseconds when the file at `path`, whose `stat` gave `status`, last changed."""
        return status.st_ctime_ns
