"""Continuations of one text, merged where they begin alike so that each token is read once."""

from collections.abc import Sequence

import numpy as np

from lmcore.models.protocol import Floats, Path


class Tree:
    """Its nodes are the different beginnings of the paths, shortest first."""

    def __init__(self, paths: Sequence[Path]) -> None:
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
