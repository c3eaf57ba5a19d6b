"""Dropout (Srivastava et al. 2014): while training, silence a share of the units at random."""

from torch import Tensor, nn


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    # Not `nn.Dropout`, whose call takes as long as a small layer even when it does nothing.
    return nn.functional.dropout(x, rate) if rate and training else x
