"""Where lmplay's files live, and how they are written so that a crash loses nothing."""

import ntpath
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
lazy import tenacity

lazy from lmcore.errors import LmError
lazy from lmcore.language import _

DRAFT = re.compile(r"\.[0-9a-f]{16}\.draft")
PATIENCE = 3.0  # seconds to wait for another program to let go of a file
_PACKAGE = Path(__file__).parent
# A checkout keeps the assets beside the package; a wheel carries them inside it.
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"


def user_path(typed: str | Path) -> Path:
    """A path as a person typed it. `Path.expanduser` would raise for `~nobody`."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111


def here() -> Path:
    """The current folder, unless it has been deleted."""
    try:
        return Path.cwd()
    except OSError:
        return Path.home()


def home() -> Path:
    """The folder for a person's own models and runs."""
    chosen = os.environ.get("LMPLAY_HOME")
    return user_path(chosen) if chosen else platformdirs.user_data_path("lmplay", False)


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
