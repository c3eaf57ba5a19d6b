"""How things grow: a text's N-grams with N, and a model's cost with the length of the text."""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from lmcore.errors import LmError
from lmcore.inference.words import word_spans
from lmcore.models import ngram
from lmcore.models.config import Config
from lmcore.models.registry import family_named
from lmcore.text.lookup import WordTokenizer
lazy from lmcore.runtime.model import TorchModel

type Points = list[tuple[float, float]]
ORDERS = range(1, 7)
LENGTHS = (128, 512, 1024, 2048, 4096)
SIZE: dict[str, Any] = {"layers": 2, "width": 128, "embedding": 128, "feed_forward": 384}


def words_of(text: str) -> list[str]:
    return [text[a:b].casefold() for a, b in word_spans(text) if text[a].isalpha()]


def word_counts(text: str) -> list[int]:
    """The commonest first."""
    return [count for _word, count in Counter(words_of(text)).most_common()]


def _split(text: str) -> tuple[list[str], list[str]]:
    """Every tenth paragraph is held out."""
    paragraphs = [" ".join(words) for words in map(words_of, text.split("\n\n")) if words]
    if len(paragraphs) < 10:
        raise LmError("the text needs ten paragraphs or more")
    return [p for n, p in enumerate(paragraphs) if n % 10 != 9], paragraphs[9::10]


def unseen_by_order(text: str) -> Points:
    """The share of the held-out runs of N words that the rest of the text does not have."""

    def runs(paragraphs: list[str], n: int) -> list[tuple[str, ...]]:
        split = (paragraph.split() for paragraph in paragraphs)
        return [tuple(words[i : i + n]) for words in split for i in range(len(words) - n + 1)]

    train, held = _split(text)
    found = ((n, set(runs(train, n)), runs(held, n)) for n in ORDERS)
    return [(n, sum(run not in seen for run in new) / max(1, len(new))) for n, seen, new in found]


def bits_by_order(text: str) -> Points:
    """Held-out bits a word, of Kneser-Ney N-grams of the rest of the text."""
    train, held = _split(text)
    tokenizer = WordTokenizer.learn(train, 100_000)
    counted, wanted = tokenizer.pack(train, "lines"), tokenizer.pack(held, "lines")
    models = (ngram.learn(Config(vocabulary=len(tokenizer), order=n), counted) for n in ORDERS)
    return [(m.config.order, -float(m.score(wanted).mean()) / np.log(2)) for m in models]


def costs_by_length(family: str) -> Iterator[tuple[int, float, int]]:
    """A length, the processor seconds a token that reading it takes, and the bytes of state left.

    Neither depends on what a model has learned, so a new one of a standard size is measured.
    """
    if not family_named(family).neural:
        raise LmError("{family} is not a neural family", family=family)
    config = Config(vocabulary=64, context=LENGTHS[-1], **SIZE)
    model = TorchModel(family_named(family).build(config))
    tokens = tuple(np.random.default_rng(0).integers(3, config.vocabulary, LENGTHS[-1]).tolist())
    model.advance(tokens[: LENGTHS[0]], None)  # the first pass also builds tables
    # Windows counts a thread's time in ticks of 16 ms, which is longer than a short pass.
    clock = time.perf_counter if sys.platform == "win32" else time.thread_time
    for length in LENGTHS:
        times = []
        for _trial in range(2):
            start = clock()
            state = model.advance(tokens[:length], None)
            times.append(clock() - start)
        yield length, min(times) / length, _bytes(state)


def _bytes(state: Any) -> int:
    return sum(map(_bytes, state)) if isinstance(state, tuple | list) else state.nbytes
