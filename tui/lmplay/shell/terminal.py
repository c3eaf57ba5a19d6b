"""Settings for real terminals. Textual reads them as it loads, so this is imported first."""

import codecs
import gc
import os
import selectors
from functools import partial
from importlib import import_module
from types import SimpleNamespace

lazy from lmplay.shell.pasting import PasteParser

# The kitty protocol garbles a commit of several characters from a Chinese input method.
os.environ["TEXTUAL_DISABLE_KITTY_KEY"] = "1"
# Textual draws on a timer that runs only while something has changed; a key should not wait for it.
os.environ.setdefault("TEXTUAL_FPS", "1000")
os.environ.setdefault("ESCDELAY", "30")
# Each frame makes thousands of short-lived objects, which need no collector to free them.
gc.set_threshold(10_000)


class Attentive(selectors.SelectSelector):
    """After some input it waits only a little, so that a lone Esc is soon known to be alone."""

    had_input = False

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        ready = super().select(0.035 if self.had_input else timeout)
        self.had_input = bool(ready)
        return ready


def mend_input() -> None:
    """Things for which Textual has no setting."""
    name = "win32" if os.name == "nt" else "linux_driver"
    driver = vars(import_module(f"textual.drivers.{name}"))
    driver["XTermParser"] = PasteParser
    # Outside Windows, its input thread dies on bytes that are not UTF-8.
    lenient = partial(codecs.getincrementaldecoder("utf-8"), errors="replace")
    driver["getincrementaldecoder"] = lambda _: lenient
    # And it looks whether an Esc has waited long enough only every tenth of a second.
    driver["selectors"] = SimpleNamespace(**vars(selectors) | {"SelectSelector": Attentive})
