"""An N-gram that has its counts, and smooths them into probabilities as it is asked."""

from functools import cached_property, lru_cache

import numpy as np

from lmcore.models.config import Config
from lmcore.models.ngram import storage
from lmcore.models.ngram.counts import RAW, Table
from lmcore.models.ngram.model import Ngram
from lmcore.models.ngram.smoothing import leftover, outcomes, shares
from lmcore.models.protocol import Floats, Tensors, TokenIds
from lmcore.text.tokenizer import END, START, Tokens


class Counted(Ngram[Table]):
    site = "counted"

    def __init__(self, config: Config, tables: list[Table]) -> None:
        super().__init__(config, tables, has_parts=bool(tables[0].counts[RAW, END]))
        self.uniform = np.full(config.vocabulary, 1 / outcomes(config))
        self.uniform[START] = 0
        self.after = lru_cache(maxsize=1024)(self._after)
        self._unigrams: dict[bool, Floats] = {}
        self._weights: dict[tuple[int, bool], tuple[Floats, Floats]] = {}

    def distribution(self, history: TokenIds) -> Floats:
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
        own = shares(self.config, table, rows, top)
        return table.keys[rows] % self.config.vocabulary, own, float(leftover(own.sum()))

    def unigrams(self, top: bool) -> Floats:
        if top not in self._unigrams:
            own = shares(self.config, self.tables[0], slice(None), top)
            self._unigrams[top] = own + leftover(own.sum()) * self.uniform
        return self._unigrams[top]

    @cached_property
    def pruned(self) -> bool:
        return any(table.counts[RAW].sum() < table.totals[RAW].sum() for table in self.tables)

    @property
    def keeps_zeros(self) -> bool:
        """Maximum likelihood has no answer for an unseen context, unless pruning took it away."""
        return self.config.smoothing == "mle" and not self.pruned

    def weights(self, length: int, top: bool) -> tuple[Floats, Floats]:
        """For a length of context: the share of every row, and the back-off of every context.

        Each has one more value at its end, which row -1 finds: that of what was never seen.
        """
        if (length, top) not in self._weights:
            table = self.tables[length]
            own = np.append(shares(self.config, table, slice(None), top), 0)
            contexts = table.keys // self.config.vocabulary
            given = np.bincount(contexts, own[:-1], table.totals.shape[1] + 1)
            self._weights[length, top] = own, leftover(given) * (not self.keeps_zeros)
        return self._weights[length, top]

    def log_probabilities(self, packed: Tokens, known: Tokens) -> Floats:
        lower, alone = self.unigrams(top=False), self.unigrams(top=True)
        probabilities = np.where(known > 0, lower[packed], alone[packed])
        for length, contexts, rows in self._walk(packed):
            for top, here in (False, known > length), (True, known == length):
                if here.any():
                    own, backoff = self.weights(length, top)
                    probabilities[here] *= backoff[contexts[here]]
                    probabilities[here] += own[rows[here]]
        with np.errstate(divide="ignore"):
            return np.log(probabilities)

    def parameter_counts(self) -> tuple[int, int]:
        entries = sum(int(np.count_nonzero(table.counts[RAW])) for table in self.tables)
        return entries, entries

    def tensors(self) -> Tensors:
        return storage.tensors_of(self.tables)
