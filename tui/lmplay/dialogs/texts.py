"""Choosing a text to train on: a built-in one, a file or folder, or a paste."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from textual import events

from lmcore.language import _, later
from lmcore.paths import here, user_path
from lmcore.text.builtin import BUILTINS, PREFIX
from lmplay.dialogs.basic import Choice, Pick
from lmplay.drawing.editing import Draft
from lmplay.drawing.lines import left
from lmplay.drawing.plain import count

MOST_LISTED = 5000


def text_choices() -> list[Choice]:
    return [
        Choice("file", [(_("A file or a folder…"), "accent")]),
        Choice("paste", [(_("Paste or type a text…"), "accent")]),
        *(Choice(PREFIX + name, [(_(builtin.title), "")]) for name, builtin in BUILTINS.items()),
    ]


def paths_meant(typed: str) -> Iterator[str]:
    """Dropping a file on a terminal pastes its path, and each terminal quotes it in its own way."""
    yield typed
    yield typed.strip("'\"")  # Windows, where a backslash parts folders
    if powershell := re.fullmatch(r"(?:& *)?'(.*)'", typed):
        yield powershell[1].replace("''", "'")
    with suppress(ValueError):
        yield " ".join(shlex.split(typed))  # macOS and Linux, where it escapes a space
    with suppress(ValueError):
        yield str(Path.from_uri(typed.strip("'\"")))


class FilePicker(Pick):
    """Walks through folders. A typed or pasted path goes straight there."""

    hints = [
        ("↑↓", later("choose")),
        ("⏎", later("open")),
        ("←", later("up")),
        (later("type"), later("a name or a path")),
    ]

    def __init__(self, then: Callable[[str], Any], folders: bool = True) -> None:
        super().__init__("", [Choice(None, [])] * 20, then)
        self.folders = folders  # whether a whole folder can be chosen
        self.open(here())

    def open(self, folder: Path) -> None:
        self.folder, self.heading, self.draft = folder, str(folder), Draft()
        whole = Choice(folder, [(_("(all the text in this folder)"), "accent")])
        self.choices = [whole] if self.folders else []
        try:
            with os.scandir(folder) as found:
                entries = [e for e in islice(found, MOST_LISTED) if not e.name.startswith(".")]
            for entry in sorted(entries, key=lambda e: (not e.is_dir(), e.name.casefold())):
                if entry.is_dir():
                    self.choices.append(Choice(Path(entry), [(entry.name + "/", "bold")]))
                elif entry.is_file():
                    size = (f"{count(entry.stat().st_size)}B", "dim")
                    self.choices.append(Choice(Path(entry), [*left(entry.name, 50), size]))
        except OSError as error:
            self.heading += f": {error.strerror}"
        self.row = int(self.folders and len(self.choices) > 1)

    def matching(self) -> list[Choice]:
        typed = self.draft.text.strip()
        if re.search(r"""[/\\]|^["'&]""", typed) or typed in ("..", "~"):
            for meant in paths_meant(typed):
                path = Path(os.path.normpath(self.folder / user_path(meant)))
                if os.path.exists(path):  # noqa: PTH110
                    return [Choice(path, [(str(path), "")])]
        return [c for c in super().matching() if c.value != self.folder or not typed]

    async def act(self, event: events.Key | events.Paste, key: str) -> None:
        if key in ("left", "backspace") and not self.draft.text:
            self.open(self.folder.parent)
        else:
            await super().act(event, key)

    async def choose(self, value: Path) -> None:
        if value.is_dir() and not (self.folders and value == self.folder):
            self.open(value)
        else:
            await super().choose(str(value))
