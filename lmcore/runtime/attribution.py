"""Direct logit attribution (Elhage et al. 2021), for any network, by way of its tap.

The last residual vector is a sum of what each part added. With every LayerNorm's scale held fixed,
a logit is linear in that sum, so each part's own push on it is its output times the gradient. The
gradient is cut at each output, which leaves out all that a part does through later parts.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, rms_norm
from torch.overrides import TorchFunctionMode

from lmcore.models.neural import Neural
from lmcore.models.protocol import Tensors
from lmcore.models.tap import Tap

# The sites that a layer adds to the residual stream, by the sites of the pieces that make them up.
ADDED = {
    "mix": "attention_output",
    "units": "feed_forward_output",
    "answers": "feed_forward_output",
    "state": "added",
}


class FixedNorms(TorchFunctionMode):
    """A norm gives the same numbers, but no gradient passes through its scale."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func not in (layer_norm, rms_norm):
            return func(*args, **kwargs or {})
        centred = args[0] - (args[0].mean(dim=-1, keepdim=True) if func is layer_norm else 0)
        scale = (centred.square().mean(dim=-1, keepdim=True) + kwargs["eps"]).rsqrt()
        return centred * scale.detach() * kwargs["weight"] + kwargs.get("bias", 0)


@torch.enable_grad()
def direct_effects(
    network: Neural, tokens: Tensor, target: int, rival: int | None, tap: Tap
) -> Tensors:
    """See `HasVectors.direct_effects`."""
    outputs: dict[str, tuple[Tensor, Tensor]] = {}  # each as it was made, and as it was passed on

    def cut(name: str, value: Tensor) -> Tensor:
        outputs[name] = value, value.detach().requires_grad_()
        return outputs[name][1]

    probe = Tap(tap.edits)
    network(tokens[:, :1], None, probe)
    # A layer with no residual stream replaces what it was given, so only the last pushes directly.
    added = [name for name in probe.sites if name.partition(".")[2] in ADDED.values()]
    replaced = [name for name in probe.sites if name.endswith(".output")]
    for name in "embedding", "position", *(added or replaced):
        tap = tap.editing(name, partial(cut, name))
    tap = Tap(tap.edits, only=ADDED)
    with FixedNorms():
        logits = network.logits(network.deciding(network.read(tokens, None, tap)[0], tokens)[0])
    logit = logits[target] - (0 if rival is None else logits[rival])
    passed_on = [leaf for _made, leaf in outputs.values()]
    gradients = torch.autograd.grad(logit, passed_on, materialize_grads=True, retain_graph=True)
    pulls = dict(zip(outputs, gradients, strict=True))
    effects = {name: (pulls[name] * outputs[name][1]).flatten(0, -2).sum(0) for name in outputs}
    effects["bias"] = logit - sum(effect.sum() for effect in effects.values())
    for name, site in tap.sites.items():
        layer, _, piece = name.partition(".")
        if (whole := f"{layer}.{ADDED[piece]}") in outputs:
            made = outputs[whole][0]
            (gradient,) = torch.autograd.grad(made, site.value, pulls[whole], retain_graph=True)
            push = (gradient * site.value)[0].sum(dim=int(site.axes[0] == "head"))  # over tokens
            effects[name] = push.sum(dim=-1) if push.ndim > 1 else push
    return {name: effect.numpy(force=True) for name, effect in effects.items()}
