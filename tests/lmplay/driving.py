"""Driving the app by its keys, and reading its screen."""

import asyncio
import os
import re
from contextlib import asynccontextmanager, suppress

from textual import events
from textual.keys import _character_to_key

from lmcore import store
from lmplay.drawing.canvas import Canvas
from lmplay.engine.engine import Engine
from lmplay.shell.app import Playground
from lmplay.shell.main import Main
from lmplay.state.session import Session

PATIENCE = float(os.environ.get("LMPLAY_PATIENCE", "180"))  # seconds
NAMED = {"space": " "}
Engine.pause = 0.02  # the tests do not type at a person's pace


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def session(self):
        return self.app.main.session

    def send(self, *keys):
        """All at once, as they arrive over a slow link."""
        for key in keys:
            character = key if len(key) == 1 else NAMED.get(key)
            self.app.post_message(
                events.Key(_character_to_key(key) if len(key) == 1 else key, character)
            )

    async def press(self, *keys):
        self.send(*keys)
        await self.settle()

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.settle()

    async def settle(self):
        async with asyncio.timeout(PATIENCE):
            handled = asyncio.Event()
            self.app.call_later(handled.set)
            while not handled.is_set():
                await self.breathe()
            quiet = 0
            while quiet < 3:
                await self.breathe()
                main = self.app.main
                undrawn = any(c.is_stale and c.size.area for c in self.app.screen.query(Canvas))
                quiet = 0 if main.engine.busy or undrawn or not main.painted else quiet + 1

    async def breathe(self):
        await asyncio.sleep(0.015)
        if self.app._exception:
            raise self.app._exception

    async def until(self, text):
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                while text not in self.screen():
                    await self.breathe()
        assert text in self.screen(), self.screen()
        await self.settle()

    def strips(self):
        return self.app.screen._compositor.render_strips()

    def lines(self):
        """Without the bar that marks the page in focus."""
        return [re.sub("^▎", " ", strip.text) for strip in self.strips()]

    def said(self):
        """The screen as running text."""
        return " ".join(self.screen().split())

    def screen(self):
        return "\n".join(self.lines())

    def line_with(self, text):
        return next(line for line in self.lines() if text in line)


@asynccontextmanager
async def playing(text="", size=(80, 24), finding=None, **values):
    values = {"models": tuple(store.default_names("en"))} | values
    session = finding.session if finding else Session(text=text, **values)
    app = Playground(Main(session, opening=finding))
    async with app.run_test(size=size) as pilot:
        driver = Driver(app, pilot)
        await driver.settle()
        yield driver
