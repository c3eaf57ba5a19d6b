"""Causal self-attention (Vaswani et al. 2017, section 3.2).

B batch, T new tokens, S cached + new tokens, D width, H heads, K = D / H.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from lmcore.errors import LmError
from lmcore.language import _
from lmcore.models.layers.linear import linear
from lmcore.models.layers.positions import rotate
from lmcore.models.layers.weights import dense
from lmcore.models.shape import Shape
from lmcore.models.tap import Tap

Cache = tuple[Tensor, Tensor]  # the keys and values of the tokens read so far: (B, H, S, K)


class Places(NamedTuple):
    """Where the new tokens stand. It is the same for every layer."""

    mask: Tensor  # (T, S): 0 where the row may look at the column, and -inf where it may not
    turn: Tensor | None  # (T, K / 2), with rotary positions


def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, scale: float, tap: Tap) -> Tensor:
    """Each query takes an average of the values, weighted by how well their keys match it."""
    if not tap.on and not torch.is_grad_enabled():
        # The same in one kernel. A lone new token may look at everything.
        return scaled_dot_product_attention(q, k, v, mask if len(mask) > 1 else None, scale=scale)
    # Written out: the kernel never builds the matrix that we are here to show, and trains slower.
    products = tap("products", q @ k.mT, "head", "query", "key")  # (B, H, T, S)
    scores = tap("scores", products * tap("scale", scale), "head", "query", "key")
    masked = scores + tap("mask", mask.to(scores.dtype), "query", "key")
    weights = tap("attention", masked.softmax(dim=-1), "head", "query", "key")
    return tap("mix", weights @ v, "head", "query", "unit")


class Attention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width, self.heads = shape.width, shape.heads
        if width % (2 * self.heads):
            raise LmError(
                _(
                    "width {width} must be a multiple of {multiple}, twice the heads",
                    width=width,
                    multiple=2 * self.heads,
                )
            )
        self.scale = (width // self.heads) ** -0.5 if shape.scale else 1.0
        self.project = dense(width, 3 * width, bias=True)
        self.merge = dense(width, width, gain=0)  # a new layer changes nothing

    def forward(
        self, x: Tensor, past: Cache | None, places: Places, tap: Tap
    ) -> tuple[Tensor, Cache]:
        qkv = linear(x, self.project.weight, self.project.bias)  # (B, T, 3 · D)
        qkv = torch.unflatten(qkv, -1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).contiguous()
        qk, v = qkv.split_with_sizes([2, 1])  # (2, B, H, T, K), (1, B, H, T, K)
        if places.turn is not None:
            qk = rotate(qk, places.turn)
        (q, k), v = qk.unbind(), v.squeeze(0)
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
        return linear(mixed.transpose(1, 2).flatten(2), self.merge.weight), (k, v)
