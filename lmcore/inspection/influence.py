"""How much each earlier word matters to a guess, measured in the same way for every model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from lmcore.inference.reader import Reader
from lmcore.inference.word_rank import word_probability
from lmcore.inference.words import word_spans
from lmcore.text.normal import nfc

MOST_WORDS = 60


@dataclass(frozen=True)
class Influence:
    word: str  # the earlier word
    without: float  # the probability of the guess when that word is taken out
    nats: float | None  # log P with it, less log P without it; None if either is 0
    bits: float | None  # the same


def chance_of(reader: Reader, text: str, word: str) -> float:
    return word_probability(reader, text, word)[0]


def influences(reader: Reader, text: str, word: str) -> Iterator[Influence]:
    """Take each word out of the text in turn, nearest first, and ask for `word` again."""
    text = nfc(text)
    whole = chance_of(reader, text, word)
    for first, end in word_spans(text)[: -MOST_WORDS - 1 : -1]:
        before, after = text[:first], text[end:]
        if after[:1].isalnum() and after.isascii():
            shorter = before + after  # an opening mark: the space before it still parts two words
        else:
            shorter = before.removesuffix(" ") + after if before else after.removeprefix(" ")
        without = chance_of(reader, shorter, word)
        nats = math.log(whole / without) if whole and without else None
        yield Influence(text[first:end], without, nats, nats and nats / math.log(2))
