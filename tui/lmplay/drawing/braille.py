"""Straight lines from one side of a block to the other, in Braille's 2 × 4 dots a cell."""

from collections.abc import Iterable
from typing import NamedTuple

from lmplay.drawing.lines import Line, merged

BLANK = 0x2800
DOTS = (0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80)  # by row and column


class Stroke(NamedTuple):
    start: int  # its row at the left
    end: int  # and at the right
    style: str
    depth: float  # a cell has one colour, so it shows only the stroke in front
    thick: bool = False


def draw_strokes(strokes: Iterable[Stroke], width: int, height: int) -> list[Line]:
    grid = [[(" ", "")] * width for _row in range(height)]
    for stroke in sorted(strokes, key=lambda stroke: stroke.depth):
        across, down = 2 * width - 1, 4 * (stroke.end - stroke.start)
        steps, dots = max(1, across, abs(down)), dict[tuple[int, int], int]()
        for step in range(steps + 1) if width > 0 else ():
            x, top = round(across * step / steps), 4 * stroke.start + 1 + round(down * step / steps)
            for y in range(top, top + 1 + stroke.thick):
                dots[y // 4, x // 2] = dots.get((y // 4, x // 2), BLANK) | DOTS[y % 4][x % 2]
        for (row, column), character in dots.items():
            grid[row][column] = chr(character), stroke.style
    return [merged(row) for row in grid]
