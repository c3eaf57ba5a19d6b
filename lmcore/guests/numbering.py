"""Between a guest's token numbers and ours, which begin with `<unk>`, `<s>` and `</s>`."""

from collections.abc import Mapping

import torch
from torch import Tensor

from lmcore.text.tokenizer import END, SPECIALS, START

SHIFT = len(SPECIALS)

type Specials = Mapping[int, int]  # their number for each of our specials


def their_ids(tokens: Tensor, specials: Specials) -> Tensor:
    table = torch.tensor([specials.get(ours, specials[END]) for ours in range(SHIFT)])
    return torch.where(tokens < SHIFT, table[tokens.clamp(max=SHIFT - 1)], tokens - SHIFT)


def our_logits(theirs: Tensor, specials: Specials) -> Tensor:
    logits = torch.nn.functional.pad(theirs, (SHIFT, 0), value=-torch.inf)
    for ours, at in specials.items():
        if ours != START:
            logits[..., ours], logits[..., at + SHIFT] = theirs[..., at], -torch.inf
    return logits
