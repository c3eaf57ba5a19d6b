"""Settings for real terminals. Import this before Textual, which reads them as it loads."""

import codecs
import os
import sys
from functools import partial

# The kitty protocol garbles a commit of several characters from a Chinese input method.
os.environ["TEXTUAL_DISABLE_KITTY_KEY"] = "1"
# Textual draws on a timer that runs only while something has changed; a key should not wait for it.
os.environ.setdefault("TEXTUAL_FPS", "200")
os.environ.setdefault("ESCDELAY", "30")


def forgive_bad_bytes() -> None:
    """Textual's input thread dies on bytes that are not UTF-8, and has no setting for it."""
    if sys.platform != "win32":
        from textual.drivers import linux_driver

        lenient = partial(codecs.getincrementaldecoder("utf-8"), errors="replace")
        linux_driver.getincrementaldecoder = lambda _: lenient  # type: ignore[attr-defined]
