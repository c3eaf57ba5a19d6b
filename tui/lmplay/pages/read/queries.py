"""The Read page's queries."""

import math
from typing import NamedTuple
from zlib import crc32

from lmcore.evaluation.accuracy import log_probabilities, unknown_tokens
from lmcore.evaluation.surprisal import Surprisal, surprisal
from lmcore.inference.candidates import Candidate, next_tokens
from lmcore.inference.reader import Reader
from lmplay.engine.query import Query


class Reading(NamedTuple):
    surprisal: Surprisal
    caveat: str  # why its score cannot be compared with others
    tokenizer: int  # a checksum


class Pair(NamedTuple):
    a: float  # bits
    b: float
    caveat: str


class ReadText(Query[Reading], frozen=True):
    text: str
    with_end: bool

    def answer(self, reader: Reader) -> Reading:
        found = surprisal(reader, self.text, self.with_end)
        checksum = crc32(b"\0".join(reader.bundle.tokenizer.pieces))
        return Reading(found, reader.bundle.card.caveat(found.score.unknown), checksum)


class ReadPair(Query[Pair], frozen=True):
    sentences: tuple[str, str]
    with_end: bool

    def answer(self, reader: Reader) -> Pair:
        a, b = (-n / math.log(2) for n in log_probabilities(reader, self.sentences, self.with_end))
        return Pair(a, b, reader.bundle.card.caveat(unknown_tokens(reader, self.sentences)))


class Expected(Query[tuple[Candidate, ...]], frozen=True):
    """The likeliest tokens after a text."""

    text: str

    def answer(self, reader: Reader) -> tuple[Candidate, ...]:
        return next_tokens(reader, self.text, 12).candidates
