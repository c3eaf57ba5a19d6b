"""Lines of styled text, and ways to lay them out by terminal cells.

A line is a list of (text, style) spans. Its text is never parsed as markup, and never cut inside a
grapheme cluster, which is what a reader takes for one character: a flag, or a letter and its marks.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby, pairwise, zip_longest
from operator import itemgetter
from unicodedata import iter_graphemes

from rich.cells import cell_len

from lmplay.drawing.plain import visible

type Span = tuple[str, str]
type Line = list[Span]

_CHINESE = "[\u2e80-\u9fff\uf900-\ufaff\uff00-\uff60\U00020000-\U0003ffff]"
_NARROW_CLOSING, _WIDE_CLOSING = ",.;:?!)", "，。；：？！、）”》」】"
_CLOSING = set(_NARROW_CLOSING + _WIDE_CLOSING)
# A line may end after a space, or on either side of a Chinese character.
# But an opening mark stays with what follows it, and a closing one with what it follows.
_BREAK = re.compile(
    f"(?:(?<= )|(?<={_CHINESE})(?![{_NARROW_CLOSING}…])|(?={_CHINESE}))"
    f"(?<![(（“‘《「【])(?![ {_WIDE_CLOSING}])"
)


def cells(text: str) -> int:
    return len(text) if text.isascii() else cell_len(visible(text))


def width_of(line: Line) -> int:
    return sum([len(text) if text.isascii() else cells(text) for text, _ in line])


def graphemes(text: str) -> list[str]:
    return list(map(str, iter_graphemes(text)))


def rejoined(parts: list[str]) -> list[str]:
    """The parts of a text, without the cuts that fell inside a grapheme cluster."""
    text = "".join(parts)
    cuts = set(accumulate(map(len, parts))) & set(accumulate(map(len, graphemes(text))))
    return [text[start:end] for start, end in pairwise([0, *sorted(cuts)])]


def beginning(text: str, width: int) -> str:
    """As much of a text as fits in `width` cells."""
    if text.isascii():
        return text[: max(0, width)]
    end = 0
    for cluster in map(str, iter_graphemes(text)):
        if (width := width - cells(cluster)) < 0:
            break
        end += len(cluster)
    return text[:end]


def _cut(text: str, width: int) -> str:
    kept = beginning(text, width)
    return visible(kept) + " " * (width - cells(kept))


def fit(line: Line, width: int, fill: str = "") -> Line:
    """Exactly `width` cells: padded in the style `fill`, or cut with an ellipsis."""
    spare = width - width_of(line)
    if spare >= 0:
        return [*line, (" " * spare, fill)] if spare else line
    fitted: Line = []
    room = width - 1
    for text, style in line if width > 0 else []:
        if cells(text) > room:
            return [*fitted, (_cut(text, room) + "…", style)]
        fitted.append((text, style))
        room -= cells(text)
    return fitted


def left(text: str, width: int, style: str = "") -> Line:
    return fit([(text, style)], width, style)


def right(text: str, width: int, style: str = "") -> Line:
    return fit([(" " * (width - cells(text)) + text, style)], width)


def ending(text: str, width: int) -> str:
    """The end of a text, within `width` cells."""
    if text.isascii():
        return text if len(text) <= width else "…" + text[len(text) - width + 1 :]
    clusters = graphemes(text[-8 * max(1, width) :])  # enough code points, even of emoji
    used = list(accumulate(map(cells, reversed(clusters)), initial=0))
    if used[-1] <= width:
        return text
    fitting = sum(size < width for size in used[1:])
    return "…" + "".join(clusters[len(clusters) - fitting :])


def shortened(name: str, width: int) -> str:
    """Without its middle, since runs' names differ at the end."""
    if cells(name) <= width or width < 8:
        return name
    end = ending(name, width // 2 + 1)
    return _cut(name, width - cells(end)) + end


def spread(start: Line, end: Line, width: int) -> Line:
    """One part at each side. The start gives way if they do not fit."""
    return fit(fit(start, max(0, width - width_of(end))) + end, width)


def restyle(line: Line, extra: str) -> Line:
    return [(text, f"{style} {extra}") for text, style in line]


def merged(spans: Iterable[Span]) -> Line:
    """With neighbours of one style as one span."""
    runs = groupby(spans, itemgetter(1))
    return [("".join([text for text, _ in run]), style) for style, run in runs]


def beside(blocks: Sequence[tuple[list[Line], int]], gap: int = 2) -> list[Line]:
    """Blocks of lines side by side, each in its width."""
    joined = []
    for row in zip_longest(*(lines for lines, _ in blocks), fillvalue=[]):
        line: Line = []
        for part, (_, width) in zip(row, blocks, strict=True):
            line += [*fit(part, width), (" " * gap, "")]
        joined.append(line[:-1])
    return joined


def flow(spans: Iterable[Span], width: int) -> list[tuple[Line, int]]:
    """Spans wrapped whole onto lines. With each line, the index of its first span."""
    rows: list[tuple[Line, int]] = [([], 0)]
    used = 0
    for index, span in enumerate(spans):
        if used and used + cells(span[0]) > width:
            # No line begins with a closing mark: it takes the word before it along.
            line, first = rows[-1][0], span[0][:1]
            takes = first in _CLOSING and len(line) > 1 and width_of([line[-1], span]) <= width
            rows.append(([line.pop()] if takes else [], index - takes))
            used = width_of(rows[-1][0])
        rows[-1][0].append(span)
        used += cells(span[0])
    return rows


def flow_around(spans: list[Span], focus: int, width: int, height: int) -> list[Line]:
    """At most `height` of the wrapped lines, among them the one that holds span `focus`."""
    rows = flow(spans, width)
    at = sum(first <= focus for _, first in rows) - 1
    return [rows[index][0] for index in window(len(rows), at, height)]


def pieces(text: str, width: int) -> list[str]:
    """A text cut between words or Chinese characters, or anywhere in too long a word."""
    found = []
    for word in rejoined(_BREAK.split(text)):
        while word:
            piece = beginning(word, width) or str(next(iter_graphemes(word)))
            found.append(visible(piece))
            word = word[len(piece) :]
    return found


def wrap(text: str, width: int, style: str = "") -> list[Line]:
    rows = flow(((piece, style) for piece in pieces(text, width)), width)
    return [[("".join(t for t, _ in line).rstrip(), style)] for line, _ in rows]


def window(total: int, focus: int, size: int) -> range:
    """The `size` of `total` things to show, with `focus` as near the middle as can be."""
    size = max(1, size)
    first = max(0, min(focus - size // 2, total - size))
    return range(first, min(total, first + size))


def evenly(total: int, size: int) -> list[int]:
    """At most `size` of `total` things, evenly spaced, with the first and the last."""
    return sorted(
        {total - 1 - round(n * (total - 1) / max(1, size - 1)) for n in range(max(1, size))}
    )


def bar(share: float, width: int, style: str) -> Span:
    """A bar to an eighth of a cell, padded to `width`."""
    whole, eighths = divmod(round(min(1.0, max(0.0, share)) * width * 8), 8)
    drawn = "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()
    return (drawn or ("▏" if share > 0 else ""))[:width].ljust(width), style


def rule(title: str, width: int) -> Line:
    """A heading with a thin line after it."""
    return [(title + " ", "dim"), ("─" * (width - cells(title) - 1), "faint")]


def pad(lines: list[Line], height: int) -> list[Line]:
    return lines[: max(0, height)] + [[] for _ in range(height - len(lines))]


def centred(lines: list[Line], width: int, height: int) -> list[Line]:
    """The block in the middle of a large window. In a small one it stays at the top left."""
    margin = (width - max(map(width_of, lines), default=0)) // 2 if width > 100 else 0
    above = (height - len(lines)) // 2 if height > 30 else 0
    return [*[[]] * above, *([(" " * margin, ""), *line] for line in lines)]


def as_text(lines: list[Line], width: int) -> str:
    rows = ("".join(visible(text) for text, _ in fit(line, width)).rstrip() for line in lines)
    return "\n".join(rows).rstrip() + "\n"
