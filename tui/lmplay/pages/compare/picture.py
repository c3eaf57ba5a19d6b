"""The Compare page's picture: where its columns go, and what is above and below them."""

from typing import NamedTuple

from lmcore.language import _
from lmplay.drawing import lines
from lmplay.drawing.column import ONE_LINE_PINS, Column, draw_column, draw_pin
from lmplay.drawing.lines import Line, cells, left, restyle, rule, wrap
from lmplay.pages.columns import FIRST_ROWS
from lmplay.state.session import Session
lazy from lmcore.inference.candidates import Candidate

NARROWEST, WIDEST = 18, 56
MOST_ROWS = 30
TALL = 30  # the least height for showing what each model sees


class Example(NamedTuple):
    prompt: str
    lesson: str  # what to look for


class Grid:
    """The page's measures, in cells. With `examples`, the arrow keys choose among those."""

    def __init__(self, session: Session, width: int, height: int, examples: list[Example]) -> None:
        self.session, self.width, self.height, self.examples = session, width, height, examples
        fitting, pins = (width + 2) // (NARROWEST + 2), len(session.pins)
        self.shown = lines.window(len(session.models), session.column, fitting)
        self.gap = 2 if width < 110 else 4
        self.column_width = min(WIDEST, (width + self.gap) // len(self.shown) - self.gap)
        # Whether there is room for an empty line under the caption.
        self.airy = not session.document and height >= (TALL if examples else 15 + 3 * pins)
        if examples:
            self.below = len(examples) + 2
        elif session.document:
            self.below = max(3, height - 14)
        else:
            self.below = len(self.shown) + 2 if height >= TALL else 0
        pinned = bool(pins) + pins * (1 if self.column_width >= ONE_LINE_PINS else 2)
        room = height - 4 - self.airy - pinned - self.below
        self.rows = max(1, min(room, MOST_ROWS if room >= 18 else FIRST_ROWS))
        self.choices = len(examples) or self.rows

    def row_in(self, column: Column) -> int:
        return max(0, min(self.session.row, len(column.candidates) - 1, self.rows - 1))

    def candidate_in(self, column: Column) -> Candidate | None:
        return column.candidates[self.row_in(column)] if column.candidates else None

    def cell_at(self, x: int, y: int) -> tuple[int, int] | None:
        """The column and the row that a click chooses."""
        index = self.shown.start + max(0, x - 1) // (self.column_width + self.gap)
        row = y - self.airy - (self.rows + 6 if self.examples else 3)
        return (index, row) if index in self.shown and 0 <= row < self.choices else None


def draw_comparison(
    grid: Grid, columns: dict[int, Column], behind: list[int], focused: bool
) -> list[Line]:
    """The columns are by index. Those `behind` still show an earlier text's candidates."""
    session, width, blocks = grid.session, grid.column_width, []
    tops = [column.candidates[0].probability for column in columns.values() if column.candidates]
    here = columns[session.models.index(session.model)]
    lit = grid.candidate_in(here) if session.text else None
    for index, column in columns.items():
        current = index == session.column
        chosen = grid.row_in(column) if current and focused and not grid.examples else None
        block = draw_column(column, width, grid.rows, max(tops, default=1.0), chosen, lit, current)
        if column.prediction and index in behind:
            block[1:] = [[(_("working…"), "dim")], *(restyle(line, "faint") for line in block[2:])]
        block += [rule(_("pinned"), width)] * bool(session.pins)
        for word in session.pins:
            block += draw_pin(column, word, width)
        blocks.append((block, width))
    if grid.examples:
        below = _examples(grid.examples, session.row if focused else None, grid.width)
    elif session.document:
        below = lines.pad(_passages(session, grid.width), grid.below)
    else:
        below = _contexts(session.text, list(columns.values()), grid.width) if grid.below else []
    return [_caption(grid), *[[]] * grid.airy, *lines.beside(blocks, grid.gap), *below]


def _caption(grid: Grid) -> Line:
    session, says = grid.session, _("The next word, and how likely each model finds it")
    if session.raw:
        says = _("The next token: each model's softmax, given what is typed (· is a space)")
    elif session.passages:
        says = _("The next word: without → with the retrieved passages")
    elif not session.text:
        says = _("How each model would begin a text")
    before, after = grid.shown.start, len(session.models) - grid.shown.stop
    more = " " + _("◂ {count} more", count=before) if before else ""
    more += " " + _("{count} more ▸", count=after) if after else ""
    return lines.spread([(says, "dim")], [(more, "accent")], grid.width)


def _examples(examples: list[Example], chosen: int | None, width: int) -> list[Line]:
    drawn = [[], rule(_("Type anything, or press ↓ and try one of these"), width)]
    longest = max(cells(example.prompt) for example in examples) + 2
    for row, (prompt, lesson) in enumerate(examples):
        style = "bold reverse" * (row == chosen)
        drawn.append([*left(prompt, longest, style), (" " + _(lesson), "dim")])
    return drawn


def _passages(session: Session, width: int) -> list[Line]:
    title = _(
        "From {document}, whose N-gram has weight {weight:.0%} ([ ] change it)",
        document=session.document,
        weight=session.weight,
    )
    passages = session.passages or [_("No passage shares a word with the text yet")]
    return [rule(title, width), *(line for passage in passages for line in wrap(passage, width))]


def _contexts(text: str, columns: list[Column], width: int) -> list[Line]:
    """The text once for each model, faint where it is outside that model's context."""
    drawn = [[], rule(_("What each model sees"), width)]
    shown = lines.ending(text.removesuffix(" "), width - 16)
    for column in columns:
        unseen = max(0, len(shown) - len(column.prediction.seen if column.prediction else ""))
        title = left(column.heading.title, 16, column.heading.family)
        drawn.append([*title, (shown[:unseen], "faint"), (shown[unseen:], "")])
    return drawn
