"""Continuations of one text, merged where they begin alike so that each token is read once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lmcore.models.protocol import Path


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

    def ancestry(self) -> NDArray[np.bool_]:
        """(nodes, nodes): whether the column is the row itself, or on the way to it."""
        ancestry = np.eye(len(self.tokens), dtype=bool)
        for node, parent in enumerate(self.parents.tolist()):
            if parent >= 0:
                ancestry[node] |= ancestry[parent]
        return ancestry
