"""Counting N-grams, all at once, by sorting.

The counts are a tree kept as one sorted table an order. An N-gram's key is `context * V + token`,
where `context` is the row of its first N - 1 tokens in the table below. So one binary search finds
an N-gram, and the tokens that followed a context stand side by side.

Everything has two versions: RAW, how often an N-gram occurred, and CONTINUATION, how many different
tokens came before it, which Kneser-Ney uses below the top order.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmcore.text.tokenizer import START, Tokens

RAW, CONTINUATION = 0, 1
type Counts = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Rows:
    """The N-grams of one order."""

    order: int
    keys: Tokens  # (rows,)

    def find(self, keys: Tokens) -> Tokens:
        """The row of each key, or -1."""
        if not len(self.keys):
            return np.full_like(keys, -1)
        rows = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[rows] == keys, rows, -1)


@dataclass(frozen=True)
class Table(Rows):
    """With their counts. `totals` and `spectrum` are from before any pruning."""

    counts: Counts  # (2, rows)
    totals: Counts  # (2, contexts): the sum of the counts after each context
    spectrum: Counts  # (2, 4): how many N-grams have a count of 1, 2, 3 and 4


def count(packed: Tokens, order: int, vocabulary: int) -> list[Table]:
    """The tables of orders 1 to `order`. No N-gram reaches back past a `<s>`."""
    predicted = packed != START
    # Order 1 has a row for every token, seen or not, and one context: the empty one.
    keys = np.arange(vocabulary)
    raw = np.bincount(packed[predicted], minlength=vocabulary)
    rows = packed  # the row of the N-gram that ends at each place, or -1
    contexts, tables = 1, []
    for n in range(1, order):
        places = np.flatnonzero(predicted[1:] & (rows[:-1] >= 0)) + 1
        longer, places, runs = _sort(rows[places - 1] * vocabulary + packed[places], places)
        # Each different longer N-gram adds one to the continuation count of its own tail.
        continuation = np.bincount(rows[places[runs]], minlength=len(keys))
        # Nothing comes before `<s>`, so an N-gram that begins a part keeps its raw count.
        continuation = np.where(continuation > 0, continuation, raw)
        tables.append(_table(n, keys, [raw, continuation], contexts, vocabulary))
        contexts, keys, raw = len(keys), longer, np.diff(runs, append=len(places))
        rows = np.full(len(packed), -1)
        rows[places] = np.repeat(np.arange(len(keys)), raw)
    return [*tables, _table(order, keys, [raw, raw], contexts, vocabulary)]


def _sort(keys: Tokens, places: Tokens) -> tuple[Tokens, Tokens, Tokens]:
    """The different keys, the places in key order, and where each key's run of places begins."""
    bits = int(places.max(initial=0)).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits < 64:
        both = np.sort(keys << bits | places)  # several times faster than `argsort`
        keys, places = both >> bits, both & (1 << bits) - 1
    else:
        ranking = keys.argsort()
        keys, places = keys[ranking], places[ranking]
    first = np.ones(len(keys), bool)
    first[1:] = keys[1:] != keys[:-1]
    runs = np.flatnonzero(first)
    return keys[runs], places, runs


def _table(n: int, keys: Tokens, versions: list[Counts], contexts: int, vocabulary: int) -> Table:
    counts, context = np.array(versions, np.int32), keys // vocabulary
    totals = np.array([np.bincount(context, row, contexts) for row in counts], np.int32)
    spectrum = np.array([np.bincount(row.clip(max=5), minlength=6)[1:5] for row in counts])
    return Table(n, keys, counts, totals, spectrum)


def prune(tables: list[Table], at_most: int) -> list[Table]:
    """Drop the N-grams of order 2 and up that occurred `at_most` times or fewer.

    An N-gram's context occurred at least as often as it did, so no kept row loses its context.
    """
    vocabulary = len(tables[0].keys)
    pruned, kept_contexts = [tables[0]], np.ones(vocabulary, bool)
    for table in tables[1:]:
        kept = table.counts[RAW] > at_most
        contexts, tokens = np.divmod(table.keys[kept], vocabulary)
        keys = (np.cumsum(kept_contexts) - 1)[contexts] * vocabulary + tokens
        totals = table.totals[:, kept_contexts]
        pruned.append(Table(table.order, keys, table.counts[:, kept], totals, table.spectrum))
        kept_contexts = kept
    return pruned
