"""The numbers behind the figures. Each comes from the layers that the models themselves use.

The screen imports this file too, so numpy and torch are imported lazily.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

lazy import torch

from lmcore.errors import LmError
lazy from lmcore.inference.reader import Reader
lazy from lmcore.inspection.blockwise import Running, attend_in_blocks
lazy from lmcore.inspection.trace import trace
lazy from lmcore.inspection.vectors import unit, vectors_of
lazy from lmcore.models.config import Config
lazy from lmcore.models.layers.attention import attend
lazy from lmcore.models.layers.positions import sinusoids
lazy from lmcore.models.moe import Experts
lazy from lmcore.models.protocol import Floats
lazy from lmcore.models.tap import Tap

BLOCK = 4  # keys


def _attention(numbers: Sequence[float]) -> dict[str, Any]:

    rows, tap = torch.tensor(numbers).view(1, 1, 7, 3), Tap()
    attend(rows[:, :, :1], rows[:, :, 1:4], rows[:, :, 4:], torch.zeros(1, 3), 3**-0.5, tap)
    names = {"products": "products", "scores": "scores", "weights": "attention", "output": "mix"}
    return {name: tap.sites[site].value.flatten().tolist() for name, site in names.items()}


def _router(numbers: Sequence[float]) -> dict[str, Any]:

    *values, temperature = numbers
    rows = torch.tensor(values).view(4, 3)
    experts = Experts(Config(vocabulary=4, width=3, experts=3, top_k=2)).requires_grad_(False)
    experts.router.weight.copy_(rows[1:].T)
    tap = Tap({"router_logits": lambda logits: logits / max(temperature, 0.01)})
    chosen, weights = experts.route(rows[0], tap)
    return {
        "logits": tap.sites["router_logits"].value.tolist(),
        "gates": tap.sites["gates"].value.tolist(),
        "weights": torch.zeros(3).scatter(0, chosen, weights).tolist(),
    }


class Sheet(NamedTuple):
    """Rows of three numbers that can be changed, and what follows from them."""

    numbers: tuple[float, ...]
    work: Callable[[Sequence[float]], dict[str, Any]]


_QUERY = 1.2, 0.5, -0.3
_KEYS = 0.8, 0.2, 0.4, 0.1, 1.5, -0.6, -0.5, 0.3, 0.7
_VALUES = 0.9, -0.1, 0.2, 0.3, 1.0, -0.4, -0.2, 0.5, 0.6
_TOKEN = 0.6, -0.3, 1.2
_ROUTER = 1.0, 0.0, -0.5, 0.5, 1.0, 2.0, -0.2, 0.8, 1.5  # an expert a column
SHEETS = {
    "attention": Sheet((*_QUERY, *_KEYS, *_VALUES), _attention),
    "router": Sheet((*_TOKEN, *_ROUTER, 1.0), _router),  # the last is the temperature
}


def sinusoid_table(positions: int, width: int) -> list[list[float]]:

    return sinusoids(positions, width).tolist()


class Embeddings(NamedTuple):
    tokens: list[int]
    vocabulary: int
    vectors: list[list[float]]
    cosines: list[list[float]]


def embeddings(reader: Reader, words: Sequence[str]) -> Embeddings:

    tokenizer, tokens = reader.bundle.tokenizer, []
    for word in words:
        if len(pieces := tokenizer.encode_word(word)) != 1:
            raise LmError(f"{word} is {len(pieces)} tokens, so it has no one embedding")
        tokens += pieces
    vectors = vectors_of(reader).token_vectors()[tokens]
    cosines = unit(vectors) @ unit(vectors).T
    return Embeddings(tokens, len(tokenizer), vectors.tolist(), cosines.tolist())


type _Running = Running  # aliases, since a NamedTuple would import what its fields name
type _Floats = Floats


class Blocks(NamedTuple):
    words: list[str]  # of each block
    running: list[_Running]
    full: _Floats  # the head's output in the model's own pass


def blocks(reader: Reader, text: str, layer: int, head: int) -> Blocks:

    found = trace(reader, text, "")
    if not found.has("mix"):
        raise LmError(f"{reader.bundle.name} has no attention")
    scores, values, mix = (found.sites[f"{layer}.{n}"][head] for n in ("scores", "values", "mix"))
    labels = found.labels[:-1]
    words = ["".join(labels[first : first + BLOCK]) for first in range(0, len(labels), BLOCK)]
    return Blocks(words, list(attend_in_blocks(scores[-1], values, BLOCK)), mix[-1])
