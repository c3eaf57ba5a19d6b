"""The page of a step that has a figure: measured bars and curves, a worksheet, or a vote."""

from typing import Any

from lmcore.errors import LmError
from lmcore.language import _, later
from lmplay.dialogs.basic import Ask
from lmplay.drawing.canvas import key
from lmplay.drawing.lines import Line, centred, wrap
from lmplay.engine.answers import Answers
from lmplay.engine.worker import Work
from lmplay.lessons import figures, worksheets
from lmplay.lessons.charts import draw_measures
from lmplay.pages.page import Page
lazy from lmplay.shell.main import Main

WITH_TORCH = "en/transformer"  # a figure that needs no model still needs a worker that has torch
LARGEST = 99.0


class FigurePage(Page):
    about = later(
        "A figure of the lesson. Its numbers are worked out now, by the models' own code."
    )
    BINDINGS = [
        key("left,h", "move(-1)", "", "", "Choose a number (the arrows)"),
        key("right,l", "move(1)", "", ""),
        key("up,k", "move(-3)", "", ""),
        key("down,j", "move(3)", "", ""),
        key("plus,equals_sign", "nudge(0.1)", "", "", "Raise it (-: lower it)"),
        key("minus", "nudge(-0.1)", "", ""),
        key("enter", "enter", "", "", "Type a number"),
        key("y", "screen.vote(True)", "", ""),
        key("n", "screen.vote(False)", "", ""),
    ]

    def __init__(self, main: Main) -> None:
        super().__init__(main)
        self.answers = Answers(main.engine, self.redraw)
        self.last: dict[str, Any] = {}  # kept on show while the next is worked out

    @property
    def figure(self) -> str:
        return (self.main.guide.step and self.main.guide.step.figure) or ""

    def numbers(self) -> tuple[float, ...]:
        first = worksheets.SHEETS[self.figure].numbers if self.figure in worksheets.SHEETS else ()
        return self.session.numbers if len(self.session.numbers) == len(first) else first

    def need(self, model: str, question: Any, work: Work) -> Any:
        edits = self.session.edits_of(model)
        if (found := self.answers.need(model, edits, self.figure, question, work)) is not None:
            self.last[self.figure] = found
        return self.last.get(self.figure)

    def draw(self, width: int, height: int) -> list[Line]:
        try:
            lines = self.picture(width, height) if self.main.painted else None
        except LmError as error:
            return wrap(str(error), width, "bad")
        return centred([[], *(lines or [[(_("measuring…"), "dim")]])], width, height)

    def picture(self, width: int, height: int) -> list[Line] | None:
        session, guide, figure = self.session, self.main.guide, self.figure
        match figure:
            case "measures" if guide.step:
                return draw_measures(guide.step.measures, guide.measured(), width, height - 1)
            case "attention" | "router":
                numbers, work = self.numbers(), worksheets.SHEETS[figure].work
                found = self.need(WITH_TORCH, numbers, lambda reader: [work(numbers)])
                draw = figures.draw_attention if figure == "attention" else figures.draw_router
                return found and draw(numbers, min(session.row, len(numbers) - 1), found)
            case "sinusoids":
                size = max(1, width - 10), 2 * max(1, (height - 4) // 2)
                found = self.need(WITH_TORCH, size, lambda r: [worksheets.sinusoid_table(*size)])
                return found and figures.draw_sinusoids(found)
            case "vectors":
                words = tuple(session.text.split()[:5])
                found = self.need(
                    session.model, words, lambda r: [(words, worksheets.embeddings(r, words))]
                )
                return found and figures.draw_vectors(found[0], found[1], width)
            case "blocks":
                where = session.text, session.place.layer, session.place.head
                found = self.need(session.model, where, lambda r: [worksheets.blocks(r, *where)])
                return found and figures.draw_blocks(found, width, height - 1)
            case "vote":
                return figures.draw_vote(*self.main.votes(), width)
        return wrap(_("This figure's lesson is not here."), width, "dim")

    def keys_now(self) -> list[tuple[str, str]]:
        if self.figure == "vote":
            return [("y", _("yes")), ("n", _("no"))]
        hints = [("↑↓←→", _("choose")), ("+-", _("change")), ("⏎", _("edit"))]
        return hints if self.numbers() else []

    def action_move(self, by: int) -> None:
        if numbers := self.numbers():
            self.main.change(row=max(0, min(self.session.row + by, len(numbers) - 1)))

    def set(self, value: float) -> None:
        if not (numbers := list(self.numbers())):  # the teacher has moved on meanwhile
            return
        row = min(self.session.row, len(numbers) - 1)
        is_temperature = self.figure == "router" and row == len(numbers) - 1
        numbers[row] = max(0.01 if is_temperature else -LARGEST, min(round(value, 2), LARGEST))
        self.main.change(numbers=tuple(numbers))

    def action_nudge(self, by: float) -> None:
        if numbers := self.numbers():
            self.set(numbers[min(self.session.row, len(numbers) - 1)] + by)

    async def action_enter(self) -> None:
        def typed(text: str) -> None:
            try:
                self.set(float(text.replace(",", ".").replace("−", "-")))
            except ValueError:
                self.main.say(_("That is not a number"), "bad")

        if self.numbers():
            await self.app.push_screen(Ask(_("A number from -99 to 99"), typed))
