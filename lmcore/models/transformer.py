"""The decoder-only Transformer (Vaswani et al. 2017; Radford et al. 2018).

Each layer lets every token gather from the ones before it (attention), then works on each token
alone (feed-forward), and adds both results to a running vector, the residual stream. The state is
the KV cache: each layer's keys and values of the tokens read so far.

B batch, T new tokens, S cached + new tokens, D width.
"""

import torch
from torch import Tensor, nn

from lmcore.models.config import Config
from lmcore.models.layers.attention import Attention, KvCache
from lmcore.models.layers.feed_forward import FeedForward
from lmcore.models.layers.positions import causal_mask, rotations, sinusoids
from lmcore.models.layers.weights import table
from lmcore.models.neural import Neural
from lmcore.models.protocol import State
from lmcore.models.tap import Tap


class Block(nn.Module):
    def __init__(self, config: Config, feed_forward: nn.Module) -> None:
        super().__init__()
        self.pre_norm = config.norm == "pre"
        self.attention, self.attention_norm = Attention(config), nn.LayerNorm(config.width)
        self.feed_forward, self.feed_forward_norm = feed_forward, nn.LayerNorm(config.width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(
        self, x: Tensor, past: KvCache | None, mask: Tensor, rotation: Tensor | None, tap: Tap
    ) -> tuple[Tensor, KvCache]:
        # As in GPT-2, each part reads a normalised copy of the stream. In 2017 (section 3.1) the
        # stream itself was normalised, after each part had added to it.
        read = self.attention_norm(x) if self.pre_norm else x
        gathered, cache = self.attention(read, past, mask, rotation, tap)
        x = x + self.dropout(tap("attention_output", gathered, "token", "unit"))
        x = tap("after_attention", x if self.pre_norm else self.attention_norm(x), "token", "unit")

        read = self.feed_forward_norm(x) if self.pre_norm else x
        worked = self.feed_forward(read, tap)
        x = x + self.dropout(tap("feed_forward_output", worked, "token", "unit"))
        x = x if self.pre_norm else self.feed_forward_norm(x)
        return tap("output", x, "token", "unit"), cache


def cached_tokens(state: State) -> int:
    return state[0][0].shape[2] if state else 0


class Transformer(Neural):
    mask: Tensor
    rotations: Tensor
    sinusoids: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__(config, config.width, config.width)
        self.layers = nn.ModuleList(
            Block(config, self.feed_forward()) for _ in range(config.layers)
        )
        context, width = config.context, config.width
        if config.positions == "learned":
            self.position_embedding = table(context, width, std=0.5)
        # Fixed tables, which are neither learned nor saved.
        mask = causal_mask(context) if config.causal else torch.zeros(context, context)
        self.mask = nn.Buffer(mask, persistent=False)
        self.rotations = nn.Buffer(rotations(context, width // config.heads), persistent=False)
        self.sinusoids = nn.Buffer(sinusoids(context, width), persistent=False)

    def feed_forward(self) -> nn.Module:
        return FeedForward(self.config.width, self.config.feed_forward)

    def body(self, x: Tensor, state: State, tap: Tap) -> tuple[Tensor, State]:
        first = cached_tokens(state)
        end = first + x.shape[1]
        return self.stack(x, slice(first, end), self.mask[first:end, :end], state, tap)

    def stack(
        self, x: Tensor, positions: Tensor | slice, mask: Tensor, state: State, tap: Tap
    ) -> tuple[Tensor, State]:
        """Run the layers on tokens at T positions, under a (T, S) mask."""
        rotation = None
        match self.config.positions:
            case "rotary":
                rotation = self.rotations[positions]
            case "sinusoidal":
                x = x + tap("position", self.sinusoids[positions], "token", "unit")
            case "learned":
                x = x + tap("position", self.position_embedding.weight[positions], "token", "unit")
        caches = []
        for index, layer in enumerate(self.layers):
            x, cache = layer(x, state and state[index], mask, rotation, tap.layer(index))
            caches.append(cache)
        return x, tuple(caches)
