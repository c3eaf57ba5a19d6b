"""Two ways to run the state-space recurrence, which give the same numbers.

x (B, T, H, P), log_keep (B, T, H), write and read (B, T, N), state (B, H, P, N).
B batch, T tokens, C tokens of a chunk, H heads, P units a head, N numbers of state a unit.
"""

import torch
from torch import Tensor

from lmcore.models.tap import Tap

CHUNK = 32


def scan_in_order(
    x: Tensor, log_keep: Tensor, write: Tensor, read: Tensor, state: Tensor, tap: Tap
) -> tuple[Tensor, Tensor]:
    """The definition: one token after another."""
    keep, outputs = tap("keep", log_keep.exp(), "token", "unit"), []
    for t in range(x.shape[1]):
        state = keep[:, t, :, None, None] * state + x[:, t, :, :, None] * write[:, t, None, None]
        outputs.append((state * read[:, t, None, None]).sum(dim=-1))
    return torch.stack(outputs, dim=1), state


def scan_in_chunks(
    x: Tensor, log_keep: Tensor, write: Tensor, read: Tensor, state: Tensor
) -> tuple[Tensor, Tensor]:
    """Unrolled, the recurrence is a masked matrix product, much like attention (Dao and Gu 2024).

    So each chunk is read at once, and only the state between chunks is passed along in order.
    """
    outputs = []
    chunks = (part.split(CHUNK, dim=1) for part in (x, log_keep, write, read))
    for x, log_keep, write, read in zip(*chunks, strict=True):
        x, write, read = x.transpose(1, 2), write[:, None], read[:, None]  # heads second
        faded = log_keep.cumsum(dim=1).mT[..., None]  # (B, H, C, 1), since the chunk began
        survives = (faded - faded.mT).clamp(max=0).exp()  # (B, H, C, C), from column to row
        within = (survives * (read @ write.mT).tril()) @ x
        outputs.append(within + (faded.exp() * read) @ state.mT)
        state = faded[:, :, -1:].exp() * state + x.mT @ (survives[:, :, -1, :, None] * write)
    return torch.cat(outputs, dim=2).transpose(1, 2), state
