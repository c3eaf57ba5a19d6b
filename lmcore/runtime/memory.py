"""Telling the C allocator what to do with freed memory, which matters where models run."""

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


def give_back_freed_memory() -> None:
    """After loading, which leaves holes that every forked process would fill with copies."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
