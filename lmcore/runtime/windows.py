"""What a model with a limited context sees of a longer text."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from lmcore.models.protocol import Floats
from lmcore.text.tokenizer import START, Tokens

SCORED_AT_ONCE = 1024  # tokens; their logits then stay in the processor's cache

Mask = NDArray[np.bool_]
# Reads (B, T) tokens, and gives the log-probabilities of some targets at the places in the mask.
Judge = Callable[[Tokens, Mask, Tokens], Floats]


def window_start(length: int, context: int) -> int:
    """Past the context, the window hops by half of it, so that a cached state stays of use."""
    hop = context // 2
    return max(0, -(-(length - context) // hop) * hop)


def score(packed: Tokens, context: int, judge: Judge, at_once: int = SCORED_AT_ONCE) -> Floats:
    """The protocol's `score`, a batch of windows at a time."""
    scores = np.zeros(len(packed), np.float32)
    for tokens, wanted, places in scoring_batches(packed, context, at_once):
        scores[places] = judge(tokens, wanted, packed[places])
    return scores[1:][packed[1:] != START]


def scoring_batches(
    packed: Tokens, context: int, at_once: int = SCORED_AT_ONCE
) -> Iterator[tuple[Tokens, Mask, Tokens]]:
    """(B, T) tokens to read, which of their predictions count, and the places they predict."""
    windows = []  # read from the first place to the last; predictions from the middle one are new
    starts = sorted({0, *np.flatnonzero(packed == START).tolist()})
    for start, end in zip(starts, [*starts[1:], len(packed)], strict=True):
        done = start
        while done < end - 1:
            first = start + window_start(done - start + 1, context)
            windows.append((first, done, min(first + context, end - 1)))
            done = windows[-1][2]
    windows.sort(key=lambda window: window[2] - window[0])  # so that a batch needs little padding
    while windows:
        length = windows[-1][2] - windows[-1][0]
        batch = np.array(windows[-max(1, at_once // length) :])
        del windows[-len(batch) :]
        places = batch[:, :1] + np.arange(length)
        wanted = (places >= batch[:, 1:2]) & (places < batch[:, 2:])
        yield packed[np.minimum(places, batch[:, 2:] - 1)], wanted, places[wanted] + 1
