"""Ways to tell attention where each token stands, as tables with a row for each position.

C the context, K the width of a vector. Each table is made once, outside inference mode so that
training can use it too.
"""

from functools import cache

import torch
from torch import Tensor

SINUSOID_BASE = 10_000.0
ROTARY_BASE = 500.0  # our contexts are short, so even the slowest pair should turn a little


@cache
@torch.inference_mode(False)
def mask_table(context: int, causal: bool, device: torch.device) -> Tensor:
    """(C, C) to add to the scores: -inf where the column comes after the row."""
    return torch.full((context, context), -torch.inf if causal else 0.0, device=device).triu(1)


def angles(context: int, width: int, base: float) -> Tensor:
    """(C, K / 2): each pair of numbers is a clock hand, and each hand is slower than the last."""
    return torch.arange(context)[:, None] * base ** (-torch.arange(0, width, 2) / width)


@cache
@torch.inference_mode(False)
def sinusoids(context: int, width: int, device: torch.device) -> Tensor:
    """(C, K) to add to the embeddings (Vaswani et al. 2017, section 3.5)."""
    angle = angles(context, width, SINUSOID_BASE)
    return torch.stack([angle.sin(), angle.cos()], dim=-1).flatten(-2).to(device)


@cache
@torch.inference_mode(False)
def turns(context: int, width: int, device: torch.device) -> Tensor:
    """(C, K / 2) complex numbers of length 1, for `rotate`."""
    angle = angles(context, width, ROTARY_BASE)
    return torch.complex(angle.cos(), angle.sin()).to(device)


def rotate(x: Tensor, turn: Tensor) -> Tensor:
    """Rotary positions (Su et al. 2021): turn each pair of numbers by the token's angle.

    A dot product of two turned vectors then depends only on how far apart their tokens are.
    """
    pairs = torch.view_as_complex(torch.unflatten(x.float(), -1, (-1, 2)))
    return torch.view_as_real(pairs * turn).flatten(-2).type_as(x)
