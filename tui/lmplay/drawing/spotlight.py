"""Marking the thing to notice on a page, and dimming the rest."""

import re
from collections.abc import Sequence
from itertools import groupby

from lmplay.drawing.lines import Line, Span
from lmplay.drawing.theme import heat

_GRAPHIC = re.compile(r"[\s─-▟⠀-⣿]+")  # bars, rules and dots


def spotlight(lines: list[Line], marks: Sequence[str]) -> list[Line]:
    """A mark is text that is on one row, with `…` for anything. If none is found, all stays lit."""
    lit = [_places("".join(text for text, _style in line), marks) for line in lines]
    return list(map(_shaded, lines, lit, strict=True)) if any(lit) else lines


def _places(row: str, marks: Sequence[str]) -> set[int]:
    found: set[int] = set()
    for mark in marks:
        first, *rest = mark.split("…")
        for begins in _whole(first).finditer(row) if first else ():
            end = begins.end()
            for part in rest:  # one by one, since a single pattern could backtrack for very long
                if not (goes_on := _whole(part or None).search(row, end)):
                    break
                end = goes_on.end()
            else:
                found.update(range(begins.start(), end))
    return found


def _whole(part: str | None) -> re.Pattern[str]:
    """Never a piece of a longer English word. None is the row's end."""
    edge = "(?:(?<![A-Za-z])|(?![A-Za-z]))"
    return re.compile(edge + re.escape(part) + edge if part else r"\s*$")


def _shaded(line: Line, lit: set[int]) -> Line:
    shaded: Line = []
    start = 0
    for text, style in line:
        for is_lit, run in groupby(enumerate(text, start), lambda pair: pair[0] in lit):
            piece = "".join(character for _place, character in run)
            shaded.append(_lit(piece, style) if is_lit else _dimmed(piece, style))
        start += len(text)
    return shaded


def _lit(text: str, style: str) -> Span:
    return text, f"{heat('accent', 0.5)} {style} bold"


def _dimmed(text: str, style: str) -> Span:
    """Headings, the cursor and a picture's pixels keep their colours."""
    if {"bold", "reverse", "caret"} & set(style.split()) or "#" in style:
        return text, style
    return text, f"{style} {'faint' if _GRAPHIC.fullmatch(text) else 'dim'}"
