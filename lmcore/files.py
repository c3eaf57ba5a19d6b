"""Where lmplay's files live, and how they are written so that a crash loses nothing."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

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


def write_atomically(path: Path, data: bytes) -> None:
    """Afterwards `path` holds its old contents or all of `data`, even after a kill."""
    path = path.resolve()  # a link stays a link
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.draft")  # two windows may write at once
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        error.filename = str(path)  # a full disk's error names no file
        raise
    finally:
        with suppress(OSError):
            draft.unlink()
