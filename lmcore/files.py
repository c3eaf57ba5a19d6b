"""Writing, moving and deleting files, so that a crash or another program loses nothing."""

import ntpath
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy import tenacity

from lmcore.errors import LmError
from lmcore.language import _

DRAFT = re.compile(r"\.[0-9a-f]{16}\.draft")
PATIENCE = 3.0  # seconds to wait for another program to let go of a file


def check_portable(name: str) -> None:
    """Saved files are passed around, so what Windows would refuse is refused everywhere."""
    if ntpath.isreserved(f"./{name}"):  # without the dot, `a:b` would be on drive A
        raise LmError("{name!r} cannot be a name: Windows does not allow it", name=name)


def is_busy(error: BaseException) -> bool:
    """Windows neither moves nor deletes a file that is open, nor moves the folders above it."""
    return getattr(error, "winerror", None) in (5, 32)  # access denied, sharing violation


@contextmanager
def unless_busy() -> Iterator[None]:
    """For work that can be left undone."""
    try:
        yield
    except OSError as error:
        if not is_busy(error):
            raise


def _patiently(action: Callable[[], object]) -> None:
    """A virus scanner, a backup or another window of ours has a file open only briefly."""
    try:
        tenacity.Retrying(
            retry=tenacity.retry_if_exception(is_busy),
            stop=tenacity.stop_after_delay(PATIENCE),
            wait=tenacity.wait_fixed(0.05),
            reraise=True,
        )(action)
    except OSError as error:
        if is_busy(error):
            error.strerror = _("it is open in another program, or is read-only")
        raise


def move(path: Path, to: Path) -> None:
    _patiently(lambda: path.replace(to))


def remove(file: Path) -> None:
    _patiently(lambda: file.unlink(missing_ok=True))


def write_atomically(path: Path, data: bytes) -> None:
    """Afterwards `path` holds its old contents or all of `data`, even after a kill."""
    check_portable(path.name)
    if path.is_fifo() or path.is_char_device():  # such as /dev/stdout, which must stay what it is
        path.write_bytes(data)
        return
    path = path.resolve()  # a link stays a link
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.draft")  # two windows may write at once
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        move(draft, path)
    except OSError as error:
        error.filename = str(path)  # a full disk's error names no file
        raise
    finally:
        with suppress(OSError):
            draft.unlink()
