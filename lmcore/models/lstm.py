"""Long short-term memory (Hochreiter and Schmidhuber 1997; the forget gate is Gers et al. 2000).

Beside its state it keeps a cell, which changes only as far as the gates allow. With the forget gate
near 1, a value and its gradient cross many tokens whole. B batch, T tokens, D width.
"""

import torch
from torch import Tensor, nn

from lmcore.models.config import Config
from lmcore.models.recurrent import Memory, Recurrent, input_widths
from lmcore.models.tap import Tap


class LstmLayer(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.width = width
        # Three gates and the proposal each read the input and the last state.
        self.gates_from_input = nn.Linear(inputs, 4 * width)
        self.gates_from_state = nn.Linear(width, 4 * width)
        for weight in self.parameters():
            nn.init.uniform_(weight, -(width**-0.5), width**-0.5)

    def forward(self, x: Tensor, memory: Memory | None, tap: Tap) -> tuple[Tensor, Memory]:
        """Graves 2013, equations 7 to 11, without the peepholes."""
        state, cell = memory or [x.new_zeros(len(x), self.width)] * 2  # (B, D) each
        states = []
        for now in self.gates_from_input(x).unbind(dim=1):
            i, f, g, o = (now + self.gates_from_state(state)).chunk(4, dim=-1)
            forget_gate = tap.step("forget_gate", f.sigmoid(), "unit")  # how much to keep
            input_gate = tap.step("input_gate", i.sigmoid(), "unit")  # how much to write
            proposal = tap.step("proposal", g.tanh(), "unit")  # what to write
            cell = tap.step("cell", forget_gate * cell + input_gate * proposal, "unit")
            output_gate = tap.step("output_gate", o.sigmoid(), "unit")  # how much to show
            state = tap.step("state", output_gate * cell.tanh(), "unit")
            states.append(state)
        return torch.stack(states, dim=1), (state, cell)


class Lstm(Recurrent):
    def __init__(self, config: Config) -> None:
        layers: list[nn.Module] = [LstmLayer(size, config.width) for size in input_widths(config)]
        super().__init__(config, config.embedding, layers)
