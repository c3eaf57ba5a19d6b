"""What the RNN, the LSTM and the state-space model share: a state of fixed size.

The state is a tuple of tensors for each layer, with the batch first. B batch, T tokens, D width.
"""

import numpy as np
import torch
from torch import Tensor, nn

from lmcore.models.layers.dropout import dropout
from lmcore.models.layers.tree import Tree
from lmcore.models.neural import Neural
from lmcore.models.protocol import State
from lmcore.models.shape import Shape
from lmcore.models.tap import Tap

Memory = tuple[Tensor, ...]


class Recurrent(Neural):
    def __init__(self, shape: Shape, width: int, layers: list[nn.Module]) -> None:
        """Each layer maps (x, memory, tap) to (y, memory), where y is (B, T, shape.width)."""
        super().__init__(shape, width, shape.width)
        self.layers = nn.ModuleList(layers)

    def body(self, x: Tensor, state: State, tap: Tap) -> tuple[Tensor, State]:
        memories = []
        for index, layer in enumerate(self.layers):
            x, memory = layer(x, state and state[index], tap.layer(index))
            x = dropout(x, self.shape.dropout, self.training)
            x = tap.layer(index)("output", x, "token", "unit")
            memories.append(memory)
        return x, tuple(memories)

    def read_tree(self, tree: Tree, state: State, tap: Tap) -> Tensor:
        """One step for each depth, in which every node starts from its parent's state."""
        outputs, level_above = [], -1
        for depth in range(tree.depths[-1] + 1):
            level = np.flatnonzero(tree.depths == depth)
            rows = self.tensor(tree.parents[level] - level_above)
            state = state and tuple(tuple(part[rows] for part in memory) for memory in state)
            hidden, state = self.body(self.embed(self.tensor(tree.tokens[level, None])), state, tap)
            outputs.append(hidden[:, 0])
            level_above = level[0]
        return torch.cat(outputs)


def input_widths(shape: Shape) -> list[int]:
    """The first layer reads embeddings, and each other one reads the layer below."""
    return [shape.embedding] + [shape.width] * (shape.layers - 1)
