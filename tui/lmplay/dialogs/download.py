"""Downloading a real model: it asks first, shows how far it is, and stops when it is closed."""

from collections.abc import Callable
from typing import Any

from textual import events

from lmcore import language
from lmcore.guests import PREFIX
from lmcore.language import _, later
from lmplay.dialogs.basic import Dialog
from lmplay.drawing.lines import Line, bar, wrap
from lmplay.engine import downloader
from lmplay.engine.child import spawn
from lmplay.engine.downloader import Agreed, Ended, News, Offered, Received


class Download(Dialog):
    text_rows = 0

    def __init__(self, name: str, then: Callable[[str], Any]) -> None:
        super().__init__(name.removeprefix(PREFIX), 5)
        self.model, self.then = name, then
        self.offer: Offered | None = None
        self.received: int | None = None  # bytes, once the person has agreed
        self.problem = ""

    def on_mount(self) -> None:
        self.child = spawn(downloader.PROGRAM, self.model, language.current)
        self.child.listen(News, lambda news: self.app.call_later(self.hear, news))

    def on_unmount(self) -> None:
        self.child.close()

    async def hear(self, news: News | None) -> None:
        """In turn with the keys, and not in our own queue, which closing would wait for."""
        if self.app.screen is not self:
            return
        match news:
            case Offered():
                self.offer, self.hints = news, [("y", later("download"))]
            case Received(size):
                self.received = max(self.received or 0, size)
            case Ended(""):
                await self.close(self.then, self.model)
            case Ended(problem):
                self.problem, self.hints = problem, []
            case None:
                self.problem = self.problem or self.child.crash or _("The download was stopped.")
        self.face.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        if self.problem:
            return [[], *wrap(self.problem, width, "bad")]
        if not self.offer:
            return [[], [(_("Asking Hugging Face what it takes…"), "dim")]]
        size, licence = self.offer.size / 1e6, self.offer.licence or _("see its page")
        if self.received is None:
            question = _("Download {size:,.0f} MB from Hugging Face? Licence: {licence}.")
            return [[], *wrap(question.format(size=size, licence=licence), width)]
        done = _("{done:,.0f} of {size:,.0f} MB", done=self.received / 1e6, size=size)
        done = done if self.received else _("Checking that it can run here…")
        share = self.received / max(1, self.offer.size)
        return [[], [bar(share, width, "accent on:panel")], [(done, "dim")]]

    async def act(self, event: events.Key | events.Paste, key: str) -> None:
        if key == "y" and self.offer and self.received is None:
            self.received, self.hints = 0, []
            self.child.send(Agreed())
