"""The queries behind a column of candidates."""

from __future__ import annotations  # or the fields' types would import numpy before the first paint

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lmcore import language
from lmcore.inspection.edits import Edit
from lmcore.text.gaps import around_gaps
from lmcore.text.normal import nfc
from lmplay.engine.query import Query
from lmplay.state.session import Session
lazy from lmcore.inference.candidates import Candidate, Prediction, next_tokens, next_words
lazy from lmcore.inference.columns import COLUMNS
lazy from lmcore.inference.gaps import gap_rank
lazy from lmcore.inference.reader import Reader
lazy from lmcore.inference.retrieval import chance_with, next_words_with
lazy from lmcore.inference.word_rank import WordRank, rescored, token_rank, word_rank


class Question(NamedTuple):
    """All of the session that decides one model's candidates."""

    text: str
    raw: bool
    edits: tuple[Edit, ...]
    passages: tuple[str, ...]
    weight: float
    language: str  # of the message, if the answer is a failure

    @classmethod
    def of(cls, session: Session, name: str) -> Question:
        passages = () if session.raw else session.passages  # retrieval mixes whole words
        edits = session.edits_of(name)
        return cls(session.text, session.raw, edits, passages, session.weight, language.current)

    @property
    def change(self) -> str:
        """What makes the answer differ from the plain model's."""
        return "retrieving" if self.passages else "edited" if self.edits else ""

    def predict(self, reader: Reader, top: int, quick: bool = False) -> Prediction:
        reader = reader.edited(self.edits)
        if column := COLUMNS.get(reader.bundle.card.task):
            return column(reader, self.text, top)
        text = around_gaps(self.text)[0]  # a language model sees only the left of a gap
        if self.raw:
            return next_tokens(reader, text, top)
        if self.passages:
            return next_words_with(reader, text, self.passages, self.weight, top)
        return next_words(reader, text, top, quick)


class Listing(NamedTuple):
    prediction: Prediction
    before: dict[Candidate, float] = {}  # each one's probability without the change
    pins: dict[str, tuple[str, WordRank]] = {}  # label and rank, by word


class QuickList(Query[Listing], frozen=True):
    """What a key waits for."""

    question: Question
    top: int

    def answer(self, reader: Reader) -> Listing:
        return Listing(self.question.predict(reader, self.top, quick=True))


class FullList(Query[Listing], frozen=True):
    """The whole list, then its figures without the change, then the pinned words' ranks."""

    question: Question
    top: int
    pins: tuple[str, ...]

    def answers(self, reader: Reader) -> Iterator[Listing]:
        question = self.question
        yield (found := Listing(question.predict(reader, self.top)))
        if reader.bundle.card.task != "next-token":
            yield self.from_every_answer(reader, found)
            return
        listed = found.prediction.candidates
        if question.change:
            plain = question._replace(edits=(), passages=()).predict(reader, self.top)
            before = dict(
                zip(
                    listed,
                    rescored(reader, around_gaps(question.text)[0], listed, plain),
                    strict=True,
                )
            )
            yield (found := found._replace(before=before))
        for word in self.pins:
            for rank in self.ranks(reader.edited(question.edits), word, listed):
                yield (found := found._replace(pins=found.pins | {word: rank}))

    def from_every_answer(self, reader: Reader, found: Listing) -> Listing:
        """An encoder or a classifier can list all that it might say."""
        before, pins, question = {}, {}, self.question
        if question.change:
            plain = question._replace(edits=()).predict(reader, 1000).candidates
            was = {(one.word, one.token): one.probability for one in plain}
            before = {c: was.get((c.word, c.token), 0.0) for c in found.prediction.candidates}
        if self.pins and found.prediction.task == "fill":
            pins = {
                word: (word, gap_rank(reader.edited(question.edits), question.text, word))
                for word in self.pins
            }
        return found._replace(before=before, pins=pins)

    def ranks(
        self, reader: Reader, word: str, listed: tuple[Candidate, ...]
    ) -> Iterable[tuple[str, WordRank]]:
        text, raw, _edits, passages, weight, _language = self.question
        text = around_gaps(text)[0]
        if raw:
            return [token_rank(reader, text, word)]
        for rank, candidate in enumerate(listed, start=1):
            if candidate.word == nfc(word):  # the very figure that is shown above it
                return [(word, WordRank(candidate.probability, rank))]
        if passages:
            chance = chance_with(reader, text, passages, weight, word)
            return [(word, WordRank(chance, len(listed) + 1, at_least=True))]
        return ((word, rank) for rank in word_rank(reader, text, word))
