"""Attention a block of keys at a time (Milakov and Gimelshein 2018; Liu et al. 2023).

A softmax needs all of its scores, but two running numbers can stand in for the earlier ones: their
largest, and their sum. So no block of keys need be kept, or even be on the same machine.

S keys, K the width of a vector.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lmcore.models.protocol import Floats


class Running(NamedTuple):
    largest: float  # of the scores so far
    total: float  # of exp(score - largest) so far
    output: Floats  # (K,): attention over the keys so far


def attend_in_blocks(scores: Floats, values: Floats, block: int) -> Iterator[Running]:
    """One query's (S,) scores and the (S, K) values. The last output is that of full attention."""
    largest, total, mix = -np.inf, 0.0, np.zeros(values.shape[1])
    for first in range(0, len(scores), block):
        new = scores[first : first + block]
        before, largest = largest, max(largest, float(new.max()))
        shrink = np.exp(before - largest)  # what was summed so far assumed the old largest
        weights = np.exp(new - largest)
        total = total * shrink + float(weights.sum())
        mix = mix * shrink + weights @ values[first : first + block]
        yield Running(largest, total, mix / total)
