"""Writing text by drawing one token after another."""

from collections.abc import Iterator
from itertools import islice
from random import Random
from typing import NamedTuple

import numpy as np

from lmcore.analysis.candidates import check_prompt, raw_context
from lmcore.analysis.reader import Reader
from lmcore.analysis.settings import Sampling
from lmcore.analysis.words import spelling_of
from lmcore.checking import check_fields, check_range
from lmcore.limits import MAX_WRITTEN
from lmcore.models.protocol import Floats, Path
from lmcore.text.tokenizer import END, START, UNKNOWN


class Drawn(NamedTuple):
    token: int
    probability: float  # the model's own, before any setting


def reshape(probabilities: Floats, sampling: Sampling) -> Floats:
    """Temperature, then top-k, then top-p (Holtzman et al. 2020). All zeros stay zeros."""
    weights = probabilities.astype(np.float64)
    if not (largest := weights.max()):
        return weights
    if sampling.temperature not in (0, 1):
        weights = (weights / largest) ** (1 / sampling.temperature)
    keep = 1 if sampling.temperature == 0 else sampling.top_k or len(weights)
    if keep < len(weights) or sampling.top_p < 1:
        order = np.argsort(-weights, kind="stable")
        running = weights[order[:keep]].cumsum()
        weights[order[running.searchsorted(sampling.top_p * running[-1]) + 1 :]] = 0
    return weights * (1 / weights.sum())


def after_typed_space(reader: Reader, text: str, probabilities: Floats) -> Floats:
    """A trailing space was set aside, so the first token is one of those that begin with it."""
    tokenizer = reader.bundle.tokenizer
    if not (tokenizer.kind == "bpe" and text.endswith(" ")):
        return probabilities
    spaced, kept = spelling_of(tokenizer).beginning_with(b" "), np.zeros_like(probabilities)
    kept[spaced] = probabilities[spaced] / (probabilities[spaced].sum() or 1)
    return kept


def allowed(probabilities: Floats) -> Floats:
    """Without the tokens that spell nothing."""
    kept = probabilities.copy()
    kept[UNKNOWN] = kept[START] = 0
    return kept


def draw(reader: Reader, text: str, sampling: Sampling, written: Path = ()) -> Iterator[Drawn]:
    """Tokens after the text and what is already written. The last may be `</s>`.

    Each place has its own random number, so going back and on again gives the same words.
    """
    check_prompt(text)
    check_fields(sampling)
    model, tokens = reader.model, [*raw_context(reader, text)[1], *written]
    state, start, read, count = None, -1, 0, len(written)
    plain = sampling == Sampling(seed=sampling.seed)
    while tokens[-1] != END:
        now = min(model.window_start(len(tokens)), len(tokens) - 1)
        if now != start or reader.bundle.card.sees_the_answer:  # the window has hopped
            state, start, read = None, now, now
        if reader.bundle.card.sees_the_answer or read == len(tokens) - 1:
            unread = tokens[read:]
        else:  # only the last token's prediction is wanted
            state, unread = model.advance(tuple(tokens[read:-1]), state, reader.tap), tokens[-1:]
        log_probabilities, state = model.predict(np.array([unread]), state, reader.tap)
        read, probabilities = len(tokens), np.exp(log_probabilities[0, -1])
        probabilities = probabilities if count else after_typed_space(reader, text, probabilities)
        possible = allowed(probabilities)
        running = (possible if plain else reshape(possible, sampling)).cumsum(dtype=np.float64)
        if not running[-1]:  # maximum likelihood, after a context that it never saw
            return
        chance = Random(sampling.seed << 32 | count).random()
        tokens.append(int(running.searchsorted(chance * running[-1], side="right")))
        count += 1
        yield Drawn(tokens[-1], float(probabilities[tokens[-1]]))


def spell(reader: Reader, text: str, written: Path) -> str:
    """What the tokens add to the text."""
    tokenizer = reader.bundle.tokenizer
    spaced = tokenizer.kind != "char" and text.endswith(" ")
    added = tokenizer.decode(written)
    return added.removeprefix(" ") if spaced or (tokenizer.kind == "word" and not text) else added


def generate(reader: Reader, text: str, tokens: int = 60, sampling: Sampling | None = None) -> str:
    """Continue a text by at most this many tokens, and give what was added."""
    check_range("tokens", tokens, 0, MAX_WRITTEN)
    drawn = islice(draw(reader, text, sampling or Sampling()), tokens)
    return spell(reader, text, tuple(one.token for one in drawn))
