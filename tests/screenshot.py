"""Remake the README's animation from the running app. Usage: make screenshot"""

import lmplay.shell.terminal  # isort: skip  # noqa: F401

import asyncio
import os
import tempfile
from itertools import accumulate
from pathlib import Path

from lmplay.drawing import svg, theme
from tests.lmplay.driving import playing

SIZE = 92, 22
PAPER = theme.colour("background", dark=True)
# Keys, and the seconds for which their result stays.
SCRIPT = [
    ([], 1.0),
    *(([key], 0.3) for key in "garden"),
    (["space"], 3.0),
    (["down", "right", "right"], 1.0),
    (["w"], 4.0),
    (["tab", "down", "down", "down"], 3.5),
    (["tab", "tab"], 3.5),
]


def animated(frames, seconds):
    """Where nothing moves, as in print, the first frame stays."""
    ends, whole = list(accumulate(seconds)), sum(seconds)
    groups = []
    for frame, start, end in zip(frames, [0, *ends], ends, strict=False):
        times = f'keyTimes="0;{start / whole:.4f};{end / whole:.4f}" dur="{whole:g}s"'
        values = 'attributeName="display" values="none;inline;none" calcMode="discrete"'
        shows = f'<animate {values} {times} repeatCount="indefinite"/>'
        groups.append(f'<g display="{"none" if start else "inline"}">{shows}{frame}</g>')
    return svg.framed("\n".join(groups), *SIZE, PAPER)


async def main():
    frames = []
    async with playing("The dogs in the ", size=SIZE) as app:
        for keys, _seconds in SCRIPT:
            await app.press(*keys)
            frames.append(svg.shapes(app.strips(), PAPER))
    picture = animated(frames, [seconds for _keys, seconds in SCRIPT])
    (Path(__file__).parent.parent / "docs" / "playground.svg").write_text(picture + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LMPLAY_HOME"] = home
        os.environ["COLORTERM"] = "truecolor"
        asyncio.run(main())
