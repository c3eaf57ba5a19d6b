"""Pictures in a terminal: each cell shows two pixels, one above the other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lmcore.models.protocol import Floats
from lmcore.text.pictures import Pixels
from lmplay.drawing.lines import Line, merged

SHADES = " ░▒▓█"


def resized(frame: Pixels, side: int) -> NDArray[Any]:
    """(side, side, 3), from 0 to 255."""
    picture = Image.fromarray(np.broadcast_to(frame, (*frame.shape[:2], 3))).resize(
        (side, side), Image.Resampling.BOX
    )
    return np.asarray(picture, float)


def spread_over(values: NDArray[Any], side: int) -> NDArray[Any]:
    """A value for each patch, as one for each of (side, side, 1) pixels."""
    across = round(len(values) ** 0.5)
    patches = np.arange(side) * across // side
    return values.reshape(across, across)[patches[:, None], patches, None]


def draw_pixels(colours: Floats) -> list[Line]:
    def name(colour: list[int]) -> str:
        return "#{:02x}{:02x}{:02x}".format(*colour)

    rows = ((colours.clip(0, 255) / 17).round().astype(int) * 17).tolist()  # few enough styles
    return [
        merged(("▀", f"{name(a)} on:{name(b)}") for a, b in zip(upper, lower, strict=True))
        for upper, lower in zip(rows[::2], rows[1::2], strict=False)
    ]


def draw_shades(strengths: Floats, style: str, wide: int = 2) -> list[Line]:
    """A grid of values from 0 to 1, in glyphs that need no colour."""
    steps = (strengths.clip(0, 1) * (len(SHADES) - 1)).round().astype(int).tolist()
    return [[("".join(SHADES[step] * wide for step in row), style)] for row in steps]
