"""Autoregressive generation: writing text by sampling one token after another."""

import codecs
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from random import Random

import numpy as np

from lmcore.checking import check_fields, check_range
from lmcore.inference.candidates import likeliest
from lmcore.inference.decoding import Decoder
from lmcore.inference.healing import HealedPrompt, Step
from lmcore.inference.reader import Reader
from lmcore.inference.settings import Sampling
from lmcore.limits import MAX_WRITTEN
from lmcore.models.protocol import Floats, TokenIds
from lmcore.text.tokenizer import END, START, UNKNOWN


def reshape(probabilities: Floats, sampling: Sampling) -> Floats:
    """Temperature, then top-k, then top-p (Holtzman et al. 2020). All zeros stay zeros."""
    weights = probabilities.astype(np.float64)
    if not (largest := weights.max()):
        return weights
    if sampling.temperature not in (0, 1):
        weights = (weights / largest) ** (1 / sampling.temperature)
    keep = 1 if sampling.temperature == 0 else sampling.top_k or len(weights)
    if keep < len(weights) or sampling.top_p < 1:
        best = np.array(likeliest(weights, keep))
        running = weights[best].cumsum()
        best = best[: running.searchsorted(sampling.top_p * running[-1]) + 1]
        kept, weights = weights[best], np.zeros_like(weights)
        weights[best] = kept
    return weights * (1 / weights.sum())


def allowed(probabilities: Floats) -> Floats:
    """(..., V) probabilities, flattened, without the tokens that spell nothing."""
    kept = probabilities.copy()
    kept[..., UNKNOWN] = kept[..., START] = 0
    return kept.ravel()


def pick(sampling: Sampling, random: Random, weights: Floats) -> int:
    """An index, as likely as its weight is after the settings."""
    if sampling.temperature == 0:
        return int(weights.argmax())
    plain = sampling == Sampling(seed=sampling.seed)
    running = (weights if plain else reshape(weights, sampling)).cumsum(dtype=np.float64)
    return int(running.searchsorted(random.random() * running[-1], side="right"))


def draw(prompt: HealedPrompt, sampling: Sampling, written: TokenIds = ()) -> Iterator[Step]:
    """New tokens, after the prompt's context and those that are written. The last may be `</s>`.

    The settings act once on each new token. For the first, they see all the ways in which the
    text can go on, whether by finishing the typed word or by starting another.
    Each place has its own random number, so going back and on again gives the same words.
    """
    check_fields(sampling)
    reader, tokens = prompt.reader, [*prompt.context, *written]
    decoder, start = None, -1
    while tokens[-1] != END:
        place = len(tokens) - len(prompt.context)
        if not place:
            probabilities = prompt.chances
        elif reader.bundle.card.sees_the_answer:  # it has no state to go on from
            (probabilities,) = reader.after(tuple(tokens))
        else:
            now = reader.first_seen(len(tokens))
            if not decoder or now != start:  # the window has hopped
                decoder, start = (
                    Decoder(reader, tuple(tokens[now:]), reader.bundle.card.config.context),
                    now,
                )
            probabilities = decoder.after(tokens[now:])
        if not (possible := allowed(probabilities)).any():
            return  # maximum likelihood, after a context that it never saw
        choose = partial(pick, sampling, Random(sampling.seed << 32 | place))
        n = choose(possible)
        step = prompt.later_step(n, probabilities) if place else prompt.step(n, choose)
        tokens += step.tokens
        yield step


def spell(steps: Iterable[Step]) -> Iterator[str]:
    """The text that each step adds. A character is held back until all its bytes are there."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    return (decoder.decode(step.adds, final=step.token == END) for step in steps)


def generate(reader: Reader, text: str, tokens: int = 60, sampling: Sampling | None = None) -> str:
    """Continue a text by at most this many new tokens, and give what was added."""
    check_range("tokens", tokens, 0, MAX_WRITTEN)
    return "".join(spell(islice(draw(HealedPrompt(reader, text), sampling or Sampling()), tokens)))
