"""Text and numbers made fit for a terminal, for the screens and the commands alike."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from lmcore.language import _

_PICTURES = {"\n": "↵", "\t": "⇥", "\x7f": "␡"} | {
    chr(c): chr(0x2400 + c) for c in range(32) if c not in (9, 10)
}
# Terminals disagree on how wide these make a cluster, so its parts are shown one by one: joiners,
# variation selectors, skin tones, and the tags that spell a region's flag.
_JOINERS = {*"\u200c\u200d\ufe0e\ufe0f"}
_JOINERS |= {*map(chr, range(0x1F3FB, 0x1F400)), *map(chr, range(0xE0020, 0xE0080))}


def visible(text: str) -> str:
    """Every text from a person, a file or a model goes through here before it is shown."""
    if text.isascii() and text.isprintable():
        return text
    return _pictured(text) if len(text) < 300 else _pictured.__wrapped__(text)


@lru_cache(maxsize=8192)
def _pictured(text: str) -> str:
    return "".join(map(_picture, text)) or "◌"


def _picture(character: str) -> str:
    if character in _PICTURES:
        return _PICTURES[character]
    if character in _JOINERS:
        return ""
    hidden = unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp")
    return "�" if hidden else character


def as_csv_text(rows: Iterable[Sequence[object]]) -> str:
    """A text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + visible(value)

    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return table.getvalue()


def token_label(label: str) -> str:
    """A token's spaces are part of it, so they are shown."""
    return label.replace(" ", "·")


def quotable(label: str) -> str:
    """A token for a sentence, without the space before it."""
    return label.lstrip(" ") or token_label(label)


def listed(names: Sequence[str]) -> str:
    """`a, b and c`."""
    *first, last = names
    return _("{first} and {last}", first=_(", ").join(first), last=last) if first else last


def signed(number: float, digits: int = 1) -> str:
    """With a true minus, and no sign on what rounds to zero."""
    rounded = round(number, digits)
    return f"{rounded:+.{digits}f}".replace("-", "−") if rounded else f"{0:.{digits}f}"


def count(number: float) -> str:
    """`812`, `45k`, `3.2M`."""
    for size, mark in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if number >= 0.9995 * size:
            return f"{number / size:.{1 if number < 9.95 * size else 0}f}{mark}"
    return f"{number:.0f}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return _("{seconds:.0f} s", seconds=seconds)
    return _("{minutes:.0f} min", minutes=seconds / 60)


def plural(number: int, one: str, many: str, /, **values: object) -> str:
    """The message that fits the number, which is its {count}."""
    return _(one if number == 1 else many, count=number, **values)
