"""Letting other processes go first, so that the echo of a key never waits for a model."""

import os
import sys
from contextlib import suppress

LAST = 19


def step_back(niceness: int) -> None:
    """From 1 to `LAST`. Call it before starting threads, which on Linux each have their own."""
    if sys.platform != "win32":
        os.nice(niceness)
    if sys.platform == "linux":
        # A batch process never cuts in when it wakes, and an idle one's core counts as free.
        policy = os.SCHED_IDLE if niceness == LAST else os.SCHED_BATCH
        with suppress(OSError):  # a sandbox may refuse
            os.sched_setscheduler(0, policy, os.sched_param(0))
