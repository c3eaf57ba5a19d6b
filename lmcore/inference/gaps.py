"""An encoder's guesses for the gaps of a text. Each gap stands for one token."""

import re
from typing import cast

import numpy as np

from lmcore.checking import check_range
from lmcore.errors import LmError
from lmcore.inference.candidates import Candidate, Prediction, likeliest, next_words
from lmcore.inference.healing import checked_prompt
from lmcore.inference.reader import Reader, check_cancelled
from lmcore.inference.word_rank import WordRank
from lmcore.limits import MAX_GAPS, MAX_VOCABULARY
from lmcore.models.protocol import Floats, HasVectors, TokenIds
from lmcore.text.gaps import MASK, around_gaps
from lmcore.text.tokenizer import GAP, SPECIALS, Tokenizer


def gap_tokens(tokenizer: Tokenizer, text: str) -> list[int]:
    """A text with no gap gets one at its end. A space before a gap belongs to its token."""
    *before, last = stretches if len(stretches := around_gaps(text)) > 1 else [text, ""]
    tokens = [*(*tokenizer.encode(one.removesuffix(" ")), GAP) for one in before]
    return tokens + tokenizer.encode(last)


def window_around(reader: Reader, tokens: list[int], gap: int) -> tuple[int, TokenIds]:
    """Where the window with this gap in its middle begins, and what the model is given of it."""
    tokenizer, context = reader.bundle.tokenizer, reader.model.config.context
    room = context - len(tokenizer.framed((), context))
    first = max(0, min(gap - room // 2, len(tokens) - room))
    return first, tokenizer.framed(tokens[first : first + room], context)


def fill(reader: Reader, text: str, top: int = 10) -> list[Prediction]:
    """For each gap, with the others left open. A language model reads only up to the first."""
    text, stretches = checked_prompt(text), around_gaps(text)
    reader.require("fill", "next-token")
    check_range("top", top, 1, MAX_VOCABULARY)
    if not 1 < len(stretches) <= MAX_GAPS + 1:
        raise LmError("write {mask} for each gap, up to {limit} of them", mask=MASK, limit=MAX_GAPS)
    if reader.bundle.card.task == "next-token":
        return [next_words(reader, stretches[0], top)]
    return [gap_column(reader, text, top, number) for number in range(len(stretches) - 1)]


def gap_column(reader: Reader, text: str, top: int, number: int = 0) -> Prediction:
    tokenizer, (chances, read, total) = reader.bundle.tokenizer, _guesses(reader, text, number)
    spaced = around_gaps(text)[number].endswith(" ")

    def candidate(token: int) -> Candidate:
        label, adds = tokenizer.label(token), tokenizer.pieces[token].decode(errors="ignore")
        joins = spaced and label[0].isalnum()  # it would go on with the word before
        word = "+" * joins + label.strip(" ") or label
        return Candidate(word, adds, float(chances[token]), token=token)

    best = [token for token in likeliest(chances, top + len(SPECIALS)) if token >= len(SPECIALS)]
    return Prediction(
        tuple(map(candidate, best[:top])), text * (read == total), read, total, "fill"
    )


def gap_rank(reader: Reader, text: str, word: str) -> WordRank:
    """Of a word in the first gap. One of several tokens has no chance there."""
    token, chances = token_for(reader, text, word), _guesses(reader, text, 0)[0]
    if token is None:
        return WordRank(0.0, 0)
    return WordRank(float(chances[token]), int((chances > chances[token]).sum()) + 1)


def token_for(reader: Reader, text: str, word: str) -> int | None:
    """The one that would put this word in the first gap. `+ing` joins the word before."""
    pieces, bare = reader.bundle.tokenizer.pieces[::-1], word.strip(" ")
    spellings = (re.sub(r"^ \+(?=.)", "", " " + bare).encode(), (bare or word).encode())
    # From the end, since a letter is also a byte, whose token comes earlier.
    tokens = [len(pieces) - 1 - pieces.index(piece) for piece in spellings if piece in pieces]
    if len(tokens) < 2 or (around_gaps(text)[0].endswith(" ") and bare[:1].isalnum()):
        return next(iter(tokens), None)
    # With and without its space it is listed alike, so the likelier is meant.
    return max(tokens, key=_guesses(reader, text, 0)[0].__getitem__)


def _guesses(reader: Reader, text: str, number: int) -> tuple[Floats, int, int]:
    """The (V,) probabilities for one gap, how many tokens were read, and how many there are."""
    check_cancelled()
    tokenizer = reader.bundle.tokenizer
    tokens = gap_tokens(tokenizer, checked_prompt(text))
    gap = [at for at, token in enumerate(tokens) if token == GAP][number]
    first, window = window_around(reader, tokens, gap)
    if window.index(GAP) == gap - first + 1:  # the output layer need only score that one place
        logs = cast(HasVectors, reader.model).last(np.array([window]), reader.tap)[0]
    else:
        logs = reader.model.predict(np.array([window]), None, reader.tap)[0][0, gap - first + 1]
    return np.exp(logs), len(window) - len(tokenizer.framed((), len(window))), len(tokens)
