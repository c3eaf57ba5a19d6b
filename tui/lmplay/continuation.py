"""What each model has written after the prompt, a word at a time."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from lmcore.analysis.candidates import likeliest, raw_context
from lmcore.analysis.reader import Reader
from lmcore.analysis.sampling import Drawn, after_typed_space, allowed, draw, reshape, spell
from lmcore.analysis.settings import Sampling
from lmcore.analysis.words import spelling_of
from lmcore.models.protocol import Path
from lmcore.text.tokenizer import END
from lmplay.widgets.writing import Option

LONGEST_WORD = 24  # tokens


class Written(NamedTuple):
    """One word, with the space before it."""

    tokens: Path
    text: str
    probability: float  # the product of its tokens'

    @property
    def ends_the_text(self) -> bool:
        return self.tokens[-1:] in ((END,), ())


def tokens_of(words: list[Written]) -> Path:
    return tuple(token for word in words for token in word.tokens)


def write_words(
    reader: Reader, text: str, sampling: Sampling, before: Path, first: Option | None = None
) -> Iterator[Written]:
    """Words after the tokens written `before`. `first` is a token that was chosen, not drawn."""
    tokenizer = reader.bundle.tokenizer
    boundary = spelling_of(tokenizer).boundary
    word = [Drawn(first.token, first.own)] if first else []

    def finished() -> Written:
        nonlocal before
        tokens = tuple(drawn.token for drawn in word)
        spelled = tokenizer.decode(tokens) if before else spell(reader, text, tokens)
        before += tokens
        return Written(tokens, spelled, math.prod(drawn.probability for drawn in word))

    for drawn in draw(reader, text, sampling, before + tuple(d.token for d in word)):
        so_far = tokenizer.decode(d.token for d in word)
        # A word also ends after a mark or a Chinese character, but never inside a character.
        closed = so_far[-1:] not in " '’" and not (so_far[-1:].isalnum() and so_far[-1:] < "⺀")
        complete = not so_far.endswith("\ufffd")
        if word and (
            drawn.token == END
            or len(word) >= LONGEST_WORD
            or (so_far.strip(" ") and complete and (boundary[drawn.token] or closed))
        ):
            yield finished()
            word = []
        word.append(drawn)
    yield finished()


def options(
    reader: Reader, text: str, sampling: Sampling, written: Path, count: int
) -> list[Option]:
    (own,) = reader.after(raw_context(reader, text)[1] + written)
    own = own if written else after_typed_space(reader, text, own)
    possible = allowed(own)
    drawn, label = reshape(possible, sampling), reader.bundle.tokenizer.label
    return [Option(t, label(t), float(own[t]), float(drawn[t])) for t in likeliest(possible, count)]
