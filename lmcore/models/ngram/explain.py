"""One N-gram probability, taken apart order by order."""

from dataclasses import dataclass

import numpy as np

from lmcore.models.ngram.counted import Counted
from lmcore.models.ngram.counts import CONTINUATION, RAW
from lmcore.models.ngram.listed import Listed
from lmcore.models.ngram.smoothing import kind_of_count, leftover, shares
from lmcore.models.protocol import TokenIds
from lmcore.text.tokenizer import START

FOLLOWERS = 60


@dataclass(frozen=True)
class Term:
    """What one order adds: `reaching · share`. Order 0 is the even spread under them all."""

    order: int
    context: TokenIds
    reaching: float  # the product of the back-off weights above it
    share: float
    backoff: float = 0.0
    count: int = 0  # the count that the share is made from
    total: int = 0  # of such counts after this context, before any pruning; 0 if it is unseen
    discount: float = 0.0  # count - share · total
    continuation: bool = False  # `count` is of different tokens before it, not of occurrences
    occurrences: int = 0
    followers: tuple[tuple[int, int], ...] = ()  # the commonest (token, count) after the context
    different_followers: int = 0

    @property
    def adds(self) -> float:
        return self.reaching * self.share


def explain(model: Counted, history: TokenIds, token: int) -> list[Term]:
    """The terms from the longest context down. Their `adds` sum to the token's probability."""
    whole, terms, reaching = model.context_of(history), [], 1.0
    for first in range(len(whole) + 1):
        terms.append(_term(model, whole[first:], token, reaching, top=not first))
        reaching *= terms[-1].backoff
    return [*terms, Term(0, (), reaching, float(model.uniform[token]))]


def _term(model: Counted, context: TokenIds, token: int, reaching: float, top: bool) -> Term:
    table, row = model.tables[len(context)], model.row_of(context)
    if row < 0 or not table.totals[RAW, row]:
        return Term(table.order, context, reaching, 0.0, float(not model.keeps_zeros))
    rows, kind = model.followers(len(context), row), kind_of_count(model.config, table, top)
    tokens, counts = table.keys[rows] % model.config.vocabulary, table.counts[kind, rows]
    own, here = shares(model.config, table, rows, top), tokens == token
    share, count, total = own[here].sum(), counts[here].sum(), table.totals[kind, row]
    common = np.argsort(-counts, kind="stable")[: min(FOLLOWERS, np.count_nonzero(counts))]
    return Term(
        order=table.order,
        context=context,
        reaching=reaching,
        share=float(share),
        backoff=float(leftover(own.sum())),
        count=int(count),
        total=int(total),
        discount=abs(round(float(count - share * total), 9)),
        continuation=kind == CONTINUATION and START not in context,
        occurrences=int(table.counts[RAW, rows][here].sum()),
        followers=tuple(zip(tokens[common].tolist(), counts[common].tolist(), strict=True)),
        different_followers=int(np.count_nonzero(counts)),
    )


@dataclass(frozen=True)
class Lookup:
    """One order of a model without counts. Only the longest that lists the token adds anything."""

    order: int
    context: TokenIds
    reaching: float  # the product of the back-off weights above it; 0 once the token is found
    listed: float | None  # the token's probability after this context, if the file has it
    backoff: float
    followers: tuple[tuple[int, float], ...]  # the likeliest (token, probability) that are listed
    different_followers: int

    @property
    def adds(self) -> float:
        return self.reaching * (self.listed or 0)


def look_up(model: Listed, history: TokenIds, token: int) -> list[Lookup]:
    """`explain`, for an imported model."""
    whole, steps, reaching = model.context_of(history), [], 1.0
    for context in (whole[first:] for first in range(len(whole) + 1)):
        tokens, log10, backoff = model.after(context)
        listed = next(iter((10 ** log10[tokens == token]).tolist()), None)
        best = np.argsort(-log10, kind="stable")[:FOLLOWERS]
        followers = tuple(zip(tokens[best].tolist(), (10 ** log10[best]).tolist(), strict=True))
        order, weight = len(context) + 1, 10**backoff
        steps.append(Lookup(order, context, reaching, listed, weight, followers, len(tokens)))
        reaching *= weight if listed is None else 0
    return steps
