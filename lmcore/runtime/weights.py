"""A network's weights: counting them before they exist, and their names in saved files."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from lmcore.errors import LmError
from lmcore.limits import MAX_PARAMETERS
from lmcore.models.config import Config
from lmcore.models.neural import Neural
from lmcore.models.protocol import Tensors
from lmcore.models.registry import Family

# How the end of a weight's name is spelled in a file, where that differs.
SAVED_AS = {
    "embedding.weight": "embedding",
    "unembedding.bias": "bias",
    "gates_from_input.weight": "fused.weight_ih_l0",
    "gates_from_input.bias": "fused.bias_ih_l0",
    "gates_from_state.weight": "fused.weight_hh_l0",
    "gates_from_state.bias": "fused.bias_hh_l0",
}


def named_weights(network: nn.Module) -> dict[str, Tensor]:
    """By their names in a saved file."""

    def saved(name: str) -> str:
        end = next(filter(name.endswith, SAVED_AS), None)
        return name.removesuffix(end) + SAVED_AS[end] if end else name

    return {saved(name): weight for name, weight in network.named_parameters()}


def load_weights(network: nn.Module, tensors: Tensors, assign: bool = False) -> None:
    own = dict(zip(named_weights(network), dict(network.named_parameters()), strict=True))
    weights = {own.get(name, name): torch.from_numpy(values) for name, values in tensors.items()}
    network.load_state_dict(weights, assign=assign)


def count_parameters(network: nn.Module, config: Config) -> tuple[int, int]:
    """All of them, and those that one token uses: of any experts, only the chosen ones count."""
    sizes = {name: weight.numel() for name, weight in network.named_parameters()}
    total, experts = sum(sizes.values()), sum(n for name, n in sizes.items() if ".experts." in name)
    return total, total - experts + experts * config.top_k // config.experts


class WithoutWeights(TorchFunctionMode):
    """Weights get a shape and no memory. `torch.device("meta")` alone would still draw their
    random numbers, and import half of torch's compiler to do it."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if getattr(func, "__module__", None) == nn.init.__name__:
            return kwargs["tensor"]
        return func(*args, **(kwargs or {}) | ({"device": "meta"} if func is torch.empty else {}))


def empty_network(family: Family, config: Config) -> Neural:
    """With shapes but no numbers, so that a model too large is refused before it takes memory."""
    with WithoutWeights():
        network = family.build(config)
    if (total := count_parameters(network, config)[0]) > MAX_PARAMETERS:
        raise LmError(
            "{count:,} parameters are over the limit of {limit:,}",
            count=total,
            limit=MAX_PARAMETERS,
        )
    return network
