"""Ways to tell attention where each token stands. T tokens, K the width of a vector."""

import torch
from torch import Tensor

SINUSOID_BASE = 10_000.0
ROTARY_BASE = 500.0  # our contexts are short, so even the slowest pair should turn a little


def angles(positions: Tensor, width: int, base: float) -> Tensor:
    """(T, K / 2): each pair of numbers is a clock hand, and each hand is slower than the last."""
    speeds = base ** (-torch.arange(0, width, 2, device=positions.device) / width)
    return positions[:, None] * speeds


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """(T, K) to add to the embeddings (Vaswani et al. 2017, section 3.5)."""
    angle = angles(positions, width, SINUSOID_BASE)
    return torch.stack([angle.sin(), angle.cos()], dim=-1).flatten(-2)


def turns(positions: Tensor, width: int) -> Tensor:
    """(T, K / 2) complex numbers of length 1, for `rotate`."""
    angle = angles(positions, width, ROTARY_BASE)
    return torch.complex(angle.cos(), angle.sin())


def rotate(x: Tensor, turn: Tensor) -> Tensor:
    """Rotary positions (Su et al. 2021): turn each pair of numbers by the token's angle.

    A dot product of two turned vectors then depends only on how far apart their tokens are.
    """
    pairs = torch.view_as_complex(x.float().unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * turn).flatten(-2).to(x.dtype)
