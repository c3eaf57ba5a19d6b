"""Long short-term memory (Hochreiter and Schmidhuber 1997; the forget gate is Gers et al. 2000).

Beside its state it keeps a cell, which changes only as far as the gates allow. With the forget gate
near 1, a value and its gradient cross many tokens whole. B batch, T tokens, D width.
"""

import torch
from torch import Tensor, nn

from lmcore.models.layers.linear import linear
from lmcore.models.recurrent import Memory, Recurrent, input_widths
from lmcore.models.shape import Shape
from lmcore.models.tap import Tap

FUSED_FROM = 32  # tokens; below this, setting up the fused kernel costs more than it saves


class LstmLayer(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        # It holds the weights, and trains fast, but never shows its gates.
        self.fused = nn.LSTM(inputs, width, batch_first=True)

    def forward(self, x: Tensor, memory: Memory | None, tap: Tap) -> tuple[Tensor, Memory]:
        state, cell = memory or [x.new_zeros(len(x), self.fused.hidden_size)] * 2  # (B, D)
        if not tap.on and (self.training or x.shape[1] >= FUSED_FROM):
            states, (state, cell) = self.fused(x, (state[None], cell[None]))
            return states, (state[0], cell[0])

        from_input, from_state, input_bias, state_bias = self.fused.parameters()
        states = []
        for now in linear(x, from_input, input_bias).unbind(dim=1):
            i, f, g, o = (now + linear(state, from_state, state_bias)).chunk(4, dim=-1)
            forget_gate = tap.step("forget_gate", f.sigmoid(), "unit")  # how much to keep
            input_gate = tap.step("input_gate", i.sigmoid(), "unit")  # how much to write
            proposal = tap.step("proposal", g.tanh(), "unit")  # what to write
            cell = tap.step("cell", forget_gate * cell + input_gate * proposal, "unit")
            output_gate = tap.step("output_gate", o.sigmoid(), "unit")  # how much to show
            state = tap.step("state", output_gate * cell.tanh(), "unit")
            states.append(state)
        return torch.stack(states, dim=1), (state, cell)


class Lstm(Recurrent):
    def __init__(self, shape: Shape) -> None:
        layers: list[nn.Module] = [LstmLayer(size, shape.width) for size in input_widths(shape)]
        super().__init__(shape, shape.embedding, layers)
