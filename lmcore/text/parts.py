"""How a text is cut into the parts that a model reads, each from a fresh start."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Literal

Cut = Literal["stream", "lines", "documents"]
TokenizerKind = Literal["bpe", "char", "word"]  # that a language model can have
AnyTokenizerKind = TokenizerKind | Literal["terms", "pixels"]

_SOMETHING = re.compile(r"\S")
_BREAKS = {"lines": re.compile(r"\n"), "documents": re.compile(r"\n(?:[^\S\n]*\n)+")}


def part_spans(text: str, cut: Cut) -> Iterator[tuple[int, int]]:
    """One part for a stream; else each non-empty line, or each document between blank lines."""
    if cut == "stream":
        yield 0, len(text)
        return
    first, gaps = 0, (gap.span() for gap in _BREAKS[cut].finditer(text))
    for end, following in chain(gaps, [(len(text), 0)]):
        if _SOMETHING.search(text, first, end):
            yield first + (text[first] == "\n"), end - (text[end - 1] == "\n")
        first = following


def cut_into_parts(text: str, cut: Cut) -> list[str]:
    return [text[first:end] for first, end in part_spans(text, cut)]


def open_part(prompt: str, cut: Cut) -> str:
    """The part that is still being written at the end of a prompt."""
    return prompt if cut == "stream" else _BREAKS[cut].split(prompt)[-1].lstrip("\n")


def count_bytes(parts: list[str], cut: Cut) -> int:
    """The divisor of bits per byte: UTF-8 bytes, and one for each end of a part."""
    return sum(len(part.encode()) + (cut != "stream") for part in parts)
