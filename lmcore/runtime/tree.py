"""Many continuations of one text, merged where they begin alike so that each token is read once.

P paths, D width.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from lmcore.models.neural import Neural
from lmcore.models.protocol import Floats, State, TokenIds
from lmcore.models.recurrent import Recurrent
from lmcore.models.tap import Tap
from lmcore.models.transformer import cached_tokens

type ToTensor = Callable[[ArrayLike], Tensor]


class Tree:
    """Its nodes are the different beginnings of the paths, shortest first."""

    def __init__(self, paths: Sequence[TokenIds]) -> None:
        beginnings = {path[:end] for path in paths for end in range(1, len(path) + 1)}
        nodes = sorted(beginnings, key=lambda node: (len(node), node))
        index = {node: row for row, node in enumerate(nodes)}
        self.tokens = np.array([node[-1] for node in nodes])
        self.depths = np.array([len(node) - 1 for node in nodes])
        self.parents = np.array([index.get(node[:-1], -1) for node in nodes])
        self.ends = [index[path] for path in paths]

    def mask(self, before: int) -> Floats:
        """(nodes, before + nodes): 0 where a node may look: the text, the way to it, itself."""
        mask = np.full((len(self.tokens), before + len(self.tokens)), -np.inf, np.float32)
        mask[:, :before] = 0
        for node, parent in enumerate(self.parents.tolist()):
            if parent >= 0:
                mask[node] = mask[parent]
            mask[node, before + node] = 0
        return mask


def read_paths(
    network: Neural, paths: Sequence[TokenIds], state: State, tap: Tap, tensor: ToTensor
) -> Tensor:
    """(P, D): the body's output at the end of each path from one state."""
    tree = Tree(paths)
    if stack := getattr(network, "stack", None):  # one pass, in which a node sees only its own way
        x, cached = network.embed(tensor(tree.tokens[None]), tap), cached_tokens(state)
        positions, mask = tensor(cached + tree.depths), tensor(tree.mask(cached))
        return stack(x, positions, mask, state, tap)[0][0, tree.ends]
    if isinstance(network, Recurrent):
        return _by_depth(network, tree, state, tap, tensor)[tree.ends]
    alone = (network.body(network.embed(tensor([path]), tap), state, tap) for path in paths)
    return torch.stack([hidden[0, -1] for hidden, _ in alone])


def _by_depth(network: Recurrent, tree: Tree, state: State, tap: Tap, tensor: ToTensor) -> Tensor:
    """One step for each depth, in which every node starts from its parent's state."""
    outputs, level_above = [], -1
    for depth in range(tree.depths[-1] + 1):
        level = np.flatnonzero(tree.depths == depth)
        rows = tensor(tree.parents[level] - level_above)
        state = state and tuple(tuple(part[rows] for part in memory) for memory in state)
        x = network.embed(tensor(tree.tokens[level, None]), tap)
        hidden, state = network.body(x, state, tap)
        outputs.append(hidden[:, 0])
        level_above = int(level[0])
    return torch.cat(outputs)
