"""Starting values for weights."""

import torch
from torch import Tensor, nn

from lmcore.models.layers.linear import Linear


def normal(*size: int, std: float) -> Tensor:
    """Random weights. An outline gets none: drawing them would load half of torch's compiler."""
    weights = torch.empty(size)
    return weights if weights.is_meta else weights.normal_(std=std)


def dense(inputs: int, outputs: int, gain: float = 0.6, bias: bool = False) -> nn.Linear:
    """A layer whose outputs start at `gain` times the size of its inputs."""
    layer = Linear(inputs, outputs, bias)
    layer.weight = nn.Parameter(normal(outputs, inputs, std=gain * inputs**-0.5))
    return layer
