"""Which files `serve --texts` offers to a class."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from lmcore.errors import LmError
from lmplay.classroom import limits
from lmplay.classroom.server import roster
from lmplay.classroom.server.server import HOST_KEY


def offered(given: Iterable[Path]) -> dict[Path, str]:
    """Each file, with the name that students see: its path within the folder that was given."""
    found: dict[Path, str] = {}
    for top in map(Path.absolute, given):
        for file in _files_under(top) if top.is_dir() else [top]:
            if file.is_file():
                found[file] = top.name if file == top else str(file.relative_to(top))
            if len(found) > limits.MAX_TEXTS:
                raise LmError(
                    "--texts holds more than the limit of {limit:,} files", limit=limits.MAX_TEXTS
                )
    return found


def _files_under(top: Path) -> Iterator[Path]:
    """Not hidden ones, nor links, which can lead anywhere, nor a class's, which hold passwords."""
    for folder, subfolders, names in top.walk():  # it lists a link to a folder among the names
        if roster.FILE in names and HOST_KEY in names:
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        files = (folder / name for name in sorted(names) if not name.startswith("."))
        yield from (file for file in files if not file.is_symlink())
