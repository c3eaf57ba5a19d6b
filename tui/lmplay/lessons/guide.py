"""Leading through a lesson: setting each step's screen, and saying what the step says."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from lmcore import managing
from lmcore.errors import LmError, explain
from lmcore.language import _
from lmcore.training.events import Event, Order, Started
from lmplay.dialogs.basic import Ask
from lmplay.drawing.lines import Line, wrap
from lmplay.engine.answers import Answers
from lmplay.engine.run import Run
from lmplay.lessons import catalogue, lesson
from lmplay.lessons.claims import CITED, Value, look_up
from lmplay.lessons.kinds import KINDS, TakeMeasure
from lmplay.lessons.lesson import LONGEST_TRAINING, TRAINED, Lesson, Step, in_language
from lmplay.lessons.measure import Words
from lmplay.pages.host import Host
from lmplay.pages.page import Page
from lmplay.state.session import Session
lazy from lmcore.inference.retrieval import Document
lazy from lmplay.pages.train.page import Train
lazy from lmplay.pages.write.page import Write


class LessonHost(Host, Protocol):
    """What lessons need of the app, beyond what any page does."""

    @property
    def guide(self) -> Guide: ...

    @property
    def page(self) -> Page:
        """The one on show."""

    async def show(self, session: Session) -> None:
        """Take a whole session, with its page."""

    def remember(self, session: Session) -> None:
        """Let undo bring back this session's text."""

    def redraw_frame(self) -> None:
        """It holds the step's words."""

    def votes(self) -> tuple[bool | None, int, int]:
        """This person's vote on the step, and how many have said yes and no."""


def _timed(run: Run, pass_on: Callable[[Event | None], None], event: Event | None) -> None:
    """The clock starts when the run does, and not while it waits in a class's queue."""
    if isinstance(event, Started):
        asyncio.get_running_loop().call_later(LONGEST_TRAINING, run.send, "stop")
    pass_on(event)


class Guide:
    def __init__(self, host: LessonHost, own: Path) -> None:
        self.host, self.own = host, own
        self.opened: dict[str, Path] = {}  # lessons from elsewhere, by name
        self.lessons: dict[str, Lesson | None] = {}
        self.reached: dict[str, int] = {}
        self.answers = Answers(host.engine, self.redraw)
        self.mirrored: dict[str, Value] | None = None  # the teacher's figures, while following
        self.inherited: dict[str, Value] = {}  # the same, after leaving them
        self.run: Run | None = None  # the step's own
        self.train_page: Train | None = None  # where that is shown
        self.last_saved = ""
        self.before: tuple[Session, Document | None] | None = None  # the person's own

    def files(self) -> dict[str, Path]:
        return catalogue.listed(self.own) | self.opened

    @property
    def lesson(self) -> Lesson | None:
        name = self.host.session.lesson
        if name not in self.lessons:
            self.lessons[name] = None
            with suppress(KeyError, LmError, OSError):  # a finding may name a lesson that is gone
                self.lessons[name] = lesson.read(self.files()[name])
        return self.lessons[name]

    @property
    def number(self) -> int:
        """The step's. A finding may name one past the end of a lesson that has since shrunk."""
        return min(self.host.session.step, len(self.lesson.steps) - 1) if self.lesson else 0

    @property
    def step(self) -> Step | None:
        return self.lesson.steps[self.number] if self.lesson else None

    # Moving

    async def start(self, name: str, number: int | None = None) -> None:
        with self.host.reporting():
            file = self.files().get(name) or self.own / (name + catalogue.ENDING)  # it may be gone
            found = self.lessons[name] = lesson.read(file)
            if not self.host.session.lesson:
                self.before = self.host.session, self.host.document
            await self.go(name, found, self.reached.get(name, 0) if number is None else number)

    def put_aside(self) -> Session:
        """What was on screen before the lesson. Undo brings back the lesson's text."""
        host, before, self.before = self.host, self.before, None
        if not (before and host.session.lesson):
            return replace(host.session, lesson="")
        host.remember(host.session)
        session, host.document = before
        return session

    def carry_on(self, own: Session) -> None:
        """From the teacher's step, with the figures that it had."""
        self.inherited, self.mirrored = self.mirrored or {}, None
        self.before = (own, self.host.document) if self.host.session.lesson else None

    async def turn(self, by: int) -> None:
        name, number = self.host.session.lesson, self.host.session.step + by
        if self.lesson and number < len(self.lesson.steps):
            await self.go(name, self.lesson, max(0, number))
        else:
            self.reached[name] = 0
            await self.stop_training()
            await self.host.open_page("lessons")
            self.host.say(_("That was the last step"), "good")

    async def go(self, name: str, found: Lesson, number: int) -> None:
        host, number = self.host, min(number, len(found.steps) - 1)
        step, self.reached[name], host.document = found.steps[number], number, None
        host.remember(host.session)
        self.answers.forget()
        self.inherited = {}
        await self.stop_training()
        await host.show(replace(step.session, lesson=name, step=number))
        host.focus_page()
        if step.session.page == "write" and isinstance(page := host.page, Write):
            page.clear()
            if step.write:
                page.action_run()
        if step.recipe and isinstance(page := host.page, Train):
            if not (busy := page.running):
                with suppress(LmError, OSError):  # or a step that is left early would keep it
                    managing.delete(step.recipe.name)
            await page.begin(Order(step.recipe))
            if not busy and (run := page.running):
                self.run, self.train_page = run, page
                run.on_event = partial(_timed, run, run.on_event)
        self.redraw()

    async def stop_training(self) -> None:
        if self.run and self.run.active and self.train_page:
            await self.train_page.abandon()
        self.run = None

    # Saying

    def values(self) -> dict[str, Value | LmError]:
        """The step's figures, as far as they are measured."""
        if self.mirrored is not None:
            return dict(self.mirrored)
        found: dict[str, Value | LmError] = dict(self.inherited)
        for name, measure in self.step.measures.items() if self.step and self.host.painted else ():
            if measure.model.startswith(TRAINED) and not self.has_trained(measure.model):
                continue
            query = TakeMeasure(replace(measure, label=""))  # a query must be hashable
            try:
                if (value := self.answers.get(measure.model, (), name, query)) is not None:
                    found[name] = value
            except LmError as error:
                found[name] = error
        return found

    def has_trained(self, model: str) -> bool:
        track = self.run.tracks.get(model) if self.run else None
        return bool(track and track.finished)

    def measured(self) -> dict[str, Value]:
        return {name: v for name, v in self.values().items() if not isinstance(v, LmError)}

    def redraw(self) -> None:
        self.host.redraw_frame()
        self.host.page.redraw()

    def lines(self, width: int) -> list[Line]:
        if not self.lesson or not (step := self.step):
            return []
        values = self.measured()

        def figure(cited: re.Match[str]) -> str:
            with suppress(KeyError, LmError):
                kind = KINDS[step.measures[cited[1].partition(".")[0]].of]
                return kind.shown(look_up(cited[1], values))
            return "…"

        def filled(words: Words) -> str:
            return CITED.sub(figure, in_language(words).strip()).replace("\n", " ")

        place = f"{self.number + 1}/{len(self.lesson.steps)}"
        lines = wrap(f"{place} {filled(step.say)}", width)
        lines[0] = [(place, "bold accent"), (lines[0][0][0].removeprefix(place), "")]
        lines += wrap("▸ " + filled(step.do), width, "accent") if step.do else []
        problems = [str(v) for v in self.values().values() if isinstance(v, LmError)]
        return lines + [[(problem, "bad")] for problem in problems[:1]]

    # Writing one's own

    async def offer_to_add(self) -> None:
        session, push = self.host.session, self.host.page.app.push_screen
        if session.page in ("lessons", "figure", "class"):
            self.host.say(_("Press N on the screen that the step should show"))
            return

        async def add(name: str, saying: str) -> None:
            try:
                number = catalogue.add_step(self.own, name, saying, session)
            except (LmError, OSError) as error:  # what was written is offered again
                await push(Ask(explain(error), partial(add, name), saying, rows=4))
                return
            self.last_saved = name
            self.host.say(_("Saved as step {number} of {name}", number=number, name=name), "good")

        async def named(name: str) -> None:
            with self.host.reporting():
                catalogue.check_name(name.strip())
                await push(Ask(_("What does the step say?"), partial(add, name.strip()), rows=4))

        await push(Ask(_("Add this screen to which lesson of yours?"), named, self.last_saved))
