"""Making weights, and counting them."""

import torch
from torch import Tensor, nn

from lmcore.models.layers.linear import Linear
from lmcore.models.shape import Shape


def normal(*size: int, std: float) -> Tensor:
    """Random weights. An outline gets none: drawing them would load half of torch's compiler."""
    weights = torch.empty(size)
    return weights if weights.is_meta else weights.normal_(std=std)


def dense(inputs: int, outputs: int, gain: float = 0.6, bias: bool = False) -> nn.Linear:
    """A layer whose outputs start at `gain` times the size of its inputs."""
    layer = Linear(inputs, outputs, bias)
    layer.weight = nn.Parameter(normal(outputs, inputs, std=gain * inputs**-0.5))
    return layer


def count_parameters(model: nn.Module, shape: Shape) -> tuple[int, int]:
    """All of them, and those that one token uses: of any experts, only the chosen ones count."""
    sizes = {name: weight.numel() for name, weight in model.named_parameters()}
    total, experts = sum(sizes.values()), sum(n for name, n in sizes.items() if ".experts." in name)
    return total, total - experts + experts * shape.top_k // shape.experts
