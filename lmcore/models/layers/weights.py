"""The random weights that a model starts from."""

import torch
from torch import Tensor, nn


def normal(*size: int, std: float) -> Tensor:
    return nn.init.normal_(torch.empty(size), std=std)


def table(rows: int, width: int, std: float) -> nn.Embedding:
    return nn.Embedding.from_pretrained(normal(rows, width, std=std), freeze=False)


def dense(inputs: int, outputs: int, gain: float = 0.6, bias: bool = False) -> nn.Linear:
    """A layer whose outputs start at `gain` times the size of its inputs."""
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.normal_(layer.weight, std=gain * inputs**-0.5)
    return layer
