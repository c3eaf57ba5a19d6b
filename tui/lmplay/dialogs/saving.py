"""Saving what is on screen: as a picture, as text, or as a finding to reopen."""

from collections.abc import Mapping
from functools import partial
from itertools import count
from pathlib import Path

from lmcore.errors import LmError
from lmcore.files import write_atomically
from lmcore.language import _, later
from lmcore.paths import here, user_path
from lmplay.dialogs.basic import Ask, Choice, Pick, Say, confirm, reporting
from lmplay.state import findings

KINDS = {
    findings.ENDING: later("A finding, which lmplay reopens here"),
    ".svg": later("A picture"),
    ".txt": later("Text"),
}


class SaveAs(Pick):
    def __init__(self, stem: str, contents: Mapping[str, bytes | LmError], say: Say) -> None:
        """`contents` has, by ending, each file's bytes or the reason why there can be none."""
        choices = [Choice(end, [(_(kind) + " ", ""), (end, "dim")]) for end, kind in KINDS.items()]
        super().__init__(_("Save this view as…"), choices, self.ask_name)
        self.stem, self.contents, self.say = stem, contents, say

    async def ask_name(self, ending: str) -> None:
        if isinstance(content := self.contents[ending], LmError):
            self.say(str(content), "bad")
            return
        names = (f"{self.stem}-{number}{ending}" for number in count(1))
        offered = next(name for name in names if not (here() / name).exists())
        question = _("Save in {folder} as…", folder=here())
        await self.app.push_screen(Ask(question, partial(self.save, content, ending), offered))

    async def save(self, content: bytes, ending: str, name: str) -> None:
        with reporting(self.say):
            file = here() / user_path(name.strip().removesuffix(ending) + ending)
            write = partial(self.write, file, content)
            if file.exists():
                question = _("{file} exists. Replace it?", file=file)
                await self.app.push_screen(confirm(question, _("Replace it"), write))
            else:
                write()

    def write(self, file: Path, content: bytes) -> None:
        with reporting(self.say):
            write_atomically(file, content)
            self.say(_("Saved {file}", file=file), "good")
