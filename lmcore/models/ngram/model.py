"""What both kinds of N-gram share: finding a context in the tree, and the `Model` protocol."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lmcore.models.config import Config
from lmcore.models.ngram.counts import Rows
from lmcore.models.protocol import Floats, State, Tensors, TokenIds
from lmcore.models.tap import OFF, Tap
from lmcore.text.tokenizer import START, Tokens


class Ngram[Order: Rows = Any](ABC):
    site: str  # the tap's name for its probabilities, which says where they come from

    def __init__(self, config: Config, tables: list[Order], has_parts: bool = True) -> None:
        # A stream has no parts, so its `<s>` only means that nothing is known yet.
        self.config, self.tables, self.has_parts = config, tables, has_parts

    @abstractmethod
    def distribution(self, history: TokenIds) -> Floats:
        """(V,) probabilities of the next token."""

    @abstractmethod
    def log_probabilities(self, packed: Tokens, known: Tokens) -> Floats:
        """Of the token at each place, given the `known` number of tokens before it."""

    def context_of(self, history: TokenIds) -> TokenIds:
        context = history[max(0, len(history) - self.config.order + 1) :]
        while START in context[self.has_parts :]:
            context = context[1:]
        return context

    def row_of(self, ngram: TokenIds) -> int:
        """Walk down the tree, a token an order. Gives -1 for an N-gram that is not there."""
        row = ngram[0] if ngram else 0  # order 1 has one context, the empty one
        for table, token in zip(self.tables[1:], ngram[1:], strict=False):
            key = row * self.config.vocabulary + token
            row = int(table.keys.searchsorted(key))
            if row == len(table.keys) or table.keys[row] != key:
                return -1
        return row

    def followers(self, length: int, row: int) -> slice:
        """The rows of the N-grams that continue a context of this length and row."""
        first_key, size = row * self.config.vocabulary, self.config.vocabulary
        return slice(*self.tables[length].keys.searchsorted([first_key, first_key + size]))

    def score(self, packed: Tokens, tap: Tap = OFF) -> Floats:
        """`distribution` for every place of a text at once, for just the token that came."""
        places = np.arange(len(packed))
        first_known = np.where(packed == START, places + (not self.has_parts), 0)
        known = np.minimum(places - np.maximum.accumulate(first_known), self.config.order - 1)
        return self.log_probabilities(packed, known)[1:][packed[1:] != START]

    def _walk(self, packed: Tokens) -> Iterator[tuple[int, Tokens, Tokens]]:
        """For each length of context, the rows of the context and the N-gram at every place."""
        rows = packed
        for length, table in enumerate(self.tables[1:], start=1):
            contexts = np.concatenate([[-1], rows[:-1]])
            rows = table.find(contexts * self.config.vocabulary + packed)
            yield length, contexts, rows

    # The state is simply the last N - 1 tokens.

    def advance(self, tokens: TokenIds, state: State, tap: Tap = OFF) -> State:
        return self.context_of((state or ()) + tokens)

    def branch(self, paths: Sequence[TokenIds], state: State, tap: Tap = OFF) -> Floats:
        return np.stack([self.distribution((state or ()) + path) for path in paths])

    def predict(self, tokens: Tokens, state: State = None, tap: Tap = OFF) -> tuple[Floats, State]:
        rows = [(state or ()) + tuple(row) for row in tokens.tolist()]
        ends = range(len(rows[0]) - tokens.shape[1] + 1, len(rows[0]) + 1)
        found = np.array([[self.distribution(row[:end]) for end in ends] for row in rows])
        tap(self.site, found, "token", "vocabulary")  # `explain.py` takes one of these apart
        with np.errstate(divide="ignore"):
            return np.log(found), self.context_of(rows[0])

    def window_start(self, length: int) -> int:
        return max(0, length - self.config.order + 1)

    @abstractmethod
    def parameter_counts(self) -> tuple[int, int]: ...

    @abstractmethod
    def tensors(self) -> Tensors: ...
