"""The numbers behind the figures. Each comes from the layers that the models themselves use.

The screen imports this file too, so numpy and torch are imported lazily.
"""

from collections.abc import Callable, Sequence
from itertools import batched
from typing import NamedTuple

lazy import torch

from lmcore.errors import LmError
from lmplay.engine.query import Query
lazy from lmcore.inference.reader import Reader
lazy from lmcore.inference.similar import unit
lazy from lmcore.inspection.blockwise import Running, attend_in_blocks
lazy from lmcore.inspection.tracing import trace
lazy from lmcore.inspection.vectors import vectors_of
lazy from lmcore.models.config import Config
lazy from lmcore.models.layers.attention import attend
lazy from lmcore.models.layers.positions import sinusoids
lazy from lmcore.models.moe import Experts
lazy from lmcore.models.protocol import Floats
lazy from lmcore.models.tap import Tap

BLOCK = 4  # keys

type Results = dict[str, list[float]]  # of a worksheet, by the names that lessons use


def _attention(numbers: Sequence[float]) -> Results:
    rows, tap = torch.tensor(numbers).view(1, 1, 7, 3), Tap()
    attend(rows[:, :, :1], rows[:, :, 1:4], rows[:, :, 4:], torch.zeros(1, 3), 3**-0.5, tap)
    names = {"products": "products", "scores": "scores", "weights": "attention", "output": "mix"}
    return {name: tap.sites[site].value.flatten().tolist() for name, site in names.items()}


def _router(numbers: Sequence[float]) -> Results:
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
    work: Callable[[Sequence[float]], Results]


_QUERY = 1.2, 0.5, -0.3
_KEYS = 0.8, 0.2, 0.4, 0.1, 1.5, -0.6, -0.5, 0.3, 0.7
_VALUES = 0.9, -0.1, 0.2, 0.3, 1.0, -0.4, -0.2, 0.5, 0.6
_TOKEN = 0.6, -0.3, 1.2
_ROUTER = 1.0, 0.0, -0.5, 0.5, 1.0, 2.0, -0.2, 0.8, 1.5  # an expert a column
SHEETS = {
    "attention": Sheet((*_QUERY, *_KEYS, *_VALUES), _attention),
    "router": Sheet((*_TOKEN, *_ROUTER, 1.0), _router),  # the last is the temperature
}


class WorkOut(Query[Results], frozen=True):
    sheet: str
    numbers: tuple[float, ...]

    def answer(self, reader: Reader) -> Results:
        return SHEETS[self.sheet].work(self.numbers)


class Sinusoids(Query[list[list[float]]], frozen=True):
    positions: int
    width: int

    def answer(self, reader: Reader) -> list[list[float]]:
        return sinusoids(self.positions, self.width).tolist()


class Embeddings(NamedTuple):
    words: tuple[str, ...]
    tokens: list[int]
    vocabulary: int
    vectors: list[list[float]]
    cosines: list[list[float]]


class Embed(Query[Embeddings], frozen=True):
    words: tuple[str, ...]

    def answer(self, reader: Reader) -> Embeddings:
        tokenizer, tokens = reader.bundle.tokenizer, []
        for word in self.words:
            if len(pieces := tokenizer.encode_word(word)) != 1:
                raise LmError(
                    "{word} is {count} tokens, so it has no one embedding",
                    word=word,
                    count=len(pieces),
                )
            tokens += pieces
        vectors = vectors_of(reader).token_vectors()[tokens]
        cosines = unit(vectors) @ unit(vectors).T
        return Embeddings(self.words, tokens, len(tokenizer), vectors.tolist(), cosines.tolist())


type _Running = Running  # aliases, since a NamedTuple would import what its fields name
type _Floats = Floats


class Blocks(NamedTuple):
    words: list[str]  # of each block
    running: list[_Running]
    full: _Floats  # the head's output in the model's own pass


class AttendInBlocks(Query[Blocks], frozen=True):
    """The last token's attention, a few keys at a time, as FlashAttention computes it."""

    text: str
    layer: int
    head: int

    def answer(self, reader: Reader) -> Blocks:
        found, names = trace(reader, self.text, ""), ("scores", "values", "mix")
        if not found.has("mix"):
            raise LmError("{name} has no attention", name=reader.bundle.name)
        scores, values, mix = (found.sites[f"{self.layer}.{name}"][self.head] for name in names)
        words = ["".join(block) for block in batched(found.labels[:-1], BLOCK, strict=False)]
        return Blocks(words, list(attend_in_blocks(scores[-1], values, BLOCK)), mix[-1])
