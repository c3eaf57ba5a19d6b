"""Tokenizers that are a table: one token a character, or one token a word."""

import json
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Self

from lmcore.text.tokenizer import SPECIALS, UNKNOWN, Tokenizer


class LookupTokenizer(Tokenizer):
    """Whatever is not in the table becomes `<unk>`."""

    separator = ""

    def __init__(self, saved: bytes) -> None:
        self.units: list[str] = json.loads(saved)
        self.ids = {unit: token for token, unit in enumerate(self.units, start=len(SPECIALS))}
        self.pieces = [b""] * len(SPECIALS) + [(self.separator + u).encode() for u in self.units]

    @staticmethod
    @abstractmethod
    def split(text: str) -> Sequence[str]: ...

    @classmethod
    def learn(cls, parts: list[str], size: int) -> Self:
        """Keep the commonest units, up to `size` tokens in all."""
        counts = Counter(chain.from_iterable(map(cls.split, parts)))
        units = [unit for unit, _ in counts.most_common(size - len(SPECIALS))]
        return cls(json.dumps(units).encode())

    def encode(self, text: str) -> list[int]:
        return list(map(self.ids.get, self.split(text), repeat(UNKNOWN)))

    def first_unknown(self, text: str) -> str:
        return next((unit for unit in self.split(text) if unit not in self.ids), "")

    def to_bytes(self) -> bytes:
        return json.dumps(self.units, ensure_ascii=False).encode()


class CharTokenizer(LookupTokenizer):
    kind = "char"

    @staticmethod
    def split(text: str) -> Sequence[str]:
        return text


class WordTokenizer(LookupTokenizer):
    """Splits on white space and keeps case. A literal `<unk>` in the text is a word like any."""

    kind = "word"
    separator = " "

    @staticmethod
    def split(text: str) -> Sequence[str]:
        return text.split()
