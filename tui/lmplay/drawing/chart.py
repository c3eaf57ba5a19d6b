"""A line chart in braille dots."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from uniplot import pixel_matrix

from lmplay.drawing.lines import Line, cells, merged, right, spread

AXIS = 6  # cells for the labels and the axis
_DOT_VALUES = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])  # of a braille character's 4 x 2 dots


class Curve(NamedTuple):
    points: tuple[tuple[float, float], ...]
    style: str
    joined: bool = True


class Level(NamedTuple):
    """A value to compare with, drawn as a dashed line with its name."""

    value: float
    label: str
    style: str


@lru_cache(maxsize=4)
def draw_chart(
    curves: tuple[Curve, ...],
    levels: tuple[Level, ...],
    bounds: tuple[float, float, float],
    x_labels: tuple[str, str],
    width: int,
    height: int,
    mark: float | None = None,
) -> list[Line]:
    """`bounds` are the last x, and the lowest and highest y. Later curves cover earlier ones."""
    (x_max, y_min, y_max), columns, rows = bounds, width - AXIS, height - 1
    if columns < 4 or rows < 2 or not (y_min < y_max < math.inf and x_max > 0):
        return []
    pixels = np.zeros((rows * 4, columns * 2), np.int32)
    for layer, curve in enumerate(curves, start=1):
        if curve.points:
            pixels[_dots_of(curve, bounds, columns * 2, rows * 4)] = layer
    blocks = pixels.reshape(rows, 4, columns, 2).swapaxes(1, 2)
    dots = ((blocks > 0) * _DOT_VALUES).sum(axis=(2, 3)).tolist()
    owners = blocks.max(axis=(2, 3)).tolist()

    def row_of(value: float) -> int:
        return min(rows - 1, max(0, int((y_max - value) / (y_max - y_min) * rows)))

    level_at = {row_of(level.value): level for level in levels if y_min <= level.value <= y_max}
    # Round values, at least two rows apart.
    least = 2.5 * (y_max - y_min) / rows
    unit = 10 ** math.floor(math.log10(least))
    step = next(n * unit for n in (1, 2, 5, 10) if n * unit >= least)
    rounds = range(math.ceil(y_min / step), math.floor(y_max / step) + 1)
    ticks = {row_of(n * step): f"{n * step:.3g}" for n in rounds}
    lines = []
    for row in range(rows):
        drawn = [(" ", "")] * columns
        if mark is not None:
            drawn[min(columns - 1, int(mark / x_max * columns))] = ("┊", "accent")
        if level := level_at.get(row):
            drawn = [(cell, level.style) for cell in _dashed(level.label, columns, row > 0)]
        for column, (dot, owner) in enumerate(zip(dots[row], owners[row], strict=True)):
            if dot and drawn[column][0] in (" ", "╌", "┊"):
                drawn[column] = chr(0x2800 + dot), curves[owner - 1].style
        label = _figure(level.value) if level else ticks.get(row, "")
        axis = [*right(label, AXIS - 1, "dim"), ("┤" if label else "│", "faint")]
        lines.append(axis + merged(drawn))
    first, last = x_labels
    return [*lines, spread([(" " * AXIS + first, "dim")], [(last, "dim")], width)]


@lru_cache(maxsize=16)  # in a run, most curves stay as they are from one drawing to the next
def _dots_of(
    curve: Curve, bounds: tuple[float, float, float], across: int, down: int
) -> NDArray[np.bool_]:
    (x_max, y_min, y_max), (xs, ys) = bounds, np.array(curve.points).T
    xs, ys = xs.clip(0, x_max), ys.clip(y_min, y_max - (y_max - y_min) * 1e-6)
    box = 0, x_max * 1.000001, y_min, y_max, across, down
    return pixel_matrix.render(xs, ys, *box, curve.joined) > 0


def _dashed(label: str, columns: int, centred: bool) -> list[str]:
    """A level's line, cell by cell. The second cell of a wide character is empty."""
    name = "".join(character.ljust(cells(character), "\0") for character in f" {label} ")
    line = name.center(columns, "╌") if centred else name.rjust(columns, "╌")
    return [cell.strip("\0") for cell in line[:columns]]


def _figure(value: float) -> str:
    return f"{value:.2f}" if abs(value) < 10 else f"{value:.0f}" if value < 1e5 else f"{value:.0e}"
