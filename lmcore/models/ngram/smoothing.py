"""From counts to probabilities (Chen and Goodman 1998).

Every method has one form. An order gives each token that it saw a share of its own, and hands
what is left, the back-off weight, to the order below. Below order 1 all tokens are equally likely.

    P(token | context) = share(context, token) + backoff(context) · P(token | shorter context)
    backoff(context)   = 1 - the sum of the shares

The back-off weight is whatever is left, so the sum is 1 however much was pruned.
"""

import numpy as np
from numpy.typing import ArrayLike

from lmcore.models.config import Config
from lmcore.models.ngram.counts import CONTINUATION, RAW, Counts, Table
from lmcore.models.protocol import Floats

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


def discounts(spectrum: Counts) -> tuple[float, ...]:
    """What modified Kneser-Ney takes from a count of 1, of 2, and of 3 or more (equation 26)."""
    n = [0, *spectrum.tolist()]
    if 0 in n[1:4]:
        return FALLBACK_DISCOUNTS
    y = n[1] / (n[1] + 2 * n[2])
    found = tuple(j - (j + 1) * y * n[j + 1] / n[j] for j in (1, 2, 3))
    return found if all(0 < d <= j for j, d in enumerate(found, 1)) else FALLBACK_DISCOUNTS


def kind_of_count(config: Config, table: Table, top: bool) -> int:
    """A lower order matters only after an unusual context, so it asks how versatile a token is."""
    lower = table.order < config.order and not (top and table.order == 1)
    return CONTINUATION if config.smoothing == "kneser-ney" and lower else RAW


def shares(config: Config, table: Table, rows: slice, top: bool) -> Floats:
    """The own share of some rows. `top` says that no longer context is in use above them."""
    kind = kind_of_count(config, table, top)
    counts = table.counts[kind, rows]
    totals = table.totals[kind, table.keys[rows] // config.vocabulary]
    match config.smoothing:
        case "kneser-ney":
            taken = np.array([0, *discounts(table.spectrum[kind])])[np.minimum(counts, 3)]
            return (counts - taken) / totals
        case "interpolated":
            return config.interpolation * counts / totals
        case "add-k":
            # The rest, kV / (total + kV), is spread evenly, which adds k to every count.
            return top * counts / (totals + config.add_k * outcomes(config))
        case "mle":
            return counts / totals


def outcomes(config: Config) -> int:
    """V: every token that can come next, `</s>` and `<unk>` included. `<s>` never does."""
    return config.vocabulary - 1


def leftover(given: ArrayLike) -> Floats:
    """The back-off weight. Rounding must not turn a true zero into a tiny chance."""
    left = 1 - np.asarray(given)
    return np.where(left > 1e-12, left, 0.0)
