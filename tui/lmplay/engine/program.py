"""Where every child process begins. A program is a function of a channel to the parent."""

import os
import sys
import traceback
from pkgutil import resolve_name
from typing import NoReturn

from lmplay.engine.channel import Channel


def run(program: str, *arguments: object) -> NoReturn:
    """Call `module:function`. The channel is what was standard input and output."""
    # The output is closed only by our exit, which is how the parent learns of that.
    channel = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", closefd=False))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # so that a library's stray print cannot spoil the channel
    status = 1
    try:
        status = resolve_name(program)(channel, *arguments) or 0
    except Exception:
        os.write(2, traceback.format_exc().encode(errors="replace"))
    finally:
        os._exit(status)  # without waiting for threads that are reading, or in a long job


if __name__ == "__main__":
    run(*sys.argv[1:])
