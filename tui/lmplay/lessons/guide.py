"""Leading through a lesson: setting each step's screen, and measuring its figures."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from lmcore import managing, store
from lmcore.errors import LmError
from lmcore.guests import hub
from lmcore.language import _
from lmcore.paths import home
from lmcore.training.events import Event, Order, Started
from lmplay.engine.answers import Answers
from lmplay.engine.run import Run
from lmplay.lessons import catalogue, lesson
from lmplay.lessons.claims import CITED, Value, look_up
from lmplay.lessons.kinds import KINDS, TakeMeasure
from lmplay.lessons.lesson import LONGEST_TRAINING, TRAINED, Lesson, Step
from lmplay.lessons.measure import Words, in_language
from lmplay.lessons.progress import Progress
from lmplay.lessons.questions import Question
from lmplay.pages.columns import LONGEST_WAIT
from lmplay.pages.host import Host
from lmplay.pages.page import Page
from lmplay.state.session import Session, new_session
lazy from lmcore.inference.retrieval import Document
lazy from lmplay.dialogs.download import Download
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

    async def put(self, question: Question, session: Session) -> None:
        """Ask a step's question, and call `Guide.reveal` once it is answered."""

    def predicted(self, question: Question, answer: str, right: str) -> None:
        """A class keeps each answer."""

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
        self.progress = Progress(home())
        self.said: dict[str, str] = {}  # the answers to questions, by ballot
        self.tried: set[str] = set()  # the ballots of the steps whose task is done
        self.answers = Answers(host.engine, self.redraw)
        self.mirrored: dict[str, Value] | None = None  # the teacher's figures, while following
        self.inherited: dict[str, Value] = {}  # the same, after leaving them
        self.run: Run | None = None  # the step's own
        self.train_page: Train | None = None  # where that is shown
        self.left: tuple[str, int] | None = None  # a lesson, and 1 if it was finished, for the list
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

    @property
    def missing(self) -> list[str]:
        """The step's guests that are not here."""
        if not self.step or self.host.session.page != "figure" or self.mirrored is not None:
            return []
        return [name for name in self.step.guests if not hub.on_disk(name)]

    # Moving

    async def start(self, name: str, number: int | None = None) -> None:
        with self.host.reporting():
            file = self.files().get(name) or self.own / (name + catalogue.ENDING)  # it may be gone
            found = self.lessons[name] = lesson.read(file)
            if not self.host.session.lesson:
                self.before = self.host.session, self.host.document
            number = self.progress.saved.reached.get(name, 0) if number is None else number
            if not number:  # its questions are asked again
                self.said, self.tried = {}, set()
            await self.go(name, found, number)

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
            self.progress.reach(name, 0, finished=True)
            self.left = name, 1
            await self.stop_training()
            await self.host.open_page("lessons")
            self.host.say(_("That was the last step"), "good")

    async def go(self, name: str, found: Lesson, number: int) -> None:
        host, number = self.host, min(number, len(found.steps) - 1)
        step, host.document = found.steps[number], None
        self.progress.reach(name, number)
        self.left = name, 0
        host.remember(host.session)
        self.answers.forget()
        self.inherited = {}
        await self.stop_training()
        session = replace(step.session, lesson=name, step=number)
        if not all(map(hub.on_disk, step.guests)):
            await host.show(replace(new_session(), page="figure", lesson=name, step=number))
        elif step.ask and session.ballot not in self.said:
            await host.put(step.ask.question, session)
        else:
            await host.show(session)
            await self.set_going(step)
        host.focus_page()
        self.redraw()

    async def reveal(self, answer: str) -> None:
        """Go from the step's question to its screen."""
        self.said[self.host.session.ballot] = answer
        if answer and self.step and self.step.ask:
            self.host.predicted(self.step.ask.question, answer, await self.awaited_answer())
        await self.turn(0)

    async def download(self) -> None:
        """One of the missing guests after the other, and then the step."""
        if not self.missing:
            await self.turn(0)
        elif hub.offered is not None:
            self.host.say(_("The teacher has not offered {name}", name=self.missing[0]), "bad")
        else:
            dialog = Download(self.missing[0], lambda _name: self.download())
            await self.host.page.app.push_screen(dialog)

    async def set_going(self, step: Step) -> None:
        host = self.host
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
        if not (step := self.step) or not self.host.painted or self.missing:
            return found
        for name, measure in step.shown.items():
            trains_it = step.recipe and step.recipe.name == measure.model
            if trains_it and not self.has_trained(measure.model):
                continue
            if measure.model.startswith(TRAINED) and measure.model not in store.own_names():
                found[name] = LmError("Go back with <, and let each step finish its training")
                continue
            query = TakeMeasure(replace(measure.on(self.host.session), label=""))  # to be hashable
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

    def problems(self) -> list[str]:
        return [str(value) for value in self.values().values() if isinstance(value, LmError)]

    def figure(self, cited: str) -> str:
        """As it is shown, or empty while it is being measured."""
        with suppress(KeyError, LmError):
            if self.step:
                kind = KINDS[self.step.measures[cited.partition(".")[0]].of]
                return kind.shown(look_up(cited, self.measured()))
        return ""

    def filled(self, words: Words) -> str:
        said = in_language(words).strip().replace("\n", " ")
        return CITED.sub(lambda cited: self.figure(cited[1]) or "…", said)

    def marks(self) -> list[str]:
        """Only while the screen is as the step set it."""
        if not (step := self.step):
            return []
        by_itself = ["chat", *["models", "column"] * bool(step.recipe)]  # these change with no key
        ignored = {name: getattr(step.session, name) for name in ("lesson", "step", *by_itself)}
        return step.marks if replace(self.host.session, **ignored) == step.session else []

    # What the learner has done

    @property
    def is_asking(self) -> bool:
        return self.host.session.page == "question"

    @property
    def answer(self) -> str:
        return self.said.get(self.host.session.ballot, "")

    def right_answer(self) -> str:
        if not (self.step and (ask := self.step.ask)):
            return ""
        return self.figure(ask.right) if ask.question.kind == "number" else ask.right

    async def awaited_answer(self) -> str:
        """The right one, where a number may have been asked for before it was measured."""
        if not self.right_answer():
            await self.answers.settled(LONGEST_WAIT)
        return self.right_answer()

    def is_done(self) -> bool:
        """Whether the step's “try this” has been done, now or earlier."""
        claims, ballot = self.step.done if self.step else [], self.host.session.ballot
        with suppress(KeyError, LmError):  # it is being measured
            if claims and all(claim.holds(self.measured()) for claim in claims):
                self.tried.add(ballot)
        return ballot in self.tried
