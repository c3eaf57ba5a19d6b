"""An N-gram in back-off form (Katz 1987), as an ARPA file has it: probabilities and no counts.

    P(token | context) = the listed probability, if `context token` is listed
                       = backoff(context) · P(token | shorter context), if not

A context that is not listed has a back-off weight of 1. All numbers are kept as logs to base 10.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmcore.models.ngram.counts import Rows
from lmcore.models.ngram.model import Ngram
from lmcore.models.protocol import Floats, Tensors, TokenIds
from lmcore.text.tokenizer import START, Tokens

LOG_OF_ZERO = -99.0  # the format's custom
UNLISTED = 1.0  # no probability has this log: the row is only there as the context of others
SAVED = ("keys", "log10", "backoff")


class Entries(NamedTuple):
    """The N-grams of one order, spelled out."""

    ngrams: Tokens  # (rows, n)
    log10: Floats
    backoff: Floats

    def followed_by(self, more: Entries) -> Entries:
        ngrams, log10, backoff = map(np.concatenate, zip(self, more, strict=True))
        return Entries(ngrams, log10, backoff)


@dataclass(frozen=True)
class Listing(Rows):
    log10: Floats  # (rows,)
    backoff: Floats  # (rows,): the N-gram's weight as a context


def arrange(orders: list[Entries], vocabulary: int) -> list[Listing]:
    """Entries in any order, as a tree. Of two alike the first counts. Order 1 has every token."""
    # For each order's N-grams, the row of as much of their beginning as is in the tree so far.
    tables, rows = [], [np.zeros(len(entries.ngrams), np.int64) for entries in orders]
    for n, entries in enumerate(orders):
        # A pruned file may lack the beginning of a longer N-gram, so those get rows too.
        wanted = [at * vocabulary + o.ngrams[:, n] for at, o in zip(rows, orders[n:], strict=True)]
        keys, first = np.unique(np.concatenate(wanted), return_index=True)
        listed = first < len(entries.ngrams)
        log10, backoff = np.full(len(keys), UNLISTED, np.float32), np.zeros(len(keys), np.float32)
        log10[listed] = entries.log10[first[listed]]
        backoff[listed] = entries.backoff[first[listed]]
        tables.append(Listing(n + 1, keys, log10, backoff))
        rows = [keys.searchsorted(longer) for longer in wanted[1:]]
    return tables


def spell_out(tables: Sequence[Rows]) -> Iterator[Tokens]:
    """For each order, the (rows, n) tokens of its N-grams."""
    ngrams = np.zeros((1, 0), np.int64)
    for table in tables:
        contexts, tokens = np.divmod(table.keys, len(tables[0].keys))
        ngrams = np.column_stack([ngrams[contexts], tokens])
        yield ngrams


class Listed(Ngram[Listing]):
    site = "listed"

    def after(self, context: TokenIds) -> tuple[Tokens, Floats, float]:
        """The tokens that are listed after a context, their logs, and its back-off weight's."""
        row = self.row_of(context)
        table, rows = self.tables[len(context)], self.followers(len(context), row)
        tokens, log10 = table.keys[rows] % self.config.vocabulary, table.log10[rows]
        listed = (log10 != UNLISTED) & (tokens != START)
        backoff = self.tables[len(context) - 1].backoff[row] if context and row >= 0 else 0
        return tokens[listed], log10[listed].astype(float), float(backoff)

    def distribution(self, history: TokenIds) -> Floats:
        context, log10 = self.context_of(history), np.full(self.config.vocabulary, -np.inf)
        for first in range(len(context), -1, -1):
            tokens, listed, backoff = self.after(context[first:])
            log10 += backoff
            log10[tokens] = listed
        return np.exp(log10.clip(max=0) * math.log(10))

    def log_probabilities(self, packed: Tokens, known: Tokens) -> Floats:
        log10 = self.tables[0].log10[packed].astype(float)
        for length, contexts, rows in self._walk(packed):
            seen = (known >= length) & (contexts >= 0)
            log10[seen] += self.tables[length - 1].backoff[contexts[seen]]
            places = np.flatnonzero(seen & (rows >= 0))
            found = self.tables[length].log10[rows[places]]
            log10[places] = np.where(found == UNLISTED, log10[places], found)
        return log10.clip(max=0) * math.log(10)

    def parameter_counts(self) -> tuple[int, int]:
        entries = sum(int(np.count_nonzero(table.log10 != UNLISTED)) for table in self.tables)
        return entries, entries

    def tensors(self) -> Tensors:
        return {f"{t.order}.{name}": getattr(t, name) for t in self.tables for name in SAVED}


def listings_from(tensors: Tensors, order: int, vocabulary: int) -> list[Listing]:
    tables, contexts = [], 1
    for n in range(1, order + 1):
        keys, log10, backoff = (tensors[f"{n}.{name}"] for name in SAVED)
        fit = keys.shape == log10.shape == backoff.shape and len(tensors["1.keys"]) == vocabulary
        if not fit or keys.max(initial=-1) >= contexts * vocabulary:
            raise ValueError(f"the N-grams of order {n} do not fit together")
        tables.append(Listing(n, keys, log10, backoff))
        contexts = len(keys)
    return tables
