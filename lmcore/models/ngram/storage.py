"""An N-gram's counts as compact arrays.

Nearly every count is small, so each takes one byte. A byte of 255 means "look in the list of large
values", which holds them in order.
"""

import numpy as np

from lmcore.models.ngram.counts import Counts, Table
from lmcore.models.protocol import Tensors

LARGE = 255


def tensors_of(tables: list[Table]) -> Tensors:
    vocabulary = len(tables[0].keys)
    tensors: Tensors = {}
    for order, table in enumerate(tables, start=1):
        contexts, tokens = np.divmod(table.keys, vocabulary)
        tensors[f"{order}.tokens"] = tokens.astype(np.min_scalar_type(vocabulary))
        tensors[f"{order}.spectrum"] = table.spectrum
        versions = 1 if order == len(tables) else 2  # the top order has raw counts only
        for name, values in {
            "followers": np.bincount(contexts, minlength=table.totals.shape[1]),
            "counts": table.counts[:versions],
            "totals": table.totals[:versions],
        }.items():
            tensors[f"{order}.{name}"] = values.clip(max=LARGE).astype(np.uint8, order="C")
            tensors[f"{order}.{name}.large"] = values[values >= LARGE].astype(np.int32)
    return tensors


def tables_from(tensors: Tensors, order: int, vocabulary: int) -> list[Table]:
    def widen(name: str) -> Counts:
        values = tensors[name].astype(np.int32)
        values[values == LARGE] = tensors[f"{name}.large"]
        return values

    def both_versions(name: str) -> Counts:
        values = widen(name)
        return np.broadcast_to(values, (2, values.shape[1]))

    tables = []
    for n in range(1, order + 1):
        followers, tokens = widen(f"{n}.followers"), tensors[f"{n}.tokens"]
        if followers.sum() != len(tokens) or len(tensors["1.tokens"]) != vocabulary:
            raise ValueError(f"the counts of order {n} do not fit together")
        keys = np.repeat(np.arange(len(followers)) * vocabulary, followers) + tokens
        counts, totals = both_versions(f"{n}.counts"), both_versions(f"{n}.totals")
        tables.append(Table(n, keys, counts, totals, tensors[f"{n}.spectrum"]))
    return tables
