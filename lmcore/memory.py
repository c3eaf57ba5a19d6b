"""One setting of the C allocator, which matters to anything that runs models in a loop."""

import ctypes
import platform
from functools import cache


@cache
def keep_freed_memory() -> None:
    """glibc gives every large array back to the system, and must fault it in again next time."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(trim_threshold, 2**30)
        mallopt(mmap_threshold, 2**30)
