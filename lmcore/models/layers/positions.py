"""Ways to tell attention where each token stands, as tables with a row for each position.

C the context, K the width of a vector.
"""

import torch
from torch import Tensor

SINUSOID_BASE = 10_000.0
ROTARY_BASE = 500.0  # our contexts are short, so even the slowest pair should turn a little


def causal_mask(context: int) -> Tensor:
    """(C, C) to add to the scores: -inf where the column comes after the row."""
    return torch.full((context, context), -torch.inf).triu(1)


def angles(context: int, width: int, base: float) -> Tensor:
    """(C, K / 2): each pair of numbers is a clock hand, and each hand is slower than the last."""
    return torch.arange(context)[:, None] * base ** (-torch.arange(0, width, 2) / width)


def sinusoids(context: int, width: int) -> Tensor:
    """(C, K) to add to the embeddings (Vaswani et al. 2017, section 3.5)."""
    angle = angles(context, width, SINUSOID_BASE)
    return torch.stack([angle.sin(), angle.cos()], dim=-1).flatten(-2)


def rotations(context: int, width: int) -> Tensor:
    """(C, K / 2) complex numbers of length 1, for `rotate`."""
    angle = angles(context, width, ROTARY_BASE)
    return torch.complex(angle.cos(), angle.sin())


def rotate(x: Tensor, rotation: Tensor) -> Tensor:
    """Rotary positions, RoPE (Su et al. 2021): turn each pair of numbers by the token's angle.

    A dot product of two turned vectors then depends only on how far apart their tokens are.
    """
    pairs = torch.view_as_complex(torch.unflatten(x.float(), -1, (-1, 2)))
    return torch.view_as_real(pairs * rotation).flatten(-2).type_as(x)
