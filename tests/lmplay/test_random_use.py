"""Seeded keys, pastes and resizes on every screen. LMPLAY_SEEDS asks for more of them."""

import os
import random

import pytest
from rich.cells import cell_len
from textual import events

from lmplay.pages.train.page import Train
from lmplay.shell.tabs import TABS
from tests.helpers import STORIES
from tests.lmplay.driving import playing

KEYS = [*"ab 好bvrwptmMaxXcuUTLNSdfgnosP[],.?+-<>0", "space", "backspace", "home", "end", "ctrl+w"]
KEYS += ["escape", "enter", "tab", "up", "down", "left", "right"] * 3
PASTES = [
    "",
    "[/] [MASK] \x1b[2J",
    "a\r\n\r\nb\t",
    "👩‍👩‍👧 é",
    "今天天气很好，",
    STORIES[:700],
    "x" * 300,
]
SIZES = [(20, 5), (21, 30), (45, 13), (80, 24), (120, 40), (200, 7)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("LMPLAY_SEEDS", "1"))))
@pytest.mark.parametrize("digit", "123456")
async def test_random_keys_pastes_and_sizes_never_crash(digit, seed, monkeypatch):
    async def no_run(self, order):
        """Runs have tests of their own, and would take the time of many keys."""

    monkeypatch.setattr(Train, "begin", no_run)
    draw = random.Random(f"{digit} {seed}")
    async with playing("Once upon a") as app:
        for _ in range(10):
            for _ in range(8):  # out of the dialogs and the prompt
                if app.app.focused is not app.app.main.page:
                    await app.press("escape")
            await app.press(digit)
            app.send(*draw.choices(KEYS, k=8))
            if draw.random() < 0.4:
                app.app.post_message(events.Paste(draw.choice(PASTES)))
            await app.pilot.resize_terminal(*draw.choice(SIZES))
            await app.press(*draw.choices(KEYS, k=6))
            assert app.session.page in TABS
            assert {cell_len(line) for line in app.lines()} == {app.app.size.width}
            assert "Error" not in app.screen()
