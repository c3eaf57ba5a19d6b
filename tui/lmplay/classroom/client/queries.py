"""What the guessing game asks the models."""

from typing import NamedTuple

from lmplay.engine.query import Query
lazy from lmcore.inference.candidates import next_words
lazy from lmcore.inference.reader import Reader
lazy from lmcore.inference.word_rank import word_probability


class Guesses(NamedTuple):
    listed: list[tuple[str, float]]  # words and their probabilities, the likeliest first
    chance: float  # the true word's probability


class GuessWord(Query[Guesses], frozen=True):
    text: str
    word: str  # the true one
    top: int

    def answer(self, reader: Reader) -> Guesses:
        candidates = next_words(reader, self.text, self.top).candidates
        listed = [(candidate.word, candidate.probability) for candidate in candidates]
        chance = dict(listed).get(self.word) or word_probability(reader, self.text, self.word)[0]
        return Guesses(listed, chance)
