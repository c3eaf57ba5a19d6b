"""Multi-head self-attention (Vaswani et al. 2017, section 3.2).

B batch, T new tokens, S cached + new tokens, D width, H heads, K = D / H.
"""

import torch
from torch import Tensor, nn

from lmcore.models.config import Config
from lmcore.models.layers.positions import rotate
from lmcore.models.layers.weights import dense
from lmcore.models.tap import Tap

type KvCache = tuple[Tensor, Tensor]  # the keys and values of the tokens read so far: (B, H, S, K)


def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, scale: float, tap: Tap) -> Tensor:
    """Equation 1: each query averages the values, weighted by how well their keys match it."""
    products = tap("products", q @ k.mT, "head", "query", "key")  # (B, H, T, S)
    scores = tap("scores", products * tap("scale", scale), "head", "query", "key")
    masked = scores + tap("mask", mask.type_as(scores), "query", "key")
    weights = tap("attention", masked.softmax(dim=-1), "head", "query", "key")
    return tap("mix", weights @ v, "head", "query", "unit")  # (B, H, T, K)


class Attention(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.heads = config.heads
        self.scale = (config.width // config.heads) ** -0.5 if config.scale else 1.0  # 1 / √K
        self.project = dense(config.width, 3 * config.width, bias=True)  # W^Q, W^K and W^V
        self.merge = dense(config.width, config.width, gain=0)  # W^O; a new layer changes nothing

    def forward(
        self, x: Tensor, past: KvCache | None, mask: Tensor, rotation: Tensor | None, tap: Tap
    ) -> tuple[Tensor, KvCache]:
        """`mask` is (T, S): 0 where a row's token may look at a column's, and -inf where not."""
        q, k, v = self.queries_keys_values(x, rotation)  # (B, H, T, K) each
        if past is not None:
            k, v = torch.cat([past[0], k], dim=2), torch.cat([past[1], v], dim=2)  # (B, H, S, K)
        mix = self.attend(
            tap("queries", q, "head", "query", "unit"),
            tap("keys", k, "head", "key", "unit"),
            tap("values", v, "head", "key", "unit"),
            mask,
            tap,
        )
        return self.merge(mix.transpose(1, 2).flatten(2)), (k, v)  # the heads side by side

    def queries_keys_values(self, x: Tensor, rotation: Tensor | None) -> tuple[Tensor, ...]:
        q, k, v = self.project(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return (q, k, v) if rotation is None else (rotate(q, rotation), rotate(k, rotation), v)

    def attend(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor, tap: Tap) -> Tensor:
        return attend(q, k, v, mask, self.scale, tap)
