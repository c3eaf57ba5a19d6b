"""How far a person has come in each lesson, kept between launches."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from lmcore.files import write_atomically

FILE = "progress.json"


class Saved(msgspec.Struct):
    format: int = 1
    reached: dict[str, Annotated[int, Meta(ge=0)]] = {}  # the step, from 0, by lesson
    finished: set[str] = set()


class Progress:
    def __init__(self, folder: Path | None) -> None:
        """With no folder, nothing is kept."""
        self.file, self.saved = folder / FILE if folder else None, Saved()
        self.read()

    def read(self) -> None:
        with suppress(OSError, ValueError, msgspec.DecodeError):  # not worth stopping for
            if self.file:
                self.saved = msgspec.json.decode(self.file.read_bytes(), type=Saved)

    def reach(self, lesson: str, step: int, finished: bool = False) -> None:
        self.read()  # another lmplay may be open
        self.saved.reached[lesson] = step
        self.saved.finished.update([lesson] * finished)
        with suppress(OSError):
            if self.file:
                write_atomically(self.file, msgspec.json.encode(self.saved))
