"""Any causal Hugging Face model behind our protocol, watched from outside.

B batch, H heads, T tokens, V our vocabulary.
"""

import copy
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import batched, groupby
from textwrap import shorten
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from lmcore.errors import LmError, explain
from lmcore.guests.numbering import Specials, our_logits, their_ids
from lmcore.limits import MAX_CHAT
from lmcore.models.config import Config
from lmcore.models.protocol import Floats, State, Tensors, TokenIds
from lmcore.models.tap import OFF, Tap
from lmcore.runtime import windows
from lmcore.runtime.weights import count_parameters
from lmcore.text.tokenizer import START, Tokens

MOST_CONTEXT = 256  # a longer one would make each key slow
BRANCHES_AT_ONCE = 16  # each has its own copy of the cache
TOLERANCE = 1e-3  # of the logits' spread


class Guest:
    """Its state is transformers' KV cache or, where that does not work, the tokens read so far."""

    def __init__(self, theirs: Any, specials: Specials) -> None:
        self.theirs, self.specials, self.caches = theirs, specials, False
        self.routers = [
            module
            for module in theirs.modules()
            if type(module).__name__.endswith("TopKRouter") and hasattr(module, "num_experts")
        ]
        self.config = config_of(theirs, self.examine())
        for router in self.routers[:1]:
            self.config = replace(self.config, experts=router.num_experts, top_k=router.top_k)

    def examine(self) -> int:
        """Try two texts that begin alike, since no setting says this for every architecture.

        The model must not look ahead, and its cache is used only if it changes no answer.
        Gives the size of the vocabulary.
        """
        texts = torch.tensor([[START, 11, 12, 13, 14, 15], [START, 11, 12, 16, 17, 18]])
        whole = self.run(texts, None, OFF)[0]
        if not _alike(whole[0, :3], whole[1, :3]):
            raise LmError("it looks at later tokens, so it cannot predict the next one")
        self.caches = True
        try:
            state = self.run(texts[:1, :3], None, OFF)[1]
            branched, state = self.run(texts[:, 3:5], state, OFF)
            last = self.run(texts[:1, 5:], state, OFF)[0]
            self.caches = _alike(branched, whole[:, 3:5]) and _alike(last, whole[:1, 5:])
        except LmError:
            self.caches = False
        return whole.shape[-1]

    @torch.inference_mode()
    def run(self, tokens: Any, state: State, tap: Tap, last: int = 0) -> tuple[Tensor, State]:
        """Our (B, T, V) logits, or only the `last` of them."""
        ids = their_ids(torch.as_tensor(tokens), self.specials)
        routed: list[Any] = []
        last = last or ids.shape[1]
        with ExitStack() as hooks:
            for router in self.routers if tap.on else []:
                hooks.enter_context(router.register_forward_hook(lambda *a: routed.append(a[-1])))
            try:
                out, state = self.forward(ids, state, last, tap.records("attention"))
            except Exception as error:  # their code, which can fail in any way
                problem = shorten(explain(error), 200)
                raise LmError("transformers cannot run it: {problem}", problem=problem) from None
        if tap.on:
            self.tap_attention(tap, getattr(out, "attentions", None) or (), *ids.shape)
            self.tap_routers(tap, routed, *ids.shape)
        return our_logits(out.logits[:, -last:], self.specials), state

    def forward(self, ids: Tensor, state: State, last: int, attention: bool) -> tuple[Any, State]:
        wanted = {"logits_to_keep": last, "output_attentions": attention, "return_dict": True}
        if not self.caches:
            ids = ids if state is None else torch.cat([state[:1].expand(len(ids), -1), ids], dim=1)
            return self.theirs(ids, use_cache=False, **wanted), ids
        cache = copy.deepcopy(state)  # theirs changes as it is used, and a state must not
        if cache is not None:
            cache.reorder_cache(torch.zeros(len(ids), dtype=torch.long))
        out = self.theirs(ids, cache=cache, use_cache=True, **wanted)
        return out, out.cache

    def tap_attention(self, tap: Tap, found: Sequence[Any], batch: int, new: int) -> None:
        """Only if every layer has (B, H, T, keys) weights. RWKV's "attention", for one, has not."""
        size = (batch, self.config.heads)
        usual = [a for a in found if a is not None and a.ndim == 4 and a.shape[:2] == size]
        for layer, weights in enumerate(usual if len(usual) == self.config.layers else ()):
            keys = weights.shape[-1]
            mask = torch.full((new, keys), -torch.inf).triu(keys - new + 1)
            tap.layer(layer)("attention", weights[:, :, -new:], "head", "query", "key")
            tap.layer(layer)("mask", mask, "query", "key")

    def tap_routers(self, tap: Tap, routed: list[Any], batch: int, new: int) -> None:
        """Only if every layer's router gave its logits, its top weights and its chosen experts."""
        sizes = [self.config.experts, self.config.top_k, self.config.top_k]
        usual = [r for r in routed if [values.shape[-1] for values in r] == sizes]
        usual = [r for r in usual if not r[2].is_floating_point()]
        for layer, found in enumerate(usual if len(usual) == self.config.layers else ()):
            logits, weights, chosen = (v.view(batch, -1, v.shape[-1])[:, -new:] for v in found)
            tap.layer(layer)("router_logits", logits, "token", "expert")
            tap.layer(layer)("gates", logits.softmax(dim=-1), "token", "expert")
            tap.layer(layer)("chosen", chosen, "token", "rank")
            tap.layer(layer)("weights", weights, "token", "rank")

    def predict(self, tokens: Tokens, state: State = None, tap: Tap = OFF) -> tuple[Floats, State]:
        logits, state = self.run(tokens, state, tap)
        return logits.log_softmax(dim=-1).numpy(), state

    def advance(self, tokens: TokenIds, state: State, tap: Tap = OFF) -> State:
        return self.run([tokens], state, tap, last=1)[1]

    def branch(self, paths: Sequence[TokenIds], state: State, tap: Tap = OFF) -> Floats:
        found: dict[TokenIds, Floats] = {}
        for _length, alike in groupby(sorted(paths, key=len), len):
            for batch in batched(alike, BRANCHES_AT_ONCE, strict=False):
                probabilities = self.run(batch, state, tap, last=1)[0][:, -1].softmax(dim=-1)
                found.update(zip(batch, probabilities.numpy(), strict=True))
        return np.stack([found[path] for path in paths])

    def score(self, packed: Tokens, tap: Tap = OFF) -> Floats:
        def judge(tokens: Tokens, wanted: windows.Mask, targets: Tokens) -> Floats:
            return self.predict(tokens)[0][(*wanted.nonzero(), targets)]

        return windows.score(packed, self.config.context, judge, at_once=MOST_CONTEXT)

    def window_start(self, length: int) -> int:
        return windows.window_start(length, self.config.context)

    def parameter_counts(self) -> tuple[int, int]:
        return count_parameters(self.theirs, self.config)

    def tensors(self) -> Tensors:
        raise LmError("a guest cannot be saved or trained")


def config_of(theirs: Any, vocabulary: int) -> Config:
    sizes = theirs.config.get_text_config(decoder=True)  # a model that also sees has several
    return Config(
        vocabulary=vocabulary,
        layers=_setting(sizes, "num_hidden_layers"),
        width=_setting(sizes, "hidden_size"),
        heads=_setting(sizes, "num_attention_heads"),
        context=min(MOST_CONTEXT, longest_text(theirs)),
        positions="rotary" if hasattr(sizes, "rope_parameters") else "learned",
        experts=2,
    )


def longest_text(theirs: Any) -> int:
    sizes = theirs.config.get_text_config(decoder=True)
    return _setting(sizes, "max_position_embeddings", "max_seq_len", default=MAX_CHAT)


def _setting(sizes: Any, *names: str, default: int = 1) -> int:
    """Architectures name their sizes differently, and some have none, or -1 for no limit."""
    found = (getattr(sizes, name, None) for name in names)
    return next((size for size in found if isinstance(size, int) and size > 0), default)


def _alike(logits: Tensor, others: Tensor) -> bool:
    """Equal but for rounding."""
    possible = ~logits.isneginf()
    gap = (logits[possible] - others[possible]).abs().max()
    return bool(gap <= TOLERANCE * logits[possible].std())
