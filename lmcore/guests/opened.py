"""A guest of the GPT-2 or Llama family, opened as deep as our own models.

The layers are `transformers`' own. Our tap reaches them at two public seams: an attention function
in its `AttentionInterface`, and torch's forward hooks, which stay for one pass only.

B batch, T new tokens, S cached + new tokens, D width, H heads.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple, cast

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.hooks import RemovableHandle

from lmcore.errors import LmError
from lmcore.guests.numbering import SHIFT, Specials, our_logits, their_ids
from lmcore.models.config import Config
from lmcore.models.layers.attention import KvCache, attend
from lmcore.models.neural import Neural
from lmcore.models.protocol import Floats, State, Tensors
from lmcore.models.tap import OFF, Tap
from lmcore.models.transformer import cached_tokens
from lmcore.runtime.model import TorchModel
from lmcore.runtime.packing import pack_rounded


class Layout(NamedTuple):
    """What a family calls its modules."""

    layers: str
    attention: str
    first_norm: str
    second_norm: str
    down: str  # the MLP's last matrix, which reads its units
    final_norm: str
    positions: str = ""  # if they are learned


GPT2 = Layout("h", "attn", "ln_1", "ln_2", "mlp.c_proj", "ln_f", "wpe")
LLAMA = Layout(
    "layers", "self_attn", "input_layernorm", "post_attention_layernorm", "mlp.down_proj", "norm"
)
LAYOUTS = {"gpt2": GPT2, "llama": LLAMA, "qwen2": LLAMA, "qwen3": LLAMA}


def can_be_opened(config: Any) -> bool:
    return config.model_type in LAYOUTS and not getattr(config, "sliding_window", None)


class Pass(NamedTuple):
    """What one forward pass hands to the attention function of every layer."""

    past: State
    mask: Tensor  # (T, S)
    tap: Tap
    caches: list[KvCache]  # which that fills


def tapped_attention(
    _module: Any, q: Tensor, k: Tensor, v: Tensor, _mask: Any, scaling: float, ours: Pass, **_: Any
) -> tuple[Tensor, None]:
    """It keeps the KV cache too, since ours must be a value and theirs changes as it is used."""
    tap = ours.tap.layer(layer := len(ours.caches))
    if ours.past:
        keys, values = ours.past[layer]
        k, v = torch.cat([keys, k], dim=2), torch.cat([values, v], dim=2)
    ours.caches.append((k, v))
    if tap.on or torch.is_grad_enabled():
        # In grouped-query attention (Ainslie et al. 2023), several heads share keys and values.
        k, v = (shared.repeat_interleave(q.shape[1] // k.shape[1], dim=1) for shared in (k, v))
        q = tap("queries", q, "head", "query", "unit")
        k, v = tap("keys", k, "head", "key", "unit"), tap("values", v, "head", "key", "unit")
        mix = attend(q, k, v, ours.mask, scaling, tap)
    else:
        mask = ours.mask if len(ours.mask) > 1 else None
        mix = scaled_dot_product_attention(q, k, v, mask, scale=scaling, enable_gqa=True)
    return mix.transpose(1, 2), None


transformers.AttentionInterface.register("lmplay", tapped_attention)


def torchs_own(module: Any) -> nn.Module | None:
    """A layer that computes the same in fewer steps, or that `pack_rounded` knows."""
    same: nn.Module
    match type(module).__name__:
        case "Conv1D":  # a linear layer with its matrix transposed
            same = nn.Linear(module.nx, module.nf, device="meta")
            same.weight, same.bias = nn.Parameter(module.weight.T), module.bias
        case "NewGELUActivation":
            same = nn.GELU(approximate="tanh")
        case "LlamaRMSNorm" | "Qwen2RMSNorm" | "Qwen3RMSNorm":
            same = nn.RMSNorm(module.weight.shape, module.variance_epsilon)
            same.weight = module.weight
        case _:
            return None
    return same


class Seams(NamedTuple):
    """The modules at which the tap enters."""

    layers: str
    positions: str
    outputs: dict[str, str]  # in each layer: the sites that modules make
    inputs: dict[str, str]  # and those that they are given


def hooked(theirs: nn.Module, tap: Tap, seams: Seams) -> Iterator[RemovableHandle]:
    def on_output(tap: Tap, site: str, _module: nn.Module, _inputs: Any, output: Any) -> Any:
        if isinstance(output, tuple):
            return tap(site, output[0], "token", "unit"), *output[1:]
        return tap(site, output, "token", "unit")

    def on_input(tap: Tap, site: str, _module: nn.Module, inputs: Any) -> Any:
        return tap(site, inputs[0], "token", "unit"), *inputs[1:]

    if seams.positions:
        table = theirs.get_submodule(seams.positions)
        yield table.register_forward_hook(partial(on_output, tap, "position"))
    for index, layer in enumerate(theirs.get_submodule(seams.layers).children()):
        own, part = tap.layer(index), layer.get_submodule
        for name, site in (seams.outputs | {"": "output"}).items():
            yield part(name).register_forward_hook(partial(on_output, own, site))
        for name, site in seams.inputs.items():
            yield part(name).register_forward_pre_hook(partial(on_input, own, site))


def run_tapped(theirs: nn.Module, seams: Seams, ours: Pass, **inputs: Any) -> Tensor:
    """The (B, T, D) output of their layers."""
    with ExitStack() as hooks:
        for hook in hooked(theirs, ours.tap, seams) if ours.tap.on else ():
            hooks.enter_context(hook)
        return theirs(**inputs, ours=ours).last_hidden_state


class Opened(Neural):
    def __init__(self, theirs: Any, config: Config, specials: Specials) -> None:
        nn.Module.__init__(self)
        self.config, self.specials, self.layout = (
            config,
            specials,
            LAYOUTS[theirs.config.model_type],
        )
        theirs.set_attn_implementation("lmplay")
        for name, module in list(theirs.named_modules()):
            if same := torchs_own(module):
                theirs.set_submodule(name, same)
        self.theirs, self.unembedding = theirs.base_model, theirs.get_output_embeddings()
        # The last norm is taken off their body, so that the logit lens can use it on any layer.
        self.final_norm = getattr(self.theirs, self.layout.final_norm)
        setattr(self.theirs, self.layout.final_norm, nn.Identity())
        self.embedding = theirs.get_input_embeddings()

    def embed(self, tokens: Tensor, tap: Tap) -> Tensor:
        return tap("embedding", self.embedding(their_ids(tokens, self.specials)), "token", "unit")

    def body(self, x: Tensor, state: State, tap: Tap) -> tuple[Tensor, State]:
        first, end = cached_tokens(state), cached_tokens(state) + x.shape[1]
        mask = torch.full((end - first, end), -torch.inf).triu(first + 1)
        return self.stack(x, torch.arange(first, end), mask, state, tap)

    def stack(
        self, x: Tensor, positions: Tensor, mask: Tensor, state: State, tap: Tap
    ) -> tuple[Tensor, State]:
        ours, names = Pass(state, mask, tap, []), self.layout
        outputs = {names.attention: "attention_output", "mlp": "feed_forward_output"}
        inputs = {names.second_norm: "after_attention", names.down: "units"}
        seams = Seams(names.layers, names.positions, outputs, inputs)
        given = {"inputs_embeds": x, "position_ids": positions[None], "use_cache": False}
        return run_tapped(self.theirs, seams, ours, **given), tuple(ours.caches)

    def logits(self, hidden: Tensor, tap: Tap = OFF) -> Tensor:
        normalised = tap("normalised", self.final_norm(hidden), "token", "unit")
        logits = self.unembedding(normalised)
        # GPT-2's are all near -100. The softmax ignores that, and so should a part's push.
        logits = our_logits(logits - logits.mean(dim=-1, keepdim=True), self.specials)
        return tap("logits", logits, "token", "vocabulary")

    def our_names(self) -> dict[str, str]:
        """Patterns for how their weights' names begin."""
        names, layer = self.layout, rf"theirs\.{self.layout.layers}\.(\d+)\."
        return {
            rf"{layer}(?={names.attention}|{names.first_norm})": r"layers.\1.attention.",
            layer: r"layers.\1.feed_forward.",
            rf"theirs\.(?={names.positions}\.)": "position.",
            r"theirs\.": "embedding.",
        }


class OpenedGuest(TorchModel):
    speculates = True  # see inference/decoding.py

    def __init__(self, network: Neural, exact: bool) -> None:
        super().__init__(network.eval().requires_grad_(False))
        self.specials: Any = network.specials
        if not exact:
            pack_rounded(self._running)

    def token_vectors(self) -> Floats:
        ids = their_ids(torch.arange(self.config.vocabulary), self.specials)
        table = super().token_vectors()[ids.numpy()]
        table[[SHIFT + theirs for theirs in self.specials.values()]] = 0  # they are our specials
        return table

    def weight_counts(self) -> dict[str, int]:
        """By the names that our own Transformer would give them."""
        counts, our_names = {}, cast(Opened, self._plain).our_names()
        for name, count in super().weight_counts().items():
            for theirs, renamed in our_names.items():
                name = re.sub("^" + theirs, renamed, name)
            counts[name] = count
        return counts

    def tensors(self) -> Tensors:
        raise LmError("a guest cannot be saved or trained")
