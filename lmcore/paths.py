"""Where lmplay's files live."""

import os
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
