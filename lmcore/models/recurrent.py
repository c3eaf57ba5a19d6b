"""What the RNN, the LSTM and the state-space model share: a state of fixed size.

The state is a tuple of tensors for each layer, with the batch first. B batch, T tokens, D width.
"""

from torch import Tensor, nn

from lmcore.models.config import Config
from lmcore.models.neural import Neural
from lmcore.models.protocol import State
from lmcore.models.tap import Tap

type Memory = tuple[Tensor, ...]


class Recurrent(Neural):
    def __init__(self, config: Config, width: int, layers: list[nn.Module]) -> None:
        """Each layer maps (x, memory, tap) to (y, memory), where y is (B, T, config.width)."""
        super().__init__(config, width, config.width)
        self.layers = nn.ModuleList(layers)

    def body(self, x: Tensor, state: State, tap: Tap) -> tuple[Tensor, State]:
        memories = []
        for index, layer in enumerate(self.layers):
            x, memory = layer(x, state and state[index], tap.layer(index))
            x = tap.layer(index)("output", self.dropout(x), "token", "unit")
            memories.append(memory)
        return x, tuple(memories)


def input_widths(config: Config) -> list[int]:
    """The first layer reads embeddings, and each other one reads the layer below."""
    return [config.embedding] + [config.width] * (config.layers - 1)
