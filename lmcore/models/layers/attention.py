"""Causal self-attention (Vaswani et al. 2017, section 3.2).

B batch, T new tokens, S cached + new tokens, D width, H heads, K = D / H.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from lmcore.errors import LmError
from lmcore.models.layers.positions import rotate
from lmcore.models.layers.weights import linear
from lmcore.models.shape import Shape
from lmcore.models.tap import Tap

Cache = tuple[Tensor, Tensor]  # the keys and values of the tokens read so far: (B, H, S, K)


class Places(NamedTuple):
    """Where the new tokens stand. It is the same for every layer."""

    mask: Tensor  # (T, S): 0 where the row may look at the column, and -inf where it may not
    turn: Tensor | None  # (T, K / 2), with rotary positions


def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, scale: float, tap: Tap) -> Tensor:
    """Each query takes an average of the values, weighted by how well their keys match it."""
    # Written out, not fused: a fused kernel never builds the matrix that we are here to show.
    products = tap("products", q @ k.mT, "head", "query", "key")  # (B, H, T, S)
    scores = tap("scores", products * tap("scale", scale), "head", "query", "key")
    weights = (scores + tap("mask", mask.to(scores.dtype), "query", "key")).softmax(dim=-1)
    return tap(
        "mix", tap("attention", weights, "head", "query", "key") @ v, "head", "query", "unit"
    )


class Attention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        if shape.width % (2 * shape.heads):
            raise LmError(
                f"width {shape.width} must be a multiple of {2 * shape.heads}, twice the heads"
            )
        self.heads = shape.heads
        self.scale = (shape.width // shape.heads) ** -0.5 if shape.scale else 1.0
        self.project = linear(shape.width, 3 * shape.width, bias=True)
        self.merge = linear(shape.width, shape.width, gain=0)  # a new layer changes nothing

    def forward(
        self, x: Tensor, past: Cache | None, places: Places, tap: Tap
    ) -> tuple[Tensor, Cache]:
        by_head = self.project(x).unflatten(-1, (3, self.heads, -1))  # (B, T, 3, H, K)
        q, k, v = by_head.permute(2, 0, 3, 1, 4).contiguous().unbind()  # (B, H, T, K) each
        if places.turn is not None:
            q, k = rotate(q, places.turn), rotate(k, places.turn)
        if past is not None:
            k, v = torch.cat([past[0], k], dim=2), torch.cat([past[1], v], dim=2)  # (B, H, S, K)
        mixed = attend(
            tap("queries", q, "head", "query", "unit"),
            tap("keys", k, "head", "key", "unit"),
            tap("values", v, "head", "key", "unit"),
            places.mask,
            self.scale,
            tap,
        )
        return self.merge(mixed.transpose(1, 2).flatten(2)), (k, v)
