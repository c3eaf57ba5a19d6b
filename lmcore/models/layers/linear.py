"""x @ weight.T + bias, which is most of a model's work.

A key asks a trained model about a few tokens only, so the time goes in fetching the weights. Those
that were saved in 8 bits fit 16-bit floats exactly. FBGEMM, which comes with torch, reads
them from such a copy and computes in 32 bits: the same numbers, about three times as fast.
"""

import torch
from torch import Tensor, nn

LEAST_PACKED = 2**15  # weights; for fewer, the call costs more than it saves
HAS_FBGEMM = torch.backends.quantized.engine in ("x86", "fbgemm")


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    is_fixed = torch.is_inference_mode_enabled() and not weight.requires_grad
    if is_fixed and weight.is_cpu:
        if "packed" not in vars(weight):
            vars(weight)["packed"] = _pack(weight, bias)
        if (packed := vars(weight)["packed"]) is not None:
            # Otherwise torch asks `packed` for an override, and the refusal outlasts the product.
            with torch._C.DisableTorchFunction():
                return torch.ops.quantized.linear_dynamic_fp16.op(x, packed)
    return nn.functional.linear(x, weight, bias)


def _pack(weight: Tensor, bias: Tensor | None) -> object:
    if not HAS_FBGEMM or weight.numel() < LEAST_PACKED:
        return None
    fits = (weight.half() - weight).abs_().max() <= 2**-24  # the least 16-bit float
    return torch.ops.quantized.linear_prepack_fp16(weight, bias) if fits else None


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)
