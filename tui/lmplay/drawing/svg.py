"""A screen as SVG that needs no other file. Each run of text is held to its cells."""

import re
from collections.abc import Iterable, Iterator
from html import escape

from rich.segment import Segment
from rich.style import Style

from lmplay.drawing.lines import cells, graphemes
from lmplay.drawing.plain import visible

WIDE, TALL = 9, 19  # a cell, in pixels
FONT = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
_EIGHTHS = " ▏▎▍▌▋▊▉█"
_RUNS = re.compile(r"█+|[▀▉-▏]|─+|━+| +|[!-~]+|[^█▀▉-▏─━ -~]+")

type Rows = Iterable[Iterable[Segment]]


def framed(content: str, columns: int, rows: int, background: str) -> str:
    size = f'viewBox="0 0 {columns * WIDE} {rows * TALL}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{FONT}" font-size="15">'
        f'<rect width="100%" height="100%" fill="{background}"/>{content}</svg>'
    )


def shapes(rows: Rows, background: str) -> str:
    drawn: list[str] = []
    for row, segments in enumerate(rows):
        column = 0
        for text, style, _control in Segment.simplify(segments):
            drawn += _segment(visible(text), style or Style(), column, row, background)
            column += cells(text)
    return "".join(drawn)


def _segment(text: str, style: Style, column: int, row: int, background: str) -> Iterator[str]:
    ink, paper = (c.get_truecolor().hex if c else background for c in (style.color, style.bgcolor))
    ink, paper = (paper, ink) if style.reverse else (ink, paper)

    def box(wide: float, fill: str, top: float = 0, tall: float = TALL) -> str:
        where = f'x="{column * WIDE}" y="{row * TALL + top:g}"'
        return f'<rect {where} width="{wide * WIDE:g}" height="{tall:g}" fill="{fill}"/>'

    if paper != background:
        yield box(cells(text), paper)
    for run in _RUNS.findall(text):
        if run[0] in _EIGHTHS[1:]:  # fonts leave gaps between blocks, so they are drawn as boxes
            yield box(len(run) * _EIGHTHS.index(run[0]) / 8, ink, 2, TALL - 4)
        elif run[0] == "▀":
            yield box(1, ink, 0, TALL / 2)
        elif run[0] in "─━":
            yield box(len(run), ink, TALL // 2, 1 + (run[0] == "━"))
        elif run[0] != " ":
            looks = ' font-weight="bold"' * bool(style.bold) + f' fill="{ink}"'
            looks += ' text-decoration="underline"' * bool(style.underline)
            at = column
            for piece in [run] if run.isascii() else graphemes(run):
                length = f' textLength="{len(piece) * WIDE}"' * (run.isascii() and len(run) > 1)
                where = f'x="{at * WIDE}" y="{row * TALL + 14}"{length}'
                yield f"<text {where}{looks}>{escape(piece)}</text>"
                at += cells(piece)
        column += cells(run)
