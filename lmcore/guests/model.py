"""A Hugging Face model behind our protocol. B batch, T tokens, V our vocabulary."""

import copy
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import groupby
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from lmcore.errors import LmError
from lmcore.guests.tokenizer import SHIFT
from lmcore.models import windows
from lmcore.models.layers.weights import count_parameters
from lmcore.models.protocol import Floats, Path, State, Tensors
from lmcore.models.shape import Shape
from lmcore.models.tap import OFF, Tap
from lmcore.text.tokenizer import END, START, Tokens

MOST_CONTEXT = 256  # a longer one would make each key slow
BRANCHES_AT_ONCE = 16  # each has its own copy of the cache


class Guest:
    def __init__(self, theirs: Any, begin: int, end: int) -> None:
        self.theirs, self.begin, self.end = theirs, begin, end
        config = theirs.config
        self.routers = [m for m in theirs.modules() if type(m).__name__.endswith("TopKRouter")]
        self.shape = Shape(
            vocabulary=config.vocab_size + SHIFT,
            layers=config.num_hidden_layers,
            width=config.hidden_size,
            heads=getattr(config, "num_attention_heads", 1),
            context=min(MOST_CONTEXT, getattr(config, "max_position_embeddings", MOST_CONTEXT)),
            experts=self.routers[0].num_experts if self.routers else 2,
            top_k=self.routers[0].top_k if self.routers else 2,
        )

    @torch.inference_mode()
    def run(self, tokens: Any, state: State, tap: Tap, last: int = 0) -> tuple[Tensor, State]:
        """Our (B, T, V) logits, or only the `last` of them."""
        tokens = torch.as_tensor(tokens)
        ids = torch.where(
            tokens == START, self.begin, torch.where(tokens < SHIFT, self.end, tokens - SHIFT)
        )
        cache = copy.deepcopy(state)  # theirs changes as it is used, and a state must not
        if cache is not None and len(ids) > 1:
            cache.reorder_cache(torch.zeros(len(ids), dtype=torch.long))
        routed: list[Any] = []
        with ExitStack() as hooks:
            for router in self.routers if tap.on else []:
                hooks.enter_context(
                    router.register_forward_hook(lambda *call: routed.append(call[-1]))
                )
            out = self.theirs(
                ids,
                cache=cache,
                use_cache=True,
                logits_to_keep=last,
                output_attentions=tap.records("attention"),
            )
        self.report(tap, getattr(out, "attentions", None) or (), routed, len(ids))
        logits = torch.nn.functional.pad(out.logits, (SHIFT, 0), value=-torch.inf)
        logits[..., END], logits[..., self.end + SHIFT] = out.logits[..., self.end], -torch.inf
        return logits, out.cache

    def report(self, tap: Tap, attentions: Sequence[Tensor], routed: list[Any], batch: int) -> None:
        for layer, weights in enumerate(attentions if len(attentions) == self.shape.layers else ()):
            tap.layer(layer)("attention", weights, "head", "query", "key")
            new, keys = weights.shape[-2:]
            tap.layer(layer)(
                "mask", torch.full((new, keys), -torch.inf).triu(keys - new + 1), "query", "key"
            )
        for layer, found in enumerate(routed if len(routed) == self.shape.layers else ()):
            logits, weights, chosen = (values.view(batch, -1, values.shape[-1]) for values in found)
            tap.layer(layer)("router_logits", logits, "token", "expert")
            tap.layer(layer)("gates", logits.softmax(dim=-1), "token", "expert")
            tap.layer(layer)("chosen", chosen, "token", "rank")
            tap.layer(layer)("weights", weights, "token", "rank")

    def predict(self, tokens: Tokens, state: State = None, tap: Tap = OFF) -> tuple[Floats, State]:
        logits, state = self.run(tokens, state, tap)
        return logits.log_softmax(dim=-1).numpy(), state

    def advance(self, tokens: Path, state: State, tap: Tap = OFF) -> State:
        return self.run([tokens], state, tap, last=1)[1]

    def branch(self, paths: Sequence[Path], state: State, tap: Tap = OFF) -> Floats:
        found: dict[Path, Floats] = {}
        for _, alike in groupby(sorted(paths, key=len), len):
            rows = list(alike)
            for batch in (
                rows[n : n + BRANCHES_AT_ONCE] for n in range(0, len(rows), BRANCHES_AT_ONCE)
            ):
                probabilities = self.run(batch, state, tap, last=1)[0][:, -1].softmax(dim=-1)
                found.update(zip(batch, probabilities.numpy(), strict=True))
        return np.stack([found[path] for path in paths])

    def score(self, packed: Tokens, tap: Tap = OFF) -> Floats:
        def judge(tokens: Tokens, wanted: windows.Mask, targets: Tokens) -> Floats:
            return self.predict(tokens)[0][(*wanted.nonzero(), targets)]

        return windows.score(packed, self.shape.context, judge, at_once=MOST_CONTEXT)

    def window_start(self, length: int) -> int:
        return windows.window_start(length, self.shape.context)

    def parameter_counts(self) -> tuple[int, int]:
        return count_parameters(self.theirs, self.shape)

    def tensors(self) -> Tensors:
        raise LmError("a guest cannot be saved or trained")

    @classmethod
    def from_tensors(cls, shape: Shape, tensors: Tensors) -> Self:
        raise LmError("a guest cannot be saved or trained")
