"""Settings of the interpreter and its allocator, for a process that is this package's own."""

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_process() -> None:
    # Batches make many tuples and almost no cycles, so frequent collections would find nothing.
    gc.set_threshold(400_000, 50, 100)
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        # Each thread's own heap would stay as large as its largest batch; one for all saves a third of memory.
        mallopt(_M_ARENA_MAX, 1)
        # Keep a batch's buffers for the next, rather than fault them in again; but the largest would leave large holes.
        mallopt(_M_MMAP_THRESHOLD, 4 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
