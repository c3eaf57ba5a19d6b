"""The Compare page's picture: where its columns go, and what is above and below them."""

from typing import NamedTuple

from lmcore.language import _
from lmcore.text.gaps import around_gaps, has_gap
from lmplay.drawing import lines
from lmplay.drawing.column import ONE_LINE_PINS, Column, begun, draw_column, draw_pin, how_much
from lmplay.drawing.lines import Line, cells, left, restyle, rule, wrap
from lmplay.drawing.plain import token_label
from lmplay.pages.columns import FIRST_ROWS
from lmplay.pages.compare.verdict import verdict
from lmplay.state.session import Session
lazy from lmcore.inference.candidates import Candidate, Prediction

NARROWEST, WIDEST = 18, 56
USUAL_ROWS = 7  # and in a tall window, as many as a key's quick list has
TALL = 30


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
        pinned = bool(pins) + pins * (1 if self.column_width >= ONE_LINE_PINS else 2)
        # The lines above the columns: the answer, with room to run on, and in a tall window, air.
        self.top = 4 if height >= TALL else 1 if examples or session.document else 2
        room = height - self.top - 3 - pinned
        self.shows_contexts = not (examples or session.document) and room >= len(self.shown) + 6
        if examples:
            self.below = len(examples) + 2
        elif session.document:
            self.below = max(3, room - USUAL_ROWS)
        else:
            self.below = (len(self.shown) + 2) * self.shows_contexts
        self.rows = max(1, min(room - self.below, FIRST_ROWS if height >= TALL else USUAL_ROWS))
        self.spacing = 1 + (not examples and room - self.below >= 2 * self.rows + 2)
        self.choices = len(examples) or self.rows

    def row_in(self, column: Column) -> int:
        return max(0, min(self.session.row, len(column.candidates) - 1, self.rows - 1))

    def candidate_in(self, column: Column) -> Candidate | None:
        return column.candidates[self.row_in(column)] if column.candidates else None

    def cell_at(self, x: int, y: int) -> tuple[int, int] | None:
        """The column and the row that a click chooses."""
        index = self.shown.start + max(0, x - 1) // (self.column_width + self.gap)
        row = (y - self.top - (self.rows + 5 if self.examples else 2)) // self.spacing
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
        longest, with_sight = max(tops, default=1.0), not grid.shows_contexts
        block = draw_column(column, width, grid.rows, longest, chosen, lit, current, with_sight)
        if column.prediction and index in behind:
            block[1:] = [[(_("working…"), "dim")], *(restyle(line, "faint") for line in block[2:])]
        if grid.spacing > 1:  # for a projector
            block[2:-1] = [line for row in block[2:-1] for line in (row, [])]
        block += [rule(_("pinned"), width)] * bool(session.pins)
        for word in session.pins:
            block += draw_pin(column, word, width)
        blocks.append((block, width))
    if grid.examples:
        below = _examples(grid.examples, session.row if focused else None, grid.width)
    elif session.document:
        below = lines.pad(_passages(session, grid.width), grid.below)
    else:
        used = min(grid.width, len(blocks) * (width + grid.gap) - grid.gap)
        below = _contexts(session.text, [*columns.values()], max(used, min(grid.width, 78)))
    fresh = [column for index, column in columns.items() if index not in behind]
    return [
        *_caption(grid, fresh, here.task),
        *lines.beside(blocks, grid.gap),
        *below[: grid.below],
    ]


def _caption(grid: Grid, columns: list[Column], task: str) -> list[Line]:
    session, note = grid.session, ""
    listed = (c for column in columns for c in column.candidates[: grid.rows])
    if completion := next((c for c in listed if c.word[: c.typed].strip()), None):
        word = token_label(completion.word)
        spelled = begun(word, completion.typed) + word[completion.typed :]
        note = _("{completion} finishes what is typed.", completion=spelled)
    if session.raw:
        says = _("The next token: each model's softmax, given what is typed (· is a space)")
    elif session.passages:
        says = _("The next word: without → with the retrieved passages")
    else:
        says = (
            verdict(columns, has_gap(session.text), task)
            if session.text
            else _("How each model would begin a text")
        )
    before, after = grid.shown.start, len(session.models) - grid.shown.stop
    more = " " + _("◂ {count} more", count=before) if before else ""
    more += " " + _("{count} more ▸", count=after) if after else ""
    first, *rest = wrap(says, grid.width - cells(more), "bold")
    second = [*(rest[0] if rest else []), (" " * bool(rest) + note, "dim")]
    drawn = [lines.spread(first, [(more, "accent")], grid.width), second]
    return lines.pad([*[[]] * (grid.top > 2), *drawn], grid.top)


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
    """The text once for each model, with the part that it sees in brackets."""
    drawn, room = [[], rule(_("What each model sees"), width)], max(4, width - 35)
    for column in columns:
        line = left(lines.shortened(column.heading.title, 12), 13, column.heading.family)
        if found := column.prediction:
            line += lines.fit(_seen(text, found, column.heading.family, room), room)
            line += lines.right(how_much(found, 21), 22, "dim")
        drawn.append(line)
    return drawn


def _seen(whole: str, found: Prediction, colour: str, room: int) -> Line:
    text = (around_gaps(whole)[0] if found.task == "next-token" else whole).removesuffix(" ")
    shown, hidden = lines.ending(text, room - 2), whole[len(text) :].rstrip(" ")
    if found.task != "next-token" and found.seen != whole:
        return [(shown, "faint")]
    seen = found.seen.lstrip(" ") if found.seen_tokens < found.tokens else text
    # A window can begin inside a character, whose parts are then shown in its place.
    parts = next(n for n in range(len(seen) + 1) if text.endswith(seen[n:]) or n > 12)
    cut = max(0, len(shown) - len(seen) + parts - bool(parts))
    inside = [("[", colour), (seen if parts and cut else shown[cut:], "on:panel"), ("]", colour)]
    return [(shown[:cut], "faint"), *inside, (hidden[:room], "faint")]
