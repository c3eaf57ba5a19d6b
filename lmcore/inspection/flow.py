"""One token's way through a model, from the text to the guess, as a list of stops."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from lmcore.errors import LmError
from lmcore.inference.candidates import likeliest
from lmcore.inference.reader import Reader
from lmcore.inspection.edits import Edit
from lmcore.inspection.trace import Trace
from lmcore.inspection.vectors import vectors_of
from lmcore.models.ngram.model import Ngram
from lmcore.models.protocol import Floats

type Kind = Literal[
    "text",
    "tokens",
    "embedding",
    "position",
    "attention",
    "feed_forward",
    "experts",
    "recurrent",
    "layer",
    "narrow",
    "norm",
    "logits",
    "softmax",
    "order",
    "word",
]
GUESSES = 8


def _nothing() -> Floats:
    return np.zeros(0)


@dataclass(frozen=True, eq=False)
class Stop:
    kind: Kind
    layer: int = 0  # or an N-gram's order, less 1
    values: Floats = field(default_factory=_nothing)  # the token's, as they leave this stop
    added: Floats = field(default_factory=_nothing)  # to the residual stream, if there is one
    parameters: int = 0
    push: float | None = None  # directly on the guess's logit; all the pushes add up to that logit
    pieces: Floats = field(default_factory=_nothing)  # the push by head, expert or unit
    guesses: tuple[tuple[int, float], ...] = ()  # if the model stopped here: (token, probability)
    chance: float | None = None  # and then, the probability of the guess
    centred: bool = True  # a LayerNorm takes the mean away, and an RMSNorm does not

    def guessing(self, probabilities: Floats, target: int) -> Stop:
        best = tuple((t, float(probabilities[t])) for t in likeliest(probabilities, GUESSES))
        return replace(self, guesses=best, chance=float(probabilities[target]))


def stops_of(reader: Reader, trace: Trace, at: int) -> list[Stop]:
    """The stops of the token at `at`, on the way to the one after it."""
    if not trace.has_tokens:
        raise LmError("{name} has no parts to take out", name=reader.bundle.name)
    inside = _orders if isinstance(reader.model, Ngram) else _layers
    word = Stop("word").guessing(trace.probabilities[at], trace.tokens[trace.after(at)])
    return [Stop("text"), Stop("tokens"), *inside(reader, trace, at), word]


def _orders(reader: Reader, trace: Trace, at: int) -> Iterator[Stop]:
    """An N-gram's logit is its log-probability, which each order corrects."""
    assert isinstance(reader.model, Ngram)
    history, target, before = trace.earlier + trace.tokens[: at + 1], trace.tokens[at + 1], 0.0
    for index, table in enumerate(reader.model.tables):
        shorter = Reader(reader.bundle, (*reader.edits, Edit("order", value=index + 1)))
        (probabilities,) = shorter.after(history)
        logit = float(np.log(max(float(probabilities[target]), 1e-30)))
        stop = Stop("order", index, probabilities, parameters=len(table.keys), push=logit - before)
        yield stop.guessing(probabilities, target)
        before = logit


def _layers(reader: Reader, trace: Trace, at: int) -> Iterator[Stop]:
    model, target = vectors_of(reader), trace.tokens[trace.after(at)]
    effects = model.direct_effects(trace.tokens[: trace.after(at)], target, tap=reader.tap)
    sizes, stream = model.weight_counts(), trace.has("attention_output") or trace.has("added")

    def here(site: str) -> Floats:
        return trace.vector(site, at) if site in trace.sites else _nothing()

    def stop(kind: Kind, layer: int, values: Floats, adds: str, pieces: str, weights: str) -> Stop:
        size = sum(count for name, count in sizes.items() if name.startswith(weights))
        added = here(adds) if stream else _nothing()
        push = float(effects[adds].sum()) if adds in effects else 0.0
        made = Stop(kind, layer, values, added, size, push, effects.get(pieces, _nothing()))
        readable = stream or kind != "embedding"  # otherwise the output layer never sees its like
        return made.guessing(model.read_out(values[None])[0], target) if readable else made

    yield stop("embedding", 0, here("embedding"), "embedding", "", "embedding.")
    if "position" in trace.sites:
        yield stop("position", 0, here("embedding") + here("position"), "position", "", "position")
    for n in range(trace.config.layers):
        output, own = here(f"{n}.output"), f"layers.{n}."
        if trace.has("attention_output"):
            between, gathered = here(f"{n}.after_attention"), f"{n}.attention_output"
            yield stop("attention", n, between, gathered, f"{n}.mix", own + "attention")
            kind: Kind = "experts" if trace.has("answers") else "feed_forward"
            pieces = f"{n}.answers" if kind == "experts" else f"{n}.units"
            yield stop(kind, n, output, f"{n}.feed_forward_output", pieces, own + "feed_forward")
        elif stream:
            yield stop("recurrent", n, output, f"{n}.added", f"{n}.state", own)
        elif len(output):
            kind = "recurrent" if trace.has("state") else "layer"
            yield stop(kind, n, output, f"{n}.output", f"{n}.output", own)
    if "narrow.weight" in sizes:
        yield Stop("narrow", values=here("summary"), parameters=sizes["narrow.weight"])
    norm, last = (
        sum(count for name, count in sizes.items() if name.startswith(part))
        for part in ("final_norm.", "unembedding.")
    )
    centred = "final_norm.bias" in sizes
    if norm:  # BERT's last norm is inside its head
        yield Stop("norm", values=here("normalised"), parameters=norm, centred=centred)
    yield Stop("logits", values=here("logits"), parameters=last, push=float(effects["bias"]))
    yield Stop("softmax", values=trace.probabilities[at])
