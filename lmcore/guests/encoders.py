"""Guests that read everything at once: BERT, DistilBERT, RoBERTa and ViT.

As in `opened.py`, the layers and the heads are `transformers`' own. B batch, T tokens, D width.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPoolingAndCrossAttentions as Output

from lmcore.guests.numbering import SHIFT, Specials, our_logits, their_ids
from lmcore.guests.opened import Pass, Seams, run_tapped
from lmcore.models.config import Config
from lmcore.models.encoder import at_the_gap
from lmcore.models.neural import Neural
from lmcore.models.protocol import State
from lmcore.models.tap import OFF, Tap

_POSITIONS = "embeddings.position_embeddings"
BERT = Seams(
    "encoder.layer",
    _POSITIONS,
    {
        "attention.output.dense": "attention_output",
        "attention.output": "after_attention",
        "output.dense": "feed_forward_output",
    },
    {"output.dense": "units"},
)
DISTILBERT = Seams(
    "transformer.layer",
    _POSITIONS,
    {
        "attention.out_lin": "attention_output",
        "sa_layer_norm": "after_attention",
        "ffn.lin2": "feed_forward_output",
    },
    {"ffn.lin2": "units"},
)


class NoBody(nn.Module):
    """It takes the place of their layers, so that their head can read any layer's vectors."""

    def __init__(self, pooler: nn.Module | None) -> None:
        super().__init__()
        self.pooler = pooler

    def forward(self, *_: Any, inputs_embeds: Any, **__: Any) -> Output:
        pooled = self.pooler and self.pooler(inputs_embeds)
        return Output(last_hidden_state=inputs_embeds, pooler_output=pooled)


class OpenedEncoder(Neural):
    def __init__(self, theirs: Any, config: Config, specials: Specials) -> None:
        nn.Module.__init__(self)
        self.config, self.specials = config, specials
        self.seams = DISTILBERT if theirs.config.model_type == "distilbert" else BERT
        theirs.set_attn_implementation("lmplay")
        self.embedding, self.theirs = theirs.get_input_embeddings(), theirs.base_model
        setattr(theirs, theirs.base_model_prefix, NoBody(getattr(self.theirs, "pooler", None)))
        self.theirs.pooler, self.head = None, theirs

    def embed(self, tokens: Tensor, tap: Tap) -> Tensor:
        return tap("embedding", self.embedding(their_ids(tokens, self.specials)), "token", "unit")

    def body(self, x: Tensor, state: State, tap: Tap) -> tuple[Tensor, State]:
        ours = Pass(None, torch.zeros(x.shape[1], x.shape[1]), tap, [])
        return run_tapped(self.theirs, self.seams, ours, inputs_embeds=x), None

    def deciding(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        return hidden[:, 0] if self.config.labels else at_the_gap(hidden, tokens)

    def logits(self, hidden: Tensor, tap: Tap = OFF) -> Tensor:
        alone = hidden.reshape(-1, 1, hidden.shape[-1])  # each vector as a text of one token
        logits = self.head(inputs_embeds=alone).logits.view(*hidden.shape[:-1], -1)
        logits = logits if self.config.labels else our_logits(logits, self.specials)
        return tap("logits", logits, "token", "vocabulary")

    def our_names(self) -> dict[str, str]:
        layer = rf"theirs\.{self.seams.layers}\.(\d+)\."
        return {
            layer + "(?=attention|sa_)": r"layers.\1.attention.",
            layer: r"layers.\1.feed_forward.",
            r"theirs\.": "position.",
            r"head\.": "unembedding.",
        }


class OpenedVit(Neural):
    def __init__(self, theirs: Any, config: Config, mean: Any, spread: Any) -> None:
        nn.Module.__init__(self)
        self.config, self.specials, self.side = config, dict[int, int](), theirs.config.image_size
        self.mean, self.spread = torch.tensor(mean), torch.tensor(spread)
        theirs.set_attn_implementation("lmplay")
        self.theirs, self.unembedding = theirs.base_model, theirs.classifier
        self.embedding = self.theirs.embeddings.patch_embeddings.projection

    def read(self, tokens: Tensor, state: State, tap: Tap) -> tuple[Tensor, State]:
        pixels = (tokens - SHIFT).view(len(tokens), self.side, self.side, -1) / 255
        scaled = ((pixels - self.mean) / self.spread).permute(0, 3, 1, 2)
        count = 1 + (self.side // self.config.patch) ** 2
        ours, seams = Pass(None, torch.zeros(count, count), tap, []), Seams("layers", "", {}, {})
        return run_tapped(self.theirs, seams, ours, pixel_values=scaled), None

    def deciding(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        return hidden[:, 0]

    def logits(self, hidden: Tensor, tap: Tap = OFF) -> Tensor:
        return self.unembedding(hidden)
