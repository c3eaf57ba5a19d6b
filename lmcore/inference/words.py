"""What counts as a word, and which word a continuation of the text spells.

A word is letters and digits with inner apostrophes. A Chinese or Japanese character is a word by
itself, and so is any other mark.
"""

import codecs
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from lmcore.text.tokenizer import END, SPECIALS, Tokenizer, Tokens

_ALONE = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_LETTER = rf"(?:(?!{_ALONE})[\p{{L}}\p{{N}}\p{{M}}])"
_WORD = rf"{_LETTER}+(?:['’]{_LETTER}+)*"
_NEXT = regex.compile(rf"\s*(?:(?P<word>{_WORD})|(?P<mark>\S))")
_UNFINISHED = regex.compile(rf"(?r){_WORD}['’]?\Z")
# The last run of letters, marks or spaces. No token reaches back across its start.
_TAIL = regex.compile(r"(?r)(?: ?(?:[\p{L}\p{N}\p{M}'’]+|[^\p{L}\p{N}\p{M}\s]+)| +|\s)\Z")
_JOINT = regex.compile(rf"(?:{_LETTER}|['’]){{2}}")
_ENDS_A_WORD = regex.compile(rf"['’](?!{_LETTER}).|(?!{_LETTER})[^'’]", regex.DOTALL)


class NextWord(NamedTuple):
    text: str  # empty for the end of the text
    typed: int  # how many of its characters are typed already


class Parse(NamedTuple):
    """The word that a continuation spells so far."""

    word: NextWord
    adds: str  # the part of the continuation that spells it
    finished: bool  # nothing that follows can change the word
    whole: bool = False  # a word boundary right here would finish it


def unfinished_word(text: str) -> str:
    """The word that the text ends in, if more letters could still join it."""
    found = _UNFINISHED.search(text[-200:])
    return found[0] if found else ""


def is_one_word(text: str) -> bool:
    return text == text.strip() and bool(_NEXT.fullmatch(text))


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each word and each mark of a text begins and ends."""
    return [found.span(found.lastgroup or 0) for found in _NEXT.finditer(text.rstrip())]


def words_of_tokens(labels: Sequence[str]) -> list[range]:
    """The places of each word's tokens, given their labels. A word has the space before it."""

    def carries_on(before: str, label: str) -> bool:
        inside = len(label) > 1 and label[1] in "²³⁴"  # of a character
        return inside or before == " " or bool(_JOINT.fullmatch(before[-1:] + label[:1]))

    starts = [
        at for at, label in enumerate(labels) if not (at and carries_on(labels[at - 1], label))
    ]
    return [range(*ends) for ends in pairwise([*starts, len(labels)])]


def tail_of(text: str) -> str:
    """The end of the text, whose tokens may change as more is typed."""
    found = _TAIL.search(text[-200:])
    return found[0] if found else ""


@lru_cache(maxsize=16384)
def first_word(typed: str, continuation: bytes, ended: bool = False) -> Parse | None:
    """The first word that a continuation finishes or adds after the unfinished word `typed`.

    None if the bytes are not text. They may stop in the middle of a character.
    """
    try:
        more, used = codecs.utf_8_decode(continuation, "strict", ended)
    except UnicodeDecodeError:
        return None
    text, clean_end = typed + more, used == len(continuation)
    found = _NEXT.match(text)
    if found and found.end() <= len(typed):  # the typed word has not grown
        if not ended and text[found.end() :] in ("", "'", "’"):
            # It still may. If an apostrophe came and no letter follows, that is the word.
            pending = more if text[found.end() :] == more else ""
            return Parse(NextWord(pending, 0), pending, False, bool(pending) and clean_end)
        found = _NEXT.match(text, len(typed))
    if not found:
        return Parse(NextWord("", 0), "", ended)
    word = found["word"] or found["mark"]
    next_word = NextWord(word, len(typed) if found.start() < len(typed) else 0)
    adds = text[len(typed) : found.end()]
    if ended or found["mark"] or text[found.end() :] not in ("", "'", "’"):
        return Parse(next_word, adds, True)
    return Parse(next_word, adds, False, whole=clean_end)


class Spelling:
    """The vocabulary sorted by its bytes, so that a binary search finds tokens by prefix."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.pieces = tokenizer.pieces
        tokens = sorted(range(len(SPECIALS), len(tokenizer)), key=self.pieces.__getitem__)
        self.in_order, self.sorted_pieces = np.array(tokens, int), [self.pieces[t] for t in tokens]
        self.longest = max(map(len, self.pieces))
        # 1 for a token that is sure to end a word before it, and 0 for one that may not.
        ends = [bool(_ENDS_A_WORD.match(piece.decode(errors="ignore"))) for piece in self.pieces]
        self.boundary = np.array(ends, np.float32)
        self.boundary[END] = 1
        self.inner = 1 - self.boundary
        self.letters = np.array([piece.lstrip(b" ").isalpha() for piece in self.pieces])

    def beginning_with(self, prefix: bytes) -> Tokens:
        first = bisect_left(self.sorted_pieces, prefix)
        return self.in_order[first : bisect_left(self.sorted_pieces, prefix + b"\xff\xff", first)]

    def reach(self, tokens: Sequence[int]) -> int:
        """Back into how many of these could a token reach that goes on past their end?"""
        for first, token in enumerate(tokens):
            rest = b"".join(self.pieces[later] for later in tokens[first:])
            for ending in (rest[at:] for at in range(len(self.pieces[token]))):
                if any(self.pieces[found] != ending for found in self.beginning_with(ending)[:2]):
                    return len(tokens) - first
        return 0

    def equal_to(self, wanted: bytes) -> list[int]:
        """The tokens that spell just this. A letter has two: its own, and its byte's."""
        first = bisect_left(self.sorted_pieces, wanted)
        end = bisect_right(self.sorted_pieces, wanted, first)
        return self.in_order[first:end].tolist() if wanted else []

    def short_of(self, wanted: bytes) -> list[int]:
        """The tokens that spell a beginning of `wanted`, but not all of it."""
        lengths = range(1, min(len(wanted), self.longest + 1))
        return [token for length in lengths for token in self.equal_to(wanted[:length])]


spelling_of = lru_cache(maxsize=8)(Spelling)
