"""The N-gram model: the next token depends on the last N - 1, by how often it followed them."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from lmcore.models.ngram import storage
from lmcore.models.ngram.counts import RAW, Table, count, prune
from lmcore.models.ngram.smoothing import leftover, outcomes, shares
from lmcore.models.protocol import Floats, Path, State, Tensors
from lmcore.models.shape import Shape
from lmcore.models.tap import OFF, Tap
from lmcore.text.tokenizer import END, START, Tokens


class Ngram:
    def __init__(self, shape: Shape, tables: list[Table]) -> None:
        self.shape, self.tables = shape, tables
        # A stream has no parts, so its `<s>` only means that nothing is known yet.
        self.has_parts = bool(tables[0].counts[RAW, END])
        self.uniform = np.full(shape.vocabulary, 1 / outcomes(shape))
        self.uniform[START] = 0
        self.after = lru_cache(maxsize=1024)(self._after)
        self._unigrams: dict[bool, Floats] = {}
        self._weights: dict[tuple[int, bool], tuple[Floats, Floats]] = {}

    @classmethod
    def learn(cls, shape: Shape, packed: Tokens, prune_at: int = 0) -> Self:
        tables = count(packed if END in packed else packed[1:], shape.order, shape.vocabulary)
        return cls(shape, prune(tables, prune_at) if prune_at else tables)

    def distribution(self, history: Path) -> Floats:
        """(V,) probabilities of the next token, built up from order 1."""
        context = self.context_of(history)
        probabilities = self.unigrams(top=not context).copy()
        for length in range(1, len(context) + 1):
            table, row = self.tables[length], self.row_of(context[-length:])
            if row < 0 or not table.totals[RAW, row]:  # nothing ever followed this context
                return probabilities * 0 if self.keeps_zeros else probabilities
            tokens, own, backoff = self.after(length, row, length == len(context))
            probabilities *= backoff
            probabilities[tokens] += own
        return probabilities

    def _after(self, length: int, row: int, top: bool) -> tuple[Tokens, Floats, float]:
        """The tokens that followed a context, their own shares, and its back-off weight."""
        table, rows = self.tables[length], self.followers(length, row)
        own = shares(self.shape, table, rows, top)
        return table.keys[rows] % self.shape.vocabulary, own, float(leftover(own.sum()))

    def context_of(self, history: Path) -> Path:
        context = history[max(0, len(history) - self.shape.order + 1) :]
        while START in context[self.has_parts :]:
            context = context[1:]
        return context

    def row_of(self, ngram: Path) -> int:
        """Walk down the tree, a token an order. Gives -1 for an N-gram that is not there."""
        row = ngram[0]
        for table, token in zip(self.tables[1:], ngram[1:], strict=False):
            key = row * self.shape.vocabulary + token
            row = int(table.keys.searchsorted(key))
            if row == len(table.keys) or table.keys[row] != key:
                return -1
        return row

    def followers(self, length: int, row: int) -> slice:
        """The rows of the N-grams that continue a context of this length and row."""
        first_key, size = row * self.shape.vocabulary, self.shape.vocabulary
        return slice(*self.tables[length].keys.searchsorted([first_key, first_key + size]))

    def unigrams(self, top: bool) -> Floats:
        if top not in self._unigrams:
            own = shares(self.shape, self.tables[0], slice(None), top)
            self._unigrams[top] = own + leftover(own.sum()) * self.uniform
        return self._unigrams[top]

    @cached_property
    def pruned(self) -> bool:
        return any(table.counts[RAW].sum() < table.totals[RAW].sum() for table in self.tables)

    @property
    def keeps_zeros(self) -> bool:
        """Maximum likelihood has no answer for an unseen context, unless pruning took it away."""
        return self.shape.smoothing == "mle" and not self.pruned

    def weights(self, length: int, top: bool) -> tuple[Floats, Floats]:
        """For a length of context: the share of every row, and the back-off of every context.

        Each has one more value at its end, which row -1 finds: that of what was never seen.
        """
        if (length, top) not in self._weights:
            table = self.tables[length]
            own = np.append(shares(self.shape, table, slice(None), top), 0)
            contexts = table.keys // self.shape.vocabulary
            given = np.bincount(contexts, own[:-1], table.totals.shape[1] + 1)
            self._weights[length, top] = own, leftover(given) * (not self.keeps_zeros)
        return self._weights[length, top]

    def score(self, packed: Tokens, tap: Tap = OFF) -> Floats:
        """`distribution` for every place of a text at once, for just the token that came."""
        places = np.arange(len(packed))
        first_known = np.where(packed == START, places + (not self.has_parts), 0)
        known = np.minimum(places - np.maximum.accumulate(first_known), self.shape.order - 1)
        probabilities = np.where(
            known > 0, self.unigrams(False)[packed], self.unigrams(True)[packed]
        )
        for length, contexts, rows in self._walk(packed):
            for top, here in (False, known > length), (True, known == length):
                if here.any():
                    own, backoff = self.weights(length, top)
                    probabilities[here] *= backoff[contexts[here]]
                    probabilities[here] += own[rows[here]]
        with np.errstate(divide="ignore"):
            return np.log(probabilities[1:][packed[1:] != START])

    def _walk(self, packed: Tokens) -> Iterator[tuple[int, Tokens, Tokens]]:
        """For each length of context, the rows of the context and the N-gram at every place."""
        rows = packed
        for length, table in enumerate(self.tables[1:], start=1):
            contexts = np.concatenate([[-1], rows[:-1]])
            rows = table.find(contexts * self.shape.vocabulary + packed)
            yield length, contexts, rows

    # The state is simply the last N - 1 tokens.

    def advance(self, tokens: Path, state: State, tap: Tap = OFF) -> State:
        return self.context_of((state or ()) + tokens)

    def branch(self, paths: Sequence[Path], state: State, tap: Tap = OFF) -> Floats:
        return np.stack([self.distribution((state or ()) + path) for path in paths])

    def predict(self, tokens: Tokens, state: State = None, tap: Tap = OFF) -> tuple[Floats, State]:
        rows = [(state or ()) + tuple(row) for row in tokens.tolist()]
        ends = range(len(rows[0]) - tokens.shape[1] + 1, len(rows[0]) + 1)
        found = np.array([[self.distribution(row[:end]) for end in ends] for row in rows])
        tap("counted", found, "token", "vocabulary")  # `explain.py` takes one of these apart
        with np.errstate(divide="ignore"):
            return np.log(found), self.context_of(rows[0])

    def window_start(self, length: int) -> int:
        return max(0, length - self.shape.order + 1)

    def parameter_counts(self) -> tuple[int, int]:
        entries = sum(int(np.count_nonzero(table.counts[RAW])) for table in self.tables)
        return entries, entries

    def tensors(self) -> Tensors:
        return storage.to_tensors(self.tables)

    @classmethod
    def from_tensors(cls, shape: Shape, tensors: Tensors) -> Self:
        return cls(shape, storage.from_tensors(tensors, shape.order, shape.vocabulary))
