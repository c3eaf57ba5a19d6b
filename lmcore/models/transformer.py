"""The decoder-only Transformer (Vaswani et al. 2017; Radford et al. 2018).

Each layer lets every token gather from the ones before it (attention), then works on each token
alone (feed-forward), and adds both results to a running vector. The state is the keys and values
of the tokens read so far. B batch, T new tokens, S cached + new tokens, D width.
"""

from torch import Tensor, nn

from lmcore.models.layers.attention import Attention, Cache, Places
from lmcore.models.layers.dropout import dropout
from lmcore.models.layers.feed_forward import FeedForward
from lmcore.models.layers.positions import mask_table, sinusoids, turns
from lmcore.models.layers.tree import Tree
from lmcore.models.layers.weights import normal
from lmcore.models.neural import Neural
from lmcore.models.protocol import State
from lmcore.models.shape import Shape
from lmcore.models.tap import Tap


class Block(nn.Module):
    def __init__(self, shape: Shape, feed_forward: nn.Module) -> None:
        super().__init__()
        self.norm_first = shape.norm == "pre"
        self.attention, self.attention_norm = Attention(shape), nn.LayerNorm(shape.width)
        self.feed_forward, self.feed_forward_norm = feed_forward, nn.LayerNorm(shape.width)
        self.drop_rate = shape.dropout

    def forward(
        self, x: Tensor, past: Cache | None, places: Places, tap: Tap
    ) -> tuple[Tensor, Cache]:
        if self.norm_first:
            gathered, cache = self.attention(self.attention_norm(x), past, places, tap)
            x = x + self.dropout(gathered)
            x = x + self.dropout(self.feed_forward(self.feed_forward_norm(x), tap))
        else:  # as in 2017: normalise the running vector itself
            gathered, cache = self.attention(x, past, places, tap)
            x = self.attention_norm(x + self.dropout(gathered))
            x = self.feed_forward_norm(x + self.dropout(self.feed_forward(x, tap)))
        return tap("output", x, "token", "unit"), cache

    def dropout(self, x: Tensor) -> Tensor:
        return dropout(x, self.drop_rate, self.training)


def cached_tokens(state: State) -> int:
    return state[0][0].shape[2] if state else 0


class Transformer(Neural):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.width, shape.width)
        self.layers = nn.ModuleList(Block(shape, self.feed_forward()) for _ in range(shape.layers))
        if shape.positions == "learned":
            self.position_embedding = nn.Parameter(normal(shape.context, shape.width, std=0.5))

    def feed_forward(self) -> nn.Module:
        return FeedForward(self.shape.width, self.shape.feed_forward)

    def body(self, x: Tensor, state: State, tap: Tap) -> tuple[Tensor, State]:
        first = cached_tokens(state)
        end = first + x.shape[1]
        mask = mask_table(self.shape.context, self.shape.causal, x.device)[first:end, :end]
        return self.stack(x, slice(first, end), mask, state, tap)

    def read_tree(self, tree: Tree, state: State, tap: Tap) -> Tensor:
        """One pass for all the branches: the mask lets a node see only the way that led to it."""
        x, cached = self.embed(self.tensor(tree.tokens[None])), cached_tokens(state)
        positions, mask = self.tensor(cached + tree.depths), self.tensor(tree.mask(cached))
        return self.stack(x, positions, mask, state, tap)[0][0]

    def stack(
        self, x: Tensor, positions: Tensor | slice, mask: Tensor, state: State, tap: Tap
    ) -> tuple[Tensor, State]:
        """Run the layers on tokens at T positions, under a (T, S) mask."""
        shape, turn = self.shape, None
        match shape.positions:
            case "rotary":
                turn = turns(shape.context, shape.width // shape.heads, x.device)[positions]
            case "sinusoidal":
                x = x + sinusoids(shape.context, shape.width, x.device)[positions]
            case "learned":
                x = x + self.position_embedding[positions]
        places, caches = Places(mask, turn), []
        for index, layer in enumerate(self.layers):
            x, cache = layer(x, state and state[index], places, tap.layer(index))
            caches.append(cache)
        return x, tuple(caches)
