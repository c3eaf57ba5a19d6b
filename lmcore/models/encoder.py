"""The encoder (Devlin et al. 2019, BERT): our Transformer without the causal mask.

Every token looks both ways, so it cannot learn by predicting the next one, which it would see. It
learns to fill gaps instead. Given labels for its outputs, the same network is a classifier.

B batch, T tokens, D width.
"""

import torch
from torch import Tensor

from lmcore.models.tap import Tap
from lmcore.models.transformer import Transformer
from lmcore.text.tokenizer import GAP, START


def at_the_gap(hidden: Tensor, tokens: Tensor) -> Tensor:
    """(B, D): the vector of each row's first gap."""
    return hidden[torch.arange(len(tokens)), (tokens == GAP).byte().argmax(dim=1)]


class Encoder(Transformer):
    def read(self, tokens: Tensor, state: None, tap: Tap) -> tuple[Tensor, None]:
        """A row may hold several texts, each from its `<s>`, and none may look at another."""
        text = (tokens == START).cumsum(dim=1)  # (B, T): which text a token is in
        apart = text[:, None, :, None] != text[:, None, None, :]  # (B, 1, T, T)
        mask = torch.where(apart, -torch.inf, 0.0) if apart.any() else torch.zeros_like(apart[0, 0])
        x = self.embed(tokens, tap)
        return self.stack(x, slice(0, x.shape[1]), mask.float(), None, tap)[0], None

    def deciding(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        if not self.config.labels:
            return at_the_gap(hidden, tokens)
        own = ((tokens == START).cumsum(dim=1) == 1)[..., None]  # rows are padded with `<s>`
        return (hidden * own).sum(dim=1) / own.sum(dim=1)  # the mean of the text's vectors
