"""What the game, the questions and the challenges ask the models."""

import math
from typing import NamedTuple

from lmcore.errors import LmError
from lmcore.inspection.edits import Edit
from lmplay.engine.answers import Answers
from lmplay.engine.query import Query
from lmplay.pages.columns import LONGEST_WAIT
lazy from lmcore.evaluation.scoring import score
lazy from lmcore.inference.candidates import next_words
lazy from lmcore.inference.reader import Reader
lazy from lmcore.inference.word_rank import word_probability


class Guesses(NamedTuple):
    listed: list[tuple[str, float]]  # words and their probabilities, the likeliest first
    chance: float  # the true word's probability


class GuessWord(Query[Guesses], frozen=True):
    text: str
    word: str  # the true one, if there is one
    top: int

    def answer(self, reader: Reader) -> Guesses:
        candidates = next_words(reader, self.text, self.top).candidates
        listed = [(candidate.word, candidate.probability) for candidate in candidates]
        if not self.word or self.word in dict(listed):
            return Guesses(listed, dict(listed).get(self.word, 0.0))
        return Guesses(listed, word_probability(reader, self.text, self.word)[0])


class Chances(Query[list[float]], frozen=True):
    text: str
    words: tuple[str, ...]

    def answer(self, reader: Reader) -> list[float]:
        return [word_probability(reader, self.text, word)[0] for word in self.words]


class BitsPerByte(Query[float], frozen=True):
    text: str

    def answer(self, reader: Reader) -> float:
        found = score(reader, self.text)
        if caveat := reader.bundle.card.caveat(found.unknown):
            raise LmError("{name} {caveat}", name=reader.bundle.name, caveat=caveat)
        return math.inf if found.bits_per_byte is None else found.bits_per_byte


async def awaited[Answer](
    answers: Answers, model: str, edits: tuple[Edit, ...], query: Query[Answer]
) -> Answer | None:
    """None if the model takes too long."""
    answers.get(model, edits, model, query)
    await answers.settled(LONGEST_WAIT)
    return answers.get(model, edits, model, query)
