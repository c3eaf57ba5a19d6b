"""What both the server and a person's own process know about that person."""

from pathlib import Path
from typing import NamedTuple

from lmplay.state import findings

TEACHER = 0  # the teacher's number


class Provided(NamedTuple):
    """The only files of the server that a class can read."""

    texts: dict[Path, str]  # each with the name that it is shown by
    lessons: Path  # a folder
    guests: dict[str, Path] = {}  # by the names that the class knows them by


class Arrival(NamedTuple):
    """What a person's process starts with."""

    number: int
    name: str
    code: str
    is_new: bool
    has_job: bool
    provided: Provided
    sockets: dict[str, Path]  # of the shared workers, by kind
    language: str
    terminal: str  # the device's name
    environment: dict[str, str]


def finding_file(home: Path, index: int) -> Path:
    return home / "findings" / f"{index + 1}{findings.ENDING}"
