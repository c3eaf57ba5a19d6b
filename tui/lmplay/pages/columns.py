"""Keeping columns of candidates up to date with the text."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from lmcore.guests import is_guest
from lmplay.drawing.column import Column
from lmplay.drawing.heading import heading_of
from lmplay.engine.engine import Engine
from lmplay.engine.worker import Failure
from lmplay.pages.candidates import FullList, Listing, Question, QuickList
from lmplay.state.session import Session

# A key gets a quick list. Longer lists and pins are filled in when the typing pauses.
FIRST_ROWS = 10
SLOW = 0.3  # seconds
LONGEST_WAIT = 10.0  # seconds that a key, and those behind it, wait for a model that is loading


class Columns:
    """A column a model. Each is asked twice: at once for a quick list, then for the full one."""

    def __init__(self, engine: Engine, on_change: Callable[[], None]) -> None:
        self.engine, self.on_change = engine, on_change
        self.by_name: dict[str, Column] = {}
        self.asked: dict[str, tuple[Question, int, tuple[str, ...]]] = {}
        self.answered: dict[str, Question] = {}
        self.arrival = asyncio.Event()
        self.behind_since: float | None = None
        self.deadline: asyncio.TimerHandle | None = None

    def show(self, names: tuple[str, ...]) -> None:
        if tuple(self.by_name) == names:
            return
        for name in self.by_name.keys() - names:
            self.asked.pop(name, None)
            self.answered.pop(name, None)
            self.engine.drop((self, name, "quick"))
            self.engine.drop((self, name, "full"))
        old, self.by_name = self.by_name, {name: Column(heading_of(name, names)) for name in names}
        for name in old.keys() & names:
            self.by_name[name] = replace(old[name], heading=self.by_name[name].heading)

    def forget(self) -> None:
        self.show(())

    def ask(self, name: str, session: Session, rows: int) -> None:
        question, pins = Question.of(session, name), session.pins
        before = self.asked.get(name)
        if before == (question, rows, pins):
            return
        self.asked[name] = question, rows, pins
        got = partial(self._got, name, question)
        ask = partial(self.engine.query, on_answer=got, plain=not question.change)
        self.engine.drop((self, name, "full"))
        if not before or before[0] != question:
            ask((self, name, "quick"), name, QuickList(question, FIRST_ROWS))
        full = FullList(question, max(rows, FIRST_ROWS), pins)
        wait = self.engine.pause if before and before[0].text != question.text else 0.0
        ask((self, name, "full"), name, full, urgent=False, wait=wait)

    def _got(self, name: str, question: Question, answer: Listing | Failure) -> None:
        if name not in self.asked:
            return
        column = self.by_name[name]
        if isinstance(answer, Failure):
            column = replace(column, problem=answer.message, prediction=None)
        else:
            if self.answered.get(name) != question:  # what was found for the last no longer holds
                heading = heading_of(name, tuple(self.by_name))  # it may have been replaced
                column = Column(heading, question.raw, question.change)
            # While a longer list or another pin is worked out, the old figures stay.
            before, pins = answer.before or column.before, answer.pins or column.pins
            prediction = answer.prediction
            column = replace(column, prediction=prediction, before=before, pins=pins, problem="")
        self.answered[name] = question
        self.by_name[name] = column
        self.arrival.set()
        self.changed()

    def changed(self) -> None:
        """Draw now if every column has its answer, and otherwise soon. None waits for a guest."""
        behind = [name for name, asked in self.asked.items() if self.answered.get(name) != asked[0]]
        if behind and all(map(is_guest, behind)) and len(behind) < len(self.asked):
            self.on_change()
        if not behind:
            if self.deadline:
                self.deadline.cancel()
            self.deadline, self.behind_since = None, None
            self.on_change()
        elif not self.deadline:
            self.behind_since = self.behind_since or time.monotonic()
            loop = asyncio.get_running_loop()
            self.deadline = loop.call_later(self.engine.patience, self._overdue)

    def _overdue(self) -> None:
        self.deadline = None
        self.on_change()
        if not self.slow:
            self.changed()

    @property
    def slow(self) -> bool:
        """Whether some column has been behind the text for long enough that it must say so."""
        return self.behind_since is not None and time.monotonic() - self.behind_since > SLOW

    def is_fresh(self, name: str, session: Session) -> bool:
        return self.answered.get(name) == Question.of(session, name)

    async def fresh(self, name: str, session: Session) -> Column:
        """Wait for the answer to this very text, so that a quick Enter never takes an old word."""
        self.show(session.models)
        if self.asked.get(name, [None])[0] != Question.of(session, name):
            self.ask(name, session, FIRST_ROWS)
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_WAIT):
                while name in self.asked and not self.is_fresh(name, session):
                    self.arrival.clear()
                    await self.arrival.wait()
        return self.by_name[name] if self.is_fresh(name, session) else Column(heading_of(name))
