"""Attention over pictures (Dosovitskiy et al. 2021, ViT) and clips (Bertasius et al. 2021).

A picture is cut into patches, and each patch is a token. A clip has many times as many, so the
TimeSformer *divides* attention: a patch looks at itself in the other frames, and then at the other
patches of its own frame. That takes F + P scores a patch, where *joint* attention takes F · P.

B batch, F frames, P patches a frame, D width.
"""

from dataclasses import replace

from torch import Tensor, nn

from lmcore.models.config import Config
from lmcore.models.layers.attention import Attention
from lmcore.models.layers.feed_forward import FeedForward
from lmcore.models.layers.positions import rotations
from lmcore.models.layers.weights import dense, table
from lmcore.models.neural import Neural
from lmcore.models.protocol import State
from lmcore.models.tap import Tap
from lmcore.models.transformer import Block
from lmcore.text.clips import FRAMES, SIDE
from lmcore.text.tokenizer import SPECIALS


class DividedBlock(Block):
    """Only its attention across time knows the order of the frames, by turning them."""

    def __init__(self, config: Config, feed_forward: nn.Module) -> None:
        super().__init__(config, feed_forward)
        self.time, self.time_norm = Attention(config), nn.LayerNorm(config.width)

    def across_time(self, x: Tensor, rotation: Tensor, tap: Tap) -> Tensor:
        each = self.time_norm(x).transpose(1, 2).flatten(0, 1)  # (B · P, F, D)
        own = replace(tap, prefix=tap.prefix + "time.")
        gathered, _ = self.time(each, None, x.new_zeros(FRAMES, FRAMES), rotation, own)
        return tap("time_output", gathered.unflatten(0, (len(x), -1)).transpose(1, 2))


class TimeSformer(Neural):
    rotations: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__(config, config.width, config.width)
        self.embedding = dense(config.patch**2, config.width)  # type: ignore[assignment]
        self.position_embedding = table((SIDE // config.patch) ** 2, config.width, std=0.1)
        block = DividedBlock if config.frames == "divided" else Block
        self.layers = nn.ModuleList(
            block(config, FeedForward(config.width, config.feed_forward))
            for _ in range(config.layers)
        )
        turns = rotations(FRAMES, config.width // config.heads)
        self.rotations = nn.Buffer(turns, persistent=False)

    def embed(self, tokens: Tensor, tap: Tap) -> Tensor:
        """(B, pixels) to (B, F, P, D)."""
        side, across = self.config.patch, SIDE // self.config.patch
        pixels = (tokens - len(SPECIALS)).view(-1, FRAMES, across, side, across, side) / 255
        patches = pixels.transpose(3, 4).reshape(-1, FRAMES, across**2, side**2)
        return self.embedding(patches) + self.position_embedding.weight

    def body(self, x: Tensor, state: State, tap: Tap) -> tuple[Tensor, State]:
        shape = x.shape
        for index, layer in enumerate(self.layers):
            if isinstance(layer, DividedBlock):
                x = x + layer.across_time(x, self.rotations, tap.layer(index))
                x, rotation = x.flatten(0, 1), None  # (B · F, P, D)
            else:
                x, rotation = x.flatten(1, 2), self.rotations.repeat_interleave(shape[2], dim=0)
            unmasked = x.new_zeros(x.shape[1], x.shape[1])
            x = layer(x, None, unmasked, rotation, tap.layer(index))[0].view(shape)
        return x.flatten(1, 2), None

    def deciding(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        return hidden.mean(dim=1)
