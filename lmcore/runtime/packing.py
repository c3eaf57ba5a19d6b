"""Packed weights, for a model that will not change any more.

A key asks a model about a few tokens only, so the time goes in fetching the weights. Those that
were saved in 8 bits fit 16-bit floats exactly. FBGEMM, which comes with torch, reads them from
such a copy and computes in 32 bits: the same numbers, about three times as fast.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

LEAST_PACKED = 2**15  # weights; for fewer, the call costs more than it saves
HAS_FBGEMM = torch.backends.quantized.engine in ("x86", "fbgemm")


class PackedLinear(nn.Linear):
    @cached_property
    def packed(self) -> object:
        """Made at the first use, so that loading is quick. None where it would not serve."""
        if not HAS_FBGEMM or self.weight.numel() < LEAST_PACKED:
            return None
        fits = (self.weight.half() - self.weight).abs_().max() <= 2**-24  # the least 16-bit float
        return torch.ops.quantized.linear_prepack_fp16(self.weight, self.bias) if fits else None

    def __call__(self, x: Tensor) -> Tensor:
        if x.requires_grad or self.packed is None:  # the packed product has no gradient
            return self.forward(x)
        # Otherwise torch asks `packed` for an override, and the refusal outlasts the product.
        with torch._C.DisableTorchFunction():
            return torch.ops.quantized.linear_dynamic_fp16.op(x, self.packed)


class RoundedLinear(nn.Linear):
    """For a large model: its weights are rounded to 16 bits, so its numbers move a little."""

    packed: object

    def __call__(self, x: Tensor) -> Tensor:
        is_tapped = self._forward_pre_hooks or self._forward_hooks
        return super().__call__(x) if is_tapped else self.forward(x)

    def forward(self, x: Tensor) -> Tensor:
        if x.requires_grad:
            return super().forward(x)
        with torch._C.DisableTorchFunction():
            return torch.ops.quantized.linear_dynamic_fp16.op(x, self.packed)


def pack_rounded(network: nn.Module) -> None:
    def pack_one(module: Any) -> None:
        module.packed = torch.ops.quantized.linear_prepack_fp16(module.weight, module.bias)
        module.__class__ = RoundedLinear

    layers = [module for module in network.modules() if isinstance(module, nn.Linear)]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:  # the last is by far the largest
        list(pool.map(pack_one, layers[::-1] if HAS_FBGEMM else []))


def pack(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, nn.Linear) and type(module).forward is nn.Linear.forward:
            module.__class__ = PackedLinear
