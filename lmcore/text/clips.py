"""Generated clips, in which a shape moves one way. A few words describe one: `ring left 7`."""

import re
from itertools import product
from random import Random

lazy import numpy as np
lazy from numpy.typing import NDArray

FRAMES, SIDE = 4, 16
SHAPES = {
    "square": ["####", "####", "####", "####"],
    "ring": [".###.", "#...#", "#...#", "#...#", ".###."],
    "cross": ["..#..", "..#..", "#####", "..#..", "..#.."],
    "triangle": ["..#..", ".###.", "#####"],
}
WAYS = {"left": (0, -1), "right": (0, 1), "up": (-1, 0), "down": (1, 0)}  # by row and column
_CHINESE = dict(
    zip(["方", "圆", "十", "三", "左", "右", "上", "下"], [*SHAPES, *WAYS], strict=True)
)


def draw_clip(description: str) -> NDArray[np.uint8] | None:
    """(frames, side, side), or None if these are not a shape and a way. A number picks the start.

    What leaves at one edge comes back at the other, so no single frame tells the way.
    """
    words = [_CHINESE.get(word, word) for word in re.findall(r"[a-z]+|\d+|\S", description.lower())]
    shape, way = (next(filter(known.__contains__, words), None) for known in (SHAPES, WAYS))
    if not (shape and way) or re.search(r"[/\\]|\.\w", description):  # as in a file's name
        return None
    random = Random(shape + "".join(filter(str.isdecimal, words)))
    start, speed = np.array([random.randrange(SIDE), random.randrange(SIDE)]), random.choice([1, 2])
    mark, still = np.array([*map(list, SHAPES[shape])]) == "#", np.zeros((SIDE, SIDE), np.uint8)
    still[: mark.shape[0], : mark.shape[1]] = 255 * mark
    places = (start + frame * speed * np.array(WAYS[way]) for frame in range(FRAMES))
    return np.stack([np.roll(still, place, axis=(0, 1)) for place in places])


def table() -> str:
    rows = (f"{s} {way} {n}\t{way}\n" for n, s, way in product(range(1, 101), SHAPES, WAYS))
    return "text\tlabel\n" + "".join(rows)
