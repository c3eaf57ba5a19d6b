"""Standard output and error, which may be in any encoding, closed, or no longer read."""

import errno
import io
import os
import sys


def make_safe() -> None:
    """No text fails to print: a character that the encoding lacks is written as its escape."""
    for name in "stdout", "stderr":
        if (stream := getattr(sys, name)) is None:
            setattr(sys, name, open(os.devnull, "w", errors="replace"))  # noqa: PTH123, SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def reader_left(error: BaseException) -> bool:
    """As after `| head`, which Windows reports as EINVAL, or when the terminal has closed."""
    if isinstance(error, SystemExit):  # Rich's answer to a broken pipe
        return True
    gone = errno.EPIPE, errno.EINVAL, errno.EIO
    return isinstance(error, OSError) and error.errno in gone and not error.filename


def flush() -> None:
    """What cannot be written is dropped, or Python would try again as it exits, and complain."""
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
