"""When a file last changed in any way. Unlike its date, no copy carries this along."""

import os
import stat
import sys
from pathlib import Path

_FILE_BASIC_INFO = 0


def change_time(path: Path, status: os.stat_result) -> int:
    """In the system's own unit. On Windows `st_ctime` is when the file was made, so it must be asked."""
    if sys.platform == "win32" and stat.S_ISREG(status.st_mode):
        import ctypes
        import msvcrt

        times = (ctypes.c_int64 * 5)()  # made, read, written, changed, and the attributes
        with path.open("rb") as stream:
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
            ask = ctypes.windll.kernel32.GetFileInformationByHandleEx
            ask(handle, _FILE_BASIC_INFO, times, ctypes.sizeof(times))
        return int(times[3])
    return status.st_ctime_ns
