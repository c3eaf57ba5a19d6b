"""Saving what is on screen: as a picture, as text, or as a finding to reopen."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from lmcore.errors import LmError
from lmcore.files import here, user_path, write_atomically
from lmcore.language import _, later
from lmplay.dialogs.basic import Ask, Choice, Pick, confirm
from lmplay.drawing.lines import as_text
from lmplay.state import findings

if TYPE_CHECKING:
    from lmplay.shell.main import Main

KINDS = {
    findings.ENDING: later("A finding, which lmplay reopens here"),
    ".svg": later("A picture"),
    ".txt": later("Text"),
}


async def offer_to_save(main: Main) -> None:
    # Taken now, before a dialog covers the screen.
    contents = {
        ".svg": main.app.export_screenshot(title="lmplay").encode(),
        ".txt": as_text(
            [*main.tabs.lines, *main.prompt.lines, *main.page.lines], main.page.size.width
        ).encode(),
    }
    refusal = ""
    try:
        contents[findings.ENDING] = findings.encode(main.finding())
    except LmError as error:
        refusal = str(error)

    def write(file: Path, ending: str) -> None:
        with main.reporting():
            write_atomically(file, contents[ending])
            main.say(_("Saved {file}", file=file), "good")

    async def named(ending: str, name: str) -> None:
        with main.reporting():
            file = here() / user_path(name.strip().removesuffix(ending) + ending)
            if file.exists():
                await main.app.push_screen(
                    confirm(
                        _("{file} exists. Replace it?", file=file),
                        _("Replace it"),
                        partial(write, file, ending),
                    )
                )
            else:
                write(file, ending)

    async def chosen(ending: str) -> None:
        if ending not in contents:
            main.say(refusal, "bad")
            return
        names = (f"{main.session.page}-{number}{ending}" for number in count(1))
        offered = next(name for name in names if not (here() / name).exists())
        await main.app.push_screen(
            Ask(_("Save in {folder} as…", folder=here()), partial(named, ending), offered)
        )

    choices = [
        Choice(ending, [(_(title) + " ", ""), (ending, "dim")]) for ending, title in KINDS.items()
    ]
    await main.app.push_screen(Pick(_("Save this view as…"), choices, chosen))
