"""An encoder's score for a text: its pseudo-log-likelihood (Salazar et al. 2020).

Each token is hidden in turn, and guessed from both sides. These guesses do not multiply to the
probability of the text, and they are easier than a language model's, so the two are never ranked.
"""

from collections.abc import Iterable, Iterator
from itertools import batched, chain
from typing import cast

import numpy as np

from lmcore.inference.reader import Reader, check_cancelled
from lmcore.models.protocol import Floats, HasVectors
from lmcore.text.tokenizer import GAP, START, Tokens

TOKENS_AT_ONCE = 2048


def pseudo_scores(reader: Reader, runs: Iterable[list[int]]) -> Iterator[tuple[Tokens, Floats]]:
    """A context at a time: its tokens after `<s>`, and the log-probability of each."""
    tokenizer, context = reader.bundle.tokenizer, reader.model.config.context
    room, window = context - len(tokenizer.framed((), context)), list[int]()
    for token in chain(chain.from_iterable(runs), [START]):
        if window and (token == START or len(window) == room):
            yield np.array([START, *window]), _each_hidden(reader, window)
            window = []
        window += [token] * (token != START)


def _each_hidden(reader: Reader, window: list[int]) -> Floats:
    whole = np.array(reader.bundle.tokenizer.framed(window, reader.model.config.context))
    scores = []
    for places in batched(range(1, len(window) + 1), TOKENS_AT_ONCE // len(whole), strict=False):
        check_cancelled()
        copies, rows = np.tile(whole, (len(places), 1)), np.arange(len(places))
        copies[rows, places] = GAP
        scores.append(
            cast(HasVectors, reader.model).last(copies, reader.tap)[rows, whole[[*places]]]
        )
    return np.concatenate(scores)
