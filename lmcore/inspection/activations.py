"""What a model's heads, units and experts do in general, measured over a fixed text."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmcore.inference.reader import Reader
from lmcore.models.protocol import Floats
from lmcore.text.builtin import stories_in
from lmcore.text.tokenizer import SPECIALS, START, Tokenizer, Tokens

SAMPLED = 2048  # tokens


def stories(tokenizer: Tokenizer) -> Tokens:
    text = stories_in(tokenizer.language)
    return np.array([START, *tokenizer.encode(text.replace("\n\n", "\n"))][:SAMPLED])


def sample_for(reader: Reader) -> Tokens:
    """The built-in stories, or for a large model as much of them as it reads in a few seconds."""
    most = max(256, 20_000_000_000 // max(1, reader.bundle.card.active_parameters))
    return stories(reader.bundle.tokenizer)[:most]


def record(reader: Reader, tokens: Tokens, site: str) -> list[NDArray[Any]]:
    """A site's (tokens, ...) values for each layer, a context at a time. Empty if it has none."""
    context, passes = reader.model.config.context, []
    for first in range(0, len(tokens), context):
        tap = reader.recording(site)
        reader.model.advance(tuple(tokens[first : first + context].tolist()), None, tap)
        if not tap.sites:
            return []
        passes.append([found.array() for found in tap.sites.values()])
    return [np.concatenate(layer) for layer in zip(*passes, strict=True)]


@dataclass(frozen=True)
class HeadScores:
    """Mean attention, (layers, heads), on random tokens read twice (Olsson et al. 2022)."""

    previous: Floats  # to the token just before
    induction: Floats  # in the second reading, to the token that followed this one in the first


def score_heads(reader: Reader) -> HeadScores:
    tokenizer, random = reader.bundle.tokenizer, np.random.default_rng(0)
    pool = np.setdiff1d(stories(tokenizer), range(len(SPECIALS)))
    pool = pool if len(pool) > 4 else np.arange(len(SPECIALS), len(tokenizer))
    previous, induction = [], []
    for trial in range(4):
        # The length varies, so that a head that looks a fixed way back does not pass for induction.
        length = max(1, min(len(pool), (reader.model.config.context - 1) // 2, 20) - trial)
        run = random.choice(pool, length, replace=False)
        twice = np.array([START, *run, *run])
        weights = np.array(record(reader, twice, "attention"))  # (layers, heads, query, key)
        every, second = np.arange(1, 2 * length + 1), np.arange(length + 1, 2 * length + 1)
        previous.append(weights[:, :, every, every - 1].mean(axis=-1))
        induction.append(weights[:, :, second, second - length + 1].mean(axis=-1))
    return HeadScores(np.mean(previous, axis=0), np.mean(induction, axis=0))


def head_habits(reader: Reader) -> dict[str, Floats]:
    """By the place that it looks at: each head's mean attention there, (layers, heads).

    Induction is measured as in `score_heads`, and the others on the start of the built-in stories.
    """
    tokens = stories(reader.bundle.tokenizer)[: min(64, reader.model.config.context)]
    weights = np.array(record(reader, tokens, "attention"))  # (layers, heads, query, key)
    back = np.subtract.outer(*[np.arange(len(tokens))] * 2)  # from the query to the key
    later = np.arange(len(tokens)) >= min(8, len(tokens) - 1)  # the first have little choice
    places = {
        "itself": back == 0,
        "previous": back == 1,
        "near": (back > 1) & (back <= 5),
        "far": (back > 5) & (tokens != START),
        "next": back == -1,
        "ahead": back < -1,
        "start": np.broadcast_to(tokens == START, back.shape),
        "same": np.equal.outer(tokens, tokens) & (back > 0),
    }
    habits = {}
    for name, keys in places.items():
        queries = later & keys.any(axis=1)
        habits[name] = (weights * keys)[:, :, queries].sum(axis=(2, 3)) / max(1, queries.sum())
    return habits | {"induction": score_heads(reader).induction}


def exciting_tokens(reader: Reader, count: int = 4) -> list[Tokens]:
    """For each layer, (units, count): the tokens at which each feed-forward unit is most active.

    Where a unit is active at fewer, the rest are -1.
    """
    tokens, found = sample_for(reader), []
    order = np.argsort(tokens, kind="stable")
    different, firsts = np.unique(tokens[order], return_index=True)
    for units in record(reader, tokens, "units"):
        peaks = np.maximum.reduceat(units[order], firsts).T  # (units, different tokens)
        best = np.argsort(-peaks, axis=1, kind="stable")[:, :count]
        found.append(np.where(np.take_along_axis(peaks, best, 1) > 0, different[best], -1))
    return found


def rank_units(reader: Reader) -> list[list[tuple[int, float]]]:
    """For each layer, (unit, steadiness), with the units that hold a value longest first.

    Steadiness is the correlation of a unit with itself one token later. Most units flicker with
    the current token; a steady one is remembering something, such as an open quotation.
    """
    ranked, tokens = [], stories(reader.bundle.tokenizer)
    for values in record(reader, tokens, "cell") or record(reader, tokens, "state"):
        # Squashed, so that a cell that only counts upward from the start does not come first.
        centred = np.tanh(values) - np.tanh(values).mean(axis=0)
        spread = centred.var(axis=0)
        steadiness = (centred[1:] * centred[:-1]).mean(axis=0) / spread.clip(min=1e-12)
        order = np.argsort(-steadiness * np.sqrt(spread), kind="stable")
        ranked.append([(int(unit), float(steadiness[unit])) for unit in order])
    return ranked


@dataclass(frozen=True)
class ExpertUsage:
    load: float  # its share of all the choices
    chance: float  # the share of all tokens that reach it
    tokens: list[tuple[int, float]]  # its commonest, each with the share of that token that it gets


def expert_usage(reader: Reader, tokens: Tokens) -> list[list[ExpertUsage]]:
    """By layer and expert. Empty for a model without a router."""
    layers, everywhere = [], Counter(tokens.tolist())
    for chosen in record(reader, tokens, "chosen"):
        experts = []
        for expert in range(reader.model.config.experts):
            reaches = (chosen == expert).any(axis=-1)
            common = Counter(tokens[reaches].tolist()).most_common(12)
            shares = [(token, count / everywhere[token]) for token, count in common]
            experts.append(
                ExpertUsage(float((chosen == expert).mean()), float(reaches.mean()), shares)
            )
        layers.append(experts)
    return layers
