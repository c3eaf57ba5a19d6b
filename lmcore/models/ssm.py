"""A selective state-space model (Mamba: Gu and Dao 2023, in the form of Dao and Gu 2024).

Like an RNN it keeps a state of fixed size, but the state changes linearly, so a whole text can be
read in parallel. "Selective" means that each token sets its own step size: a large step forgets
the past and writes the token, and a small step lets the token pass by.

    state = exp(-step · rate) · state + step · x ⊗ write        y = state · read + skip · x

B batch, T tokens, D width, H heads, P units a head, N numbers of state a unit.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

from lmcore.models.config import Config
from lmcore.models.layers.weights import dense, normal
from lmcore.models.recurrent import Memory, Recurrent
from lmcore.models.tap import Tap

HEADS, STATE, SPAN = 4, 16, 4  # H, N, and the tokens that the convolution covers


class SsmLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        inner = 2 * width // HEADS * HEADS  # H · P
        self.sizes = [inner, STATE, STATE]
        self.norm = nn.LayerNorm(width)
        self.project = dense(width, inner + sum(self.sizes) + HEADS)
        self.kernel = nn.Parameter(normal(SPAN, 1, sum(self.sizes), std=SPAN**-0.5))
        # The heads start with memories from about 50 tokens down to about 2.
        self.step_bias = nn.Parameter(torch.tensor([-4.0, -3.0, -2.0, -0.5]))
        self.log_rate = nn.Parameter(torch.zeros(HEADS))
        self.skip = nn.Parameter(torch.ones(HEADS))
        self.out_norm = nn.LayerNorm(inner)
        self.out = dense(inner, width, gain=0)

    def forward(self, u: Tensor, memory: Memory | None, tap: Tap) -> tuple[Tensor, Memory]:
        (batch, tokens, _), inner, mixed = u.shape, self.sizes[0], sum(self.sizes)
        gate, recent, step = self.project(self.norm(u)).split([inner, mixed, HEADS], dim=-1)
        earlier, state = memory or (
            recent.new_zeros(batch, SPAN - 1, mixed),
            u.new_zeros(batch, HEADS, inner // HEADS, STATE),
        )
        # A short causal convolution mixes each token with the three before it.
        recent = torch.cat([earlier, recent], dim=1)
        near = self.kernel[0] * recent[:, :tokens]
        for shift in range(1, SPAN):
            near = near.addcmul(self.kernel[shift], recent[:, shift : shift + tokens])
        x, write, read = silu(near).split(self.sizes, dim=-1)
        x = x.unflatten(-1, (HEADS, -1))  # (B, T, H, P)

        step = tap("step", softplus(step.float() + self.step_bias), "token", "unit")  # (B, T, H)
        log_keep = -step * self.log_rate.exp()  # Δ · A
        y, state = self.scan(x * step[..., None], log_keep, write, read, state, tap)
        y = (y + self.skip[:, None] * x).flatten(-2)
        y = tap("state", y, "token", "unit") * silu(gate)  # the state itself is too large to show
        added = tap("added", self.out(self.out_norm(y)), "token", "unit")
        return u + added, (recent[:, tokens:], state)

    def scan(
        self, x: Tensor, log_keep: Tensor, write: Tensor, read: Tensor, state: Tensor, tap: Tap
    ) -> tuple[Tensor, Tensor]:
        """Gu and Dao, equation 2. `write` and `read` are its B and C: (B, T, N) each."""
        keep, outputs = tap("keep", log_keep.exp(), "token", "unit"), []
        for t in range(x.shape[1]):
            written = x[:, t, :, :, None] * write[:, t, None, None]
            state = keep[:, t, :, None, None] * state + written  # (B, H, P, N)
            outputs.append((state * read[:, t, None, None]).sum(dim=-1))
        return torch.stack(outputs, dim=1), state


class Ssm(Recurrent):
    def __init__(self, config: Config) -> None:
        super().__init__(
            config, config.width, [SsmLayer(config.width) for _ in range(config.layers)]
        )
