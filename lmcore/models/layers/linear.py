"""x @ weight.T + bias, which is most of a model's work.

A key asks a trained model about a few tokens only, so the time goes in fetching the weights.
oneDNN, which comes with torch, does that twice as fast from a copy in its own layout.
"""

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.weak import WeakIdKeyDictionary

LEAST_PACKED = 2**15  # weights; for fewer, the call costs more than it saves
HAS_ONEDNN = torch.backends.cpu.get_cpu_capability().startswith("AVX") and hasattr(
    torch.ops.mkldnn, "_linear_pointwise"
)
_packed = WeakIdKeyDictionary()


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    is_fixed = torch.is_inference_mode_enabled() and not weight.requires_grad
    if not (is_fixed and HAS_ONEDNN and weight.is_cpu and weight.numel() >= LEAST_PACKED):
        return functional.linear(x, weight, bias)
    if (packed := _packed.get(weight)) is None:
        packed = _packed[weight] = torch.ops.mkldnn._reorder_linear_weight(weight, 8)
    return torch.ops.mkldnn._linear_pointwise.default(x, packed, bias, "none", [], "")
