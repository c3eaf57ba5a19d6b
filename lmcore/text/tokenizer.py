"""What every tokenizer offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from lmcore.text.parts import AnyTokenizerKind, Cut

type Tokens = NDArray[np.int64]

UNKNOWN, START, END = 0, 1, 2
SPECIALS = ("<unk>", "<s>", "</s>")
GAP = UNKNOWN  # for an encoder, whose tokenizer knows every text


@dataclass(frozen=True)
class Token:
    id: int
    text: str  # its label
    bytes: str  # in hexadecimal


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    """How many tokens two runs have in common at their start."""
    differ = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differ, min(len(one), len(other)))


def padded(rows: Sequence[Sequence[int]]) -> Tokens:
    """(rows, the longest). The rest is `<s>`, which begins another text."""
    longest = max(map(len, rows))
    return np.array([[*row, *[START] * (longest - len(row))] for row in rows])


def inside_a_character(data: bytes) -> bool:
    """Whether these bytes of UTF-8 begin after the first byte of a character."""
    return b"\x80" <= data[:1] < b"\xc0"


class Vocabulary:
    """The half of a tokenizer that turns tokens back into text."""

    kind: AnyTokenizerKind
    pieces: list[bytes]  # the UTF-8 that each token stands for; empty for the specials
    shift = 0  # a guest's tokens are numbered after our specials
    specials: Mapping[int, int] = {}  # and it has numbers of its own for those
    names: Mapping[int, str] = {}  # of a chat model's special tokens, which spell nothing

    def __len__(self) -> int:
        return len(self.pieces)

    def own_id(self, token: int) -> int:
        """The number by which its makers know a token."""
        return self.specials.get(token, token - self.shift)

    def spell(self, tokens: Iterable[int]) -> bytes:
        return b"".join(self.pieces[token] for token in tokens)

    def decode(self, tokens: Iterable[int]) -> str:
        return self.spell(tokens).decode(errors="replace")

    def as_typed(self, tokens: Iterable[int], then: bytes = b"") -> str:
        """`decode`, with a chat model's special tokens by their names."""
        spelled = (self.names.get(token, "").encode() or self.pieces[token] for token in tokens)
        return b"".join([*spelled, then]).decode(errors="replace")

    def label(self, token: int) -> str:
        """One token for display; a piece of a character is shown as its byte."""
        if token in self.names:
            return self.names[token]
        if token < len(SPECIALS):
            return SPECIALS[token]
        try:
            return self.pieces[token].decode() or f"<#{token}>"
        except UnicodeDecodeError:
            return f"<{self.pieces[token].hex().upper()}>"

    def labels(self, tokens: Sequence[int]) -> list[str]:
        """A label a token, where the tokens that share a character read `🙂¹ 🙂² 🙂³ 🙂⁴`."""
        labels, data = [self.label(token) for token in tokens], self.spell(tokens)
        cuts = [0, *accumulate(len(self.pieces[token]) for token in tokens)]
        for at, (start, end) in enumerate(pairwise(cuts)):
            first, last = start, end  # widened to whole characters
            while first > max(0, start - 3) and inside_a_character(data[first : first + 1]):
                first -= 1
            while last < end + 3 and inside_a_character(data[last : last + 1]):
                last += 1
            if start < end and (first, last) != (start, end):
                with suppress(UnicodeDecodeError):
                    text = data[first:last].decode()
                    earlier = len({cut for cut in cuts[max(0, at - 4) : at + 1] if cut > first})
                    head = text[0] + "¹²³⁴"[earlier] if earlier else ""
                    rest = text[bool(earlier) :]
                    labels[at] = head + rest + "¹" * bool(rest and last > end)
        return labels


class Tokenizer(Vocabulary, ABC):
    cuts_anywhere = True  # a text cut between words gives the same tokens as the whole
    longest = 0  # the tokens that a guest can read at once, which is more than it is usually given
    has_merges = True  # BERT's WordPiece takes the longest piece that fits, and has none
    merges_bytes = False  # GPT-2's BPE starts from bytes, and ours from characters

    @abstractmethod
    def encode(self, text: str) -> list[int]: ...

    @abstractmethod
    def to_bytes(self) -> bytes:
        """The contents of the tokenizer's file, which the constructor takes."""

    @cached_property
    def language(self) -> str:
        """Chinese if a quarter of the tokens are, and otherwise English."""
        starts = (piece.lstrip(b" ")[:3] for piece in self.pieces)
        chinese = sum(len(start) == 3 and 0xE4 <= start[0] <= 0xE9 for start in starts)
        return "zh" if chinese > len(self) / 4 else "en"

    def cut(self, text: str) -> tuple[Token, ...]:
        tokens = self.encode_typed(text)
        named = zip(tokens, self.labels(tokens), strict=True)
        return tuple(Token(self.own_id(t), label, self.pieces[t].hex(" ")) for t, label in named)

    def encode_word(self, word: str) -> list[int]:
        """As it would stand in the middle of a sentence."""
        return self.encode(word if self.language == "zh" else " " + word)

    def first_unknown(self, text: str) -> str:
        """The first thing in the text that becomes `<unk>`, if anything can."""
        return ""

    def encode_typed(self, text: str) -> tuple[int, ...]:
        """`encode`, for a text that comes again at every key with little changed."""
        tokens: list[int] = []
        for stretch in self.stretches(text):
            tokens += _encode(self, stretch)
        return tuple(tokens)

    def framed(self, tokens: Sequence[int], context: int) -> tuple[int, ...]:
        """As many of the first tokens as fit, for a model that reads them all at once."""
        return START, *tokens[: context - 1]

    def encode_prompt(self, text: str) -> list[int]:
        return self.encode(text)

    def conversation(self, turns: Sequence[tuple[str, str]]) -> str:
        """(role, text) pairs as one text. A base model has no template, and gets only the words."""
        return "".join(text + "\n" for _role, text in turns)

    def stretches(self, text: str) -> list[str]:
        """The text, cut at places that no token crosses."""
        return [text]

    def encode_parts(self, parts: list[str]) -> Iterator[list[int]]:
        """`encode`, for texts that may be many and long."""
        return map(self.encode, parts)

    def pack(self, parts: list[str], cut: Cut) -> Tokens:
        """All the parts in one array: `<s> … </s> <s> … </s>`, or `<s> …` for a stream."""
        end = [] if cut == "stream" else [END]
        framed = ([START, *tokens, *end] for tokens in self.encode_parts(parts))
        return np.fromiter(chain.from_iterable(framed), np.int64)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """Without the machinery for encoding, so it is light enough to send to another process."""
        plain = Vocabulary()
        plain.kind, plain.pieces = self.kind, self.pieces
        plain.shift, plain.specials, plain.names = self.shift, self.specials, self.names
        return plain


@cached(LRUCache(300_000, getsizeof=lambda tokens: len(tokens) + 100), lock=Lock())
def _encode(tokenizer: Tokenizer, text: str) -> list[int]:
    return tokenizer.encode_prompt(text)
