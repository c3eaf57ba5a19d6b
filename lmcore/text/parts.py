"""How a text is cut into the parts that a model reads, each from a fresh start."""

import re
from typing import Literal

Cut = Literal["stream", "lines", "documents"]
TokenizerKind = Literal["bpe", "char", "word"]

_BREAKS = {"lines": re.compile(r"\n"), "documents": re.compile(r"\n(?:[^\S\n]*\n)+")}


def cut_into_parts(text: str, cut: Cut) -> list[str]:
    """One part for a stream; else each non-empty line, or each document between blank lines."""
    if cut == "stream":
        return [text]
    return [part.strip("\n") for part in _BREAKS[cut].split(text) if part.strip()]


def open_part(prompt: str, cut: Cut) -> str:
    """The part that is still being written at the end of a prompt."""
    return prompt if cut == "stream" else _BREAKS[cut].split(prompt)[-1].lstrip("\n")


def count_bytes(parts: list[str], cut: Cut) -> int:
    """The divisor of bits per byte: UTF-8 bytes, and one for each end of a part."""
    return sum(len(part.encode()) + (cut != "stream") for part in parts)
