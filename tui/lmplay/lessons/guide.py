"""Leading through a lesson: setting each step's screen, and saying what the step says."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import cast

from msgspec.structs import replace

from lmcore import store
from lmcore.errors import LmError, explain
from lmcore.language import _
from lmcore.training.events import Event, Order, Started
from lmplay.dialogs.basic import Ask
from lmplay.drawing.lines import Line, wrap
from lmplay.engine.answers import Answers
from lmplay.engine.run import Run
from lmplay.lessons import catalogue, lesson
from lmplay.lessons.claims import CITED, Value, look_up
from lmplay.lessons.kinds import KINDS
from lmplay.lessons.lesson import LONGEST_TRAINING, TRAINED, Lesson, Measure, Step, in_language
from lmplay.state.session import Session
lazy from lmcore.inference.retrieval import Document
lazy from lmplay.pages.train.page import Train
lazy from lmplay.pages.write.page import Write
lazy from lmplay.shell.main import Main


def _timed(run: Run, pass_on: Callable[[Event | None], None], event: Event | None) -> None:
    """The clock starts when the run does, and not while it waits in a class's queue."""
    if isinstance(event, Started):
        asyncio.get_running_loop().call_later(LONGEST_TRAINING, run.send, "stop")
    pass_on(event)


class Guide:
    def __init__(self, main: Main, own: Path) -> None:
        self.main, self.own = main, own
        self.opened: dict[str, Path] = {}  # lessons from elsewhere, by name
        self.lessons: dict[str, Lesson | None] = {}
        self.reached: dict[str, int] = {}
        self.answers = Answers(main.engine, self.redraw)
        self.mirrored: dict[str, Value] | None = None  # the teacher's figures, while following
        self.inherited: dict[str, Value] = {}  # the same, after leaving them
        self.run: Run | None = None
        self.last_saved = ""
        self.before: tuple[Session, Document | None] | None = None  # the person's own

    def files(self) -> dict[str, Path]:
        return catalogue.listed(self.own) | self.opened

    @property
    def lesson(self) -> Lesson | None:
        name = self.main.session.lesson
        if name not in self.lessons:
            self.lessons[name] = None
            with suppress(KeyError, LmError, OSError):  # a finding may name a lesson that is gone
                self.lessons[name] = lesson.read(self.files()[name])
        return self.lessons[name]

    @property
    def number(self) -> int:
        """The step's. A finding may name one past the end of a lesson that has since shrunk."""
        return min(self.main.session.step, len(self.lesson.steps) - 1) if self.lesson else 0

    @property
    def step(self) -> Step | None:
        return self.lesson.steps[self.number] if self.lesson else None

    # Moving

    async def start(self, name: str, number: int | None = None) -> None:
        with self.main.reporting():
            file = self.files().get(
                name, self.own / (name + catalogue.ENDING)
            )  # it may be gone by now
            found = self.lessons[name] = lesson.read(file)
            if not self.main.session.lesson:
                self.before = self.main.session, self.main.document
            await self.go(name, found, self.reached.get(name, 0) if number is None else number)

    def put_aside(self) -> Session:
        """What was on screen before the lesson. Undo brings back the lesson's text."""
        main, before, self.before = self.main, self.before, None
        if not (before and main.session.lesson):
            return replace(main.session, lesson="")
        main.remember(main.session)
        session, main.document = before
        return session

    def carry_on(self, own: Session) -> None:
        """From the teacher's step, with the figures that it had."""
        self.inherited, self.mirrored = self.mirrored or {}, None
        self.before = (own, self.main.document) if self.main.session.lesson else None

    async def turn(self, by: int) -> None:
        name, number = self.main.session.lesson, self.main.session.step + by
        if self.lesson and number < len(self.lesson.steps):
            await self.go(name, self.lesson, max(0, number))
        else:
            self.reached[name] = 0
            await self.stop_training()
            await self.main.open_page("lessons")
            self.main.say(_("That was the last step"), "good")

    async def go(self, name: str, found: Lesson, number: int) -> None:
        main, number = self.main, min(number, len(found.steps) - 1)
        step, self.reached[name], main.document = found.steps[number], number, None
        main.remember(main.session)
        self.answers.forget()
        self.inherited = {}
        await self.stop_training()
        await main.show(replace(step.session, lesson=name, step=number))
        main.focus_page()
        if step.session.page == "write":
            cast("Write", main.page).clear()
            if step.write:
                cast("Write", main.page).action_run()
        if step.recipe:
            page = cast("Train", main.page)
            if not (busy := page.running):
                with suppress(LmError, OSError):  # or a step that is left early would keep it
                    store.delete(step.recipe.name)
            await page.begin(Order(step.recipe))
            if not busy and (run := page.running):
                self.run, run.on_event = run, partial(_timed, run, run.on_event)
        self.redraw()

    async def stop_training(self) -> None:
        if self.run and self.run.active:
            await cast("Train", self.main.pages["train"]).abandon()
        self.run = None

    # Saying

    def values(self) -> dict[str, Value | LmError]:
        """The step's figures, as far as they are measured."""
        if self.mirrored is not None:
            return dict(self.mirrored)
        found: dict[str, Value | LmError] = dict(self.inherited)
        for name, measure in self.step.measures.items() if self.step and self.main.painted else ():
            if measure.model.startswith(TRAINED) and not self.has_trained(measure.model):
                continue
            try:
                if (value := self.ask(name, measure)) is not None:
                    found[name] = value
            except LmError as error:
                found[name] = error
        return found

    def has_trained(self, model: str) -> bool:
        track = self.run.tracks.get(model) if self.run else None
        return bool(track and track.finished)

    def ask(self, name: str, measure: Measure) -> Value | None:
        # By name, so that the screen's own process never imports what does the measuring.
        return self.answers.need(
            measure.model,
            (),
            name,
            repr(measure),
            lambda reader: resolve_name("lmplay.lessons.measuring:take")(measure, reader),
        )

    def measured(self) -> dict[str, Value]:
        return {name: v for name, v in self.values().items() if not isinstance(v, LmError)}

    def redraw(self) -> None:
        self.main.banner.redraw()
        self.main.page.redraw()

    def lines(self, width: int) -> list[Line]:
        if not self.lesson or not (step := self.step):
            return []
        values = self.measured()

        def figure(cited: re.Match[str]) -> str:
            with suppress(KeyError, LmError):
                kind = KINDS[step.measures[cited[1].partition(".")[0]].of]
                return kind.shown(look_up(cited[1], values))
            return "…"

        def filled(words: lesson.Words) -> str:
            return CITED.sub(figure, in_language(words).strip()).replace("\n", " ")

        place = f"{self.number + 1}/{len(self.lesson.steps)}"
        lines = wrap(f"{place} {filled(step.say)}", width)
        lines[0] = [(place, "bold accent"), (lines[0][0][0].removeprefix(place), "")]
        lines += wrap("▸ " + filled(step.do), width, "accent") if step.do else []
        problems = [str(v) for v in self.values().values() if isinstance(v, LmError)]
        return lines + [[(problem, "bad")] for problem in problems[:1]]

    # Writing one's own

    async def offer_to_add(self) -> None:
        session, push = self.main.session, self.main.app.push_screen
        if session.page in ("lessons", "figure", "class"):
            self.main.say(_("Press N on the screen that the step should show"))
            return

        async def add(name: str, saying: str) -> None:
            try:
                number = catalogue.add_step(self.own, name, saying, session)
            except (LmError, OSError) as error:  # what was written is offered again
                await push(Ask(explain(error), partial(add, name), saying, rows=4))
                return
            self.last_saved = name
            self.main.say(_("Saved as step {number} of {name}", number=number, name=name), "good")

        async def named(name: str) -> None:
            with self.main.reporting():
                catalogue.check_name(name.strip())
                await push(Ask(_("What does the step say?"), partial(add, name.strip()), rows=4))

        await push(Ask(_("Add this screen to which lesson of yours?"), named, self.last_saved))
