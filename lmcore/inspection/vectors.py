"""A neural model's vectors: neighbours, a word in context, and the guess at each layer."""

from dataclasses import dataclass

import numpy as np

from lmcore.errors import LmError
from lmcore.inference.reader import Reader
from lmcore.inspection.trace import Trace
from lmcore.models.protocol import Floats, HasVectors


@dataclass(frozen=True)
class Neighbour:
    token: int
    cosine: float
    x: float  # on the two directions along which these neighbours differ most
    y: float


def vectors_of(reader: Reader) -> HasVectors:
    if not isinstance(reader.model, HasVectors):
        raise LmError("{name} has no vectors", name=reader.bundle.name)
    return reader.model


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


def neighbours(reader: Reader, token: int, count: int = 16) -> list[Neighbour]:
    """The token itself, and then those whose embeddings point most nearly the same way."""
    table = unit(vectors_of(reader).token_vectors())
    cosines = table @ table[token]
    nearest = np.argsort(-cosines, kind="stable")[: count + 1]
    centred = table[nearest] - table[nearest].mean(axis=0)
    places = centred @ np.linalg.svd(centred, full_matrices=False).Vh[:2].T  # principal components
    return [
        Neighbour(int(t), float(cosines[t]), *xy)
        for t, xy in zip(nearest, places.tolist(), strict=True)
    ]


def layer_outputs(trace: Trace, at: int) -> list[Floats]:
    return [trace.sites[f"{layer}.output"][at] for layer in range(trace.config.layers)]


def likeness(one: Trace, at: int, other: Trace, other_at: int) -> list[float]:
    """The cosine between two tokens' vectors: as embeddings, and after each layer."""
    mine = [one.sites["embedding"][at], *layer_outputs(one, at)]
    theirs = [other.sites["embedding"][other_at], *layer_outputs(other, other_at)]
    return [float(unit(a) @ unit(b)) for a, b in zip(mine, theirs, strict=True)]


def lens(reader: Reader, trace: Trace, at: int) -> Floats:
    """(layers, V): the guess if the model stopped after each layer (nostalgebraist 2020)."""
    return vectors_of(reader).read_out(np.array(layer_outputs(trace, at)))


def best_by_layer(reader: Reader, trace: Trace) -> list[list[tuple[int, float]]]:
    """The lens at every token: for each layer, its best guess and that guess's probability."""
    guesses = (lens(reader, trace, at) for at in range(len(trace)))
    return [[(int(row.argmax()), float(row.max())) for row in layers] for layers in guesses]


def gradient_by_distance(reader: Reader, trace: Trace, at: int) -> Floats:
    """How strongly the next token's log-probability depends on each embedding, nearest first."""
    sizes = vectors_of(reader).gradient_sizes(
        trace.tokens[: at + 1], trace.tokens[at + 1], reader.tap
    )
    return sizes[::-1]
