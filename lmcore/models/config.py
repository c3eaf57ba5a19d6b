"""A model's hyperparameters. Each is declared here, once, with its limits and its help."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from lmcore.errors import LmError
from lmcore.limits import MAX_LABELS, MAX_ORDER, MAX_VOCABULARY
from lmcore.models.settings import Setting

Smoothing = Literal["mle", "add-k", "interpolated", "kneser-ney"]


class Config(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A family reads the settings of the parts that it has."""

    vocabulary: Annotated[int, Meta(ge=4, le=MAX_VOCABULARY)]
    labels: Annotated[int, Meta(ge=0, le=MAX_LABELS)] = 0  # of a classifier
    patch: Annotated[int, Meta(ge=0, le=64)] = 0  # pixels a side, in a model that sees

    order: Annotated[
        int,
        Meta(ge=1, le=MAX_ORDER),
        Setting("counts", "N: how many tokens an N-gram spans.", (1, 2, 3, 4, 5, 6)),
    ] = 4
    smoothing: Annotated[
        Smoothing,
        Setting(
            "counts",
            "How the N-gram shares probability with what it never saw; mle gives that none.",
        ),
    ] = "kneser-ney"
    add_k: Annotated[
        float,
        Meta(gt=0, le=1000),
        Setting(
            "counts",
            "What add-k smoothing adds to every count.",
            (0.01, 0.1, 0.5, 1.0),
            smoothing="add-k",
        ),
    ] = 1.0
    interpolation: Annotated[
        float,
        Meta(gt=0, lt=1),
        Setting(
            "counts",
            "An order's share against those below it.",
            (0.3, 0.6, 0.8, 0.95),
            smoothing="interpolated",
        ),
    ] = 0.6

    layers: Annotated[
        int,
        Meta(ge=1, le=24),
        Setting("layers", "How many layers are stacked.", (1, 2, 3, 4, 6, 8)),
    ] = 2
    width: Annotated[
        int,
        Meta(ge=4, le=2048),
        Setting(
            "layers", "How many numbers stand for a token in a layer.", (32, 64, 96, 128, 192, 256)
        ),
    ] = 64
    context: Annotated[
        int,
        Meta(ge=4, le=1024),
        Setting("layers", "How many tokens it sees at once.", (16, 32, 64, 128, 256)),
    ] = 64
    dropout: Annotated[
        float,
        Meta(ge=0, le=0.9),
        Setting(
            "layers", "Share of units silenced at random while training.", (0.0, 0.1, 0.2, 0.4)
        ),
    ] = 0.0

    # A recurrent layer's memory is best made wider than its embeddings.
    embedding: Annotated[
        int,
        Meta(ge=4, le=2048),
        Setting(
            "recurrence", "How many numbers stand for a token on the way in.", (16, 32, 64, 128)
        ),
    ] = 64

    heads: Annotated[
        int,
        Meta(ge=1, le=64),
        Setting("attention", "How many ways each layer attends.", (1, 2, 4, 8)),
    ] = 4
    # In an MoE, the chosen experts have this many between them.
    feed_forward: Annotated[
        int,
        Meta(ge=4, le=8192),
        Setting("attention", "Hidden units a token uses in each layer.", (64, 128, 256, 512, 1024)),
    ] = 256
    positions: Annotated[
        Literal["rotary", "sinusoidal", "learned", "none"],
        Setting("attention", "How attention learns the order of the tokens."),
    ] = "rotary"
    norm: Annotated[
        Literal["pre", "post"],
        Setting("attention", "Normalise before each part of a block, or after it."),
    ] = "pre"
    scale: Annotated[bool, Setting("attention", "Divide attention scores by √d.")] = True
    causal: Annotated[
        bool, Setting("mask", "Mask the future. Without it the model sees the answer.")
    ] = True

    experts: Annotated[
        int,
        Meta(ge=2, le=64),
        Setting("experts", "How many experts each layer has.", (2, 4, 8, 16)),
    ] = 8
    top_k: Annotated[
        int,
        Meta(ge=1, le=64),
        Setting("experts", "How many experts each token goes to.", (1, 2, 4)),
    ] = 2
    balance: Annotated[
        float,
        Meta(ge=0, le=10),
        Setting(
            "experts", "Weight of the loss that evens out the experts' load.", (0.0, 0.02, 0.1)
        ),
    ] = 0.02

    weighting: Annotated[
        Literal["tf-idf", "counts"],
        Setting("bag", "A word's value: its count, or with tf-idf, more the rarer the word is."),
    ] = "tf-idf"
    penalty: Annotated[
        float,
        Meta(gt=0, le=1e6),
        Setting("bag", "How hard the weights are pulled toward zero.", (0.01, 0.1, 1.0, 10.0)),
    ] = 0.1

    dimensions: Annotated[
        int,
        Meta(ge=2, le=2048),
        Setting("pairs", "How many numbers stand for a word.", (10, 25, 50, 100, 300)),
    ] = 100
    window: Annotated[
        int,
        Meta(ge=1, le=15),
        Setting("pairs", "How far apart the two words of a pair may be.", (1, 2, 5, 10)),
    ] = 5
    negatives: Annotated[
        int,
        Meta(ge=1, le=100),
        Setting("pairs", "How many random words are set against each real pair.", (1, 2, 5, 15)),
    ] = 5

    frames: Annotated[
        Literal["divided", "joint"],
        Setting("frames", "Attend across time and then space, or to every patch at once."),
    ] = "divided"

    def __post_init__(self) -> None:
        if self.top_k > self.experts:
            raise LmError(
                "top-k {top_k} is more than the {experts} experts",
                top_k=self.top_k,
                experts=self.experts,
            )
