"""A page's queries to the models, asked as it draws and remembered until they change."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any

from lmcore.errors import LmError
from lmcore.inspection.edits import Edit
from lmplay.engine.engine import Engine
from lmplay.engine.query import Query
from lmplay.engine.worker import Failure


class Answers:
    def __init__(self, engine: Engine, on_change: Callable[[], None]) -> None:
        self.engine, self.on_change = engine, on_change
        self.questions: dict[Hashable, Hashable] = {}  # by slot: model, edits and query
        self.answers: dict[Hashable, Any] = {}
        self.arrival = asyncio.Event()

    def get[Answer](
        self, model: str, edits: tuple[Edit, ...], slot: Hashable, query: Query[Answer]
    ) -> Answer | None:
        """The latest answer to this query, or None if there is none yet."""
        question = model, edits, query
        if self.questions.get(slot) != question:
            self.questions[slot] = question
            self.answers.pop(slot, None)
            got = partial(self._got, slot, question)
            self.engine.query((self, slot), model, query, got, urgent=False, edits=edits)
        if isinstance(answer := self.answers.get(slot), Failure):
            raise LmError(answer.message)
        return answer

    def _got(self, slot: Hashable, question: Hashable, answer: Any) -> None:
        if self.questions.get(slot) == question:
            self.answers[slot] = answer
            self.arrival.set()
            self.on_change()

    async def settled(self, patience: float | None = None) -> None:
        """Wait until every question has some answer, or for so many seconds."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                while self.questions.keys() - self.answers.keys():
                    self.arrival.clear()
                    await self.arrival.wait()

    def forget(self) -> None:
        for slot in self.questions:
            self.engine.drop((self, slot))
        self.questions, self.answers = {}, {}
