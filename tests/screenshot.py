"""Remake the README's picture from the running app. Usage: make screenshot"""

import lmplay.shell.terminal  # isort: skip  # noqa: F401

import asyncio
import os
import tempfile
from pathlib import Path

from tests.lmplay.driving import playing


async def main():
    async with playing("She opened the door and saw a ", size=(100, 23)) as app:
        await app.press("down", "p", *"dragon", "enter", "right", "right")
        picture = app.app.export_screenshot(title="lmplay")
    (Path(__file__).parent.parent / "docs" / "compare.svg").write_text(picture)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LMPLAY_HOME"] = home
        os.environ["COLORTERM"] = "truecolor"
        asyncio.run(main())
