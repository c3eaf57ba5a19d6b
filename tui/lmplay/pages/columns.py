"""Keeping columns of candidates up to date with the text."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from lmcore import language, store
from lmcore.errors import LmError
from lmcore.guests import PREFIX, is_guest
from lmcore.inspection.edits import Edit
from lmcore.language import later
from lmcore.models.registry import family_of
from lmcore.store import card_of
from lmcore.text.normal import nfc
from lmplay.drawing.column import Column
from lmplay.drawing.plain import count
from lmplay.engine.engine import Engine
from lmplay.engine.worker import Failure
from lmplay.state.session import Session, languages_of
lazy from lmcore.inference.candidates import next_tokens, next_words
lazy from lmcore.inference.reader import Reader
lazy from lmcore.inference.retrieval import chance_with, next_words_with
lazy from lmcore.inference.word_rank import WordRank, rescored, token_rank, word_rank

# A key gets a quick list. Longer lists and pins are filled in when the typing pauses.
FIRST_ROWS = 10
SLOW = 0.3  # seconds
LONGEST_WAIT = 10.0  # seconds that a key, and those behind it, wait for a model that is loading


def blank_column(name: str, others: tuple[str, ...] = ()) -> Column:
    """A model's heading. A shipped one goes by its family, unless two languages are on show."""
    try:
        card = card_of(name)
    except LmError as error:
        return Column(name, "bad", problem=str(error))
    family, config = family_of(card.family), card.config
    title = name
    if name in store.shipped_names() and languages_of([name]):
        title = f"{name[:2]} {family.title}" if len(languages_of(others)) > 1 else family.title
    detail, figures = count(card.parameters), {}
    if is_guest(name):
        title = name.removeprefix(PREFIX).rstrip("/").rpartition("/")[2]
        return Column(title, "rose", later("guest"))
    if "counts" in family.parts:
        detail = f"N = {config.order}"
    elif "experts" in family.parts:
        detail = later("{top_k} of {experts} experts")
        figures = {"top_k": config.top_k, "experts": config.experts}
    if card.sees_the_answer:
        title, detail = "⚠ " + title, later("sees the answer")
    return Column(title, card.family, detail, figures=figures)


class Question(NamedTuple):
    text: str
    raw: bool
    edits: tuple[Edit, ...]
    passages: tuple[str, ...]
    weight: float
    language: str  # of the message, if the answer is a failure

    @property
    def change(self) -> str:
        """What makes the answer differ from the plain model's."""
        return "retrieving" if self.passages else "edited" if self.edits else ""

    @classmethod
    def of(cls, session: Session, name: str) -> Question:
        passages = () if session.raw else session.passages  # retrieval mixes whole words
        edits = session.edits_of(name)
        return cls(session.text, session.raw, edits, passages, session.weight, language.current)


class Columns:
    def __init__(self, engine: Engine, on_change: Callable[[], None]) -> None:
        self.engine, self.on_change = engine, on_change
        self.by_name: dict[str, Column] = {}
        self.asked: dict[str, tuple[Question, int, tuple[str, ...]]] = {}
        self.answered: dict[str, Question] = {}
        self.arrival = asyncio.Event()
        self.behind_since: float | None = None
        self.deadline: asyncio.TimerHandle | None = None

    def show(self, names: tuple[str, ...]) -> None:
        if tuple(self.by_name) != names:
            for name in self.by_name.keys() - names:
                self.asked.pop(name, None)
                self.answered.pop(name, None)
                self.engine.drop((self, name))
                self.engine.drop((self, name, "more"))
            old, self.by_name = self.by_name, {name: blank_column(name, names) for name in names}
            for name in old.keys() & names:
                self.by_name[name] = replace(old[name], title=self.by_name[name].title)

    def forget(self) -> None:
        self.show(())

    def ask(self, name: str, session: Session, rows: int) -> None:
        question, pins = Question.of(session, name), session.pins
        before = self.asked.get(name)
        if before == (question, rows, pins):
            return
        self.asked[name] = question, rows, pins
        got = partial(self._got, name, question)
        ask = partial(self.engine.ask, on_answer=got, plain=not question.change)
        self.engine.drop((self, name, "more"))
        if not before or before[0] != question:
            ask((self, name), name, partial(_predict, question, FIRST_ROWS, True))
        work = partial(_fill_in, question, max(rows, FIRST_ROWS), pins)
        wait = self.engine.pause if before and before[0].text != question.text else 0.0
        ask((self, name, "more"), name, work, urgent=False, wait=wait)

    def _got(self, name: str, question: Question, answer: Failure | dict[str, Any]) -> None:
        """An answer holds the fields of the column that it changes."""
        if name not in self.asked:
            return
        column = self.by_name[name]
        if isinstance(answer, Failure):
            column = replace(column, problem=answer.message, prediction=None)
        elif self.answered.get(name) == question:
            column = replace(column, problem="", **answer)
        elif "prediction" in answer:  # what was found for the last question no longer holds
            heading = blank_column(name, tuple(self.by_name))  # another window may have replaced it
            column = replace(heading, raw=question.raw, change=question.change, **answer)
        self.answered[name] = question
        self.by_name[name] = column
        self.arrival.set()
        self.changed()

    def changed(self) -> None:
        """Draw now if every column has its answer, and otherwise soon."""
        if all(self.answered.get(name) == asked[0] for name, asked in self.asked.items()):
            if self.deadline:
                self.deadline.cancel()
            self.deadline, self.behind_since = None, None
            self.on_change()
        elif not self.deadline:
            self.behind_since = self.behind_since or time.monotonic()
            self.deadline = asyncio.get_running_loop().call_later(
                self.engine.patience, self._overdue
            )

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
        return self.by_name[name] if self.is_fresh(name, session) else blank_column(name)


def _predict(question: Question, top: int, quick: bool, reader: Reader) -> list[dict[str, Any]]:
    reader, text = reader.edited(question.edits), question.text
    if question.raw:
        prediction = next_tokens(reader, text, top)
    elif question.passages:
        prediction = next_words_with(reader, text, question.passages, question.weight, top)
    else:
        prediction = next_words(reader, text, top, quick)
    return [{"prediction": prediction}]


def _fill_in(
    question: Question, top: int, pins: tuple[str, ...], reader: Reader
) -> Iterator[dict[str, Any]]:
    """The rest of a long list, its figures before the edits, and where the pinned words stand."""
    text, raw, edits, passages, weight, _language = question
    (answer,) = _predict(question, top, False, reader)
    yield answer
    listed = answer["prediction"].candidates
    if question.change:
        (plain,) = _predict(question._replace(edits=(), passages=()), top, False, reader)
        before = rescored(reader, text, listed, plain["prediction"])
        yield {"before": dict(zip(listed, before, strict=True))}
    found: dict[str, tuple[str, WordRank]] = {}
    for word in pins:
        place = next((at for at, known in enumerate(listed) if known.word == nfc(word)), None)
        standings: Iterable[tuple[str, WordRank]]
        if raw:
            standings = [token_rank(reader.edited(edits), text, word)]
        elif place is not None:  # the very figure that is shown above it
            standings = [(word, WordRank(listed[place].probability, place + 1))]
        elif passages:
            chance = chance_with(reader.edited(edits), text, passages, weight, word)
            standings = [(word, WordRank(chance, len(listed) + 1, at_least=True))]
        else:
            standings = ((word, s) for s in word_rank(reader.edited(edits), text, word))
        for standing in standings:
            found = found | {word: standing}
            yield {"pins": found}
