"""A neural model's vectors: neighbours, a word in context, and the guess at each layer."""

from dataclasses import dataclass

import numpy as np

from lmcore.errors import LmError
from lmcore.inference.reader import Reader
from lmcore.inference.similar import unit, unit_vectors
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


def flattened(vectors: Floats) -> Floats:
    """(N, 2): on the two directions along which they differ most, the principal components."""
    centred = vectors - vectors.mean(axis=0)
    places = centred @ np.linalg.svd(centred, full_matrices=False).Vh[:2].T
    return np.pad(places, [(0, 0), (0, 2 - places.shape[1])])


def neighbours(reader: Reader, token: int, count: int = 16) -> list[Neighbour]:
    """The token itself, and then those whose embeddings point most nearly the same way."""
    table = unit_vectors(reader)
    cosines = table @ table[token]
    nearest = np.argsort(-cosines, kind="stable")[: count + 1]
    places = flattened(table[nearest])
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
    outputs = [trace.vector(f"{layer}.output", at) for layer in range(trace.config.layers)]
    return vectors_of(reader).read_out(np.array(outputs))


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
