"""The page of a step that has a figure: measured bars and curves, a worksheet, or a vote."""

from functools import partial
from typing import Any

from lmcore.errors import LmError
from lmcore.language import _, later
from lmplay.dialogs.basic import Ask
from lmplay.drawing.canvas import key
from lmplay.drawing.lines import Line, centred, wrap
from lmplay.engine.answers import Answers
from lmplay.engine.query import Query
from lmplay.lessons import figures, worksheets
from lmplay.lessons.charts import draw_measures, draw_scaling
from lmplay.lessons.guide import LessonHost
from lmplay.pages.page import Page

WITH_TORCH = "en/transformer"  # a figure that needs no model still needs a worker that has torch
LARGEST = 99.0


class FigurePage(Page[LessonHost]):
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
        key("enter,e", "enter", "", "", "Type a number (e, or ⏎ after an arrow)"),
        key("D", "download", "", "", "Download the model that the step needs"),
        key("y", "screen.vote(True)", "", ""),
        key("n", "screen.vote(False)", "", ""),
    ]

    def __init__(self, host: LessonHost) -> None:
        super().__init__(host)
        self.answers = Answers(host.engine, self.redraw)
        self.last: dict[str, Any] = {}  # kept on show while the next is worked out

    @property
    def figure(self) -> str:
        return (self.host.guide.step and self.host.guide.step.figure) or ""

    def numbers(self) -> tuple[float, ...]:
        first = worksheets.SHEETS[self.figure].numbers if self.figure in worksheets.SHEETS else ()
        return self.session.numbers if len(self.session.numbers) == len(first) else first

    @property
    def chosen(self) -> int:
        return min(self.session.row, len(self.numbers()) - 1)

    def ask[Answer](self, model: str, query: Query[Answer]) -> Answer | None:
        found = self.answers.get(model, self.session.edits_of(model), self.figure, query)
        self.last[self.figure] = answer = found or self.last.get(self.figure)
        return answer

    def draw(self, width: int, height: int) -> list[Line]:
        try:
            lines = self.picture(width, height) if self.host.painted else None
        except LmError as error:
            return wrap(str(error), width, "bad")
        return centred([[], *(lines or [[(_("measuring…"), "dim")]])], width, height)

    def picture(self, width: int, height: int) -> list[Line] | None:
        session, guide, figure = self.session, self.host.guide, self.figure
        if guide.missing:
            return [[], [("D", "accent"), (" " + _("downloads it, after asking"), "")]]
        match figure:
            case "scaling" if guide.step:
                return draw_scaling(guide.step.measures, guide.measured(), width, height - 1)
            case "measures" if guide.step:
                return draw_measures(guide.step.measures, guide.measured(), width, height - 1)
            case "attention" | "router":
                results = self.ask(WITH_TORCH, worksheets.WorkOut(figure, self.numbers()))
                spoken = "zh" if session.model.startswith("zh/") else "en"
                attention = partial(figures.draw_attention, spoken=spoken)
                draw = attention if figure == "attention" else figures.draw_router
                return draw(self.numbers(), self.chosen, results) if results else None
            case "sinusoids":
                size = max(1, width - 10), 2 * max(1, (height - 4) // 2)
                table = self.ask(WITH_TORCH, worksheets.Sinusoids(*size))
                return figures.draw_sinusoids(table) if table else None
            case "vectors":
                vectors = self.ask(session.model, worksheets.Embed(tuple(session.text.split()[:5])))
                return figures.draw_vectors(vectors, width) if vectors else None
            case "blocks":
                where = session.text, session.place.layer, session.place.head
                blocks = self.ask(session.model, worksheets.AttendInBlocks(*where))
                return figures.draw_blocks(blocks, width, height - 1) if blocks else None
            case "vote":
                return figures.draw_vote(*self.host.votes(), width)
        return wrap(_("This figure's lesson is not here."), width, "dim")

    def keys_now(self) -> list[tuple[str, str]]:
        if self.host.guide.missing:
            return [("D", _("download"))]
        if self.figure == "vote":
            return [("y", _("yes")), ("n", _("no"))]
        hints = [("↑↓←→", _("choose")), ("+-", _("change")), ("e", _("edit"))]
        return hints if self.numbers() else []

    async def action_download(self) -> None:
        if self.host.guide.missing:
            await self.host.guide.download()

    def action_move(self, by: int) -> None:
        if numbers := self.numbers():
            self.host.change(row=max(0, min(self.session.row + by, len(numbers) - 1)))

    def set(self, value: float) -> None:
        if not (numbers := list(self.numbers())):  # the teacher has moved on meanwhile
            return
        row = self.chosen
        is_temperature = self.figure == "router" and row == len(numbers) - 1
        numbers[row] = max(0.01 if is_temperature else -LARGEST, min(round(value, 2), LARGEST))
        self.host.change(numbers=tuple(numbers))

    def action_nudge(self, by: float) -> None:
        if numbers := self.numbers():
            self.set(numbers[self.chosen] + by)

    async def action_enter(self) -> None:
        def typed(text: str) -> None:
            try:
                self.set(float(text.replace(",", ".").replace("−", "-")))
            except ValueError:
                self.host.say(_("That is not a number"), "bad")

        if self.numbers():
            await self.app.push_screen(Ask(_("A number from -99 to 99"), typed))
