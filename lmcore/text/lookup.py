"""Tokenizers that are a lookup table: one token a character, or one a word."""

import json
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, filterfalse, repeat
from typing import Self

import regex
lazy import rjieba

from lmcore.text.tokenizer import SPECIALS, UNKNOWN, Tokenizer

EDGES = {"<s>", "</s>"}
MARKS = {"<unk>", "<UNK>", *EDGES}  # what KenLM and SRILM do not take for words
_HAN = regex.compile(r"\p{Han}")
_TERM = regex.compile(r"(?V1)\p{Han}+|[[\w]--\p{Han}]+(?:'[a-z]+)*")
_ASCII_TERM = re.compile(r"\w+(?:'[a-z]+)*", re.ASCII)


class LookupTokenizer(Tokenizer):
    """Whatever is not in the table becomes `<unk>`."""

    separator = ""

    def __init__(self, saved: bytes) -> None:
        self.units: list[str] = json.loads(saved)
        self.ids = {unit: token for token, unit in enumerate(self.units, start=len(SPECIALS))}
        self.pieces = [b""] * len(SPECIALS) + [(self.separator + u).encode() for u in self.units]
        self.skipped = EDGES - self.ids.keys()

    @staticmethod
    @abstractmethod
    def split(text: str) -> Sequence[str]: ...

    @classmethod
    def learn(cls, parts: list[str], size: int) -> Self:
        """Keep the commonest units, up to `size` tokens in all."""
        counts = Counter(chain.from_iterable(map(cls.split, parts)))
        units = [unit for unit, _ in counts.most_common() if unit not in MARKS]
        return cls(json.dumps(units[: size - len(SPECIALS)]).encode())

    def encode(self, text: str) -> list[int]:
        return list(map(self.ids.get, self._kept(text), repeat(UNKNOWN)))

    def _kept(self, text: str) -> Iterator[str]:
        return filterfalse(self.skipped.__contains__, self.split(text))

    def ends(self, text: str) -> list[int]:
        """Where each token of the text ends."""
        units = re.finditer(r"\S+" if self.separator else r"(?s).", text)
        return [unit.end() for unit in units if unit[0] not in self.skipped]

    def first_unknown(self, text: str) -> str:
        return next((unit for unit in self._kept(text) if unit not in self.ids), "")

    def to_bytes(self) -> bytes:
        return json.dumps(self.units, ensure_ascii=False).encode()


class CharTokenizer(LookupTokenizer):
    kind = "char"

    @staticmethod
    def split(text: str) -> Sequence[str]:
        return text


class WordTokenizer(LookupTokenizer):
    """Splits on white space and keeps case.

    Texts that were prepared for N-gram tools hold marks. `<unk>` is the unknown word. `<s>` and
    `</s>` are skipped, since every part gets its own. A saved table may have any of them as a word.
    """

    kind = "word"
    separator = " "

    @staticmethod
    def split(text: str) -> Sequence[str]:
        return text.split()


class TermTokenizer(LookupTokenizer):
    """Whole words in lower case, without the marks. Chinese is cut by jieba's dictionary."""

    kind = "terms"
    separator = " "

    @staticmethod
    def split(text: str) -> Sequence[str]:
        text = text.casefold().replace("’", "'")
        if text.isascii():
            return _ASCII_TERM.findall(text)  # the same, in a third of the time
        return [*(rjieba.cut(run) if _HAN.match(run) else [run]) for run in _TERM.findall(text)]

    def framed(self, tokens: Sequence[int], context: int) -> tuple[int, ...]:
        return tuple(tokens)
