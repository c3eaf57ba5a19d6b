"""The plain recurrent network (Elman 1990): one vector sums up everything read so far.

    state = tanh(W · input + U · previous state + b)

A word from long ago must survive one multiplication by U for each token since, and so does its
gradient, which is why it fades. B batch, T tokens, D width.
"""

import torch
from torch import Tensor, nn

from lmcore.models.config import Config
from lmcore.models.layers.weights import dense
from lmcore.models.recurrent import Memory, Recurrent, input_widths
from lmcore.models.tap import Tap


class RnnLayer(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.from_input = dense(inputs, width, bias=True)
        self.from_state = dense(width, width)

    def forward(self, x: Tensor, memory: Memory | None, tap: Tap) -> tuple[Tensor, Memory]:
        incoming = self.from_input(x)  # (B, T, D), for all the tokens at once
        (state,) = memory or (torch.zeros_like(incoming[:, 0]),)
        states = []
        for now in incoming.unbind(dim=1):
            state = tap.step("state", torch.tanh(now + self.from_state(state)), "unit")
            states.append(state)
        return torch.stack(states, dim=1), (state,)


class Rnn(Recurrent):
    def __init__(self, config: Config) -> None:
        layers: list[nn.Module] = [RnnLayer(size, config.width) for size in input_widths(config)]
        super().__init__(config, config.embedding, layers)
