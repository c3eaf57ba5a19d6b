"""The settings that fix a model's structure. A family reads the ones that it has."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from lmcore.errors import LmError
from lmcore.language import _
from lmcore.limits import MAX_VOCABULARY

Smoothing = Literal["mle", "add-k", "interpolated", "kneser-ney"]
Positions = Literal["rotary", "sinusoidal", "learned", "none"]


class Shape(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    vocabulary: Annotated[int, Meta(ge=4, le=MAX_VOCABULARY)]

    # N-gram
    order: Annotated[int, Meta(ge=1, le=6)] = 4
    smoothing: Smoothing = "kneser-ney"
    add_k: Annotated[float, Meta(gt=0, le=1000)] = 1.0
    interpolation: Annotated[float, Meta(gt=0, lt=1)] = 0.6  # an order's share against the next

    # Every neural family
    layers: Annotated[int, Meta(ge=1, le=24)] = 2
    width: Annotated[int, Meta(ge=4, le=2048)] = 64
    context: Annotated[int, Meta(ge=4, le=1024)] = 64
    dropout: Annotated[float, Meta(ge=0, le=0.9)] = 0.0

    # RNN and LSTM, whose memory is best made wider than their embeddings
    embedding: Annotated[int, Meta(ge=4, le=2048)] = 64

    # Transformer and MoE
    heads: Annotated[int, Meta(ge=1, le=64)] = 4
    feed_forward: Annotated[int, Meta(ge=4, le=8192)] = 256  # for an MoE, of the chosen experts
    positions: Positions = "rotary"
    norm: Literal["pre", "post"] = "pre"
    scale: bool = True  # divide the scores by √d
    causal: bool = True  # without the mask, the model sees the answer
    experts: Annotated[int, Meta(ge=2, le=64)] = 8
    top_k: Annotated[int, Meta(ge=1, le=64)] = 2
    balance: Annotated[float, Meta(ge=0, le=10)] = 0.02  # the weight of the balance loss

    def __post_init__(self) -> None:
        if self.top_k > self.experts:
            raise LmError(
                _(
                    "top-k {top_k} is more than the {experts} experts",
                    top_k=self.top_k,
                    experts=self.experts,
                )
            )
