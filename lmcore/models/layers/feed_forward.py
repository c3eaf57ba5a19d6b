"""The feed-forward network, or MLP, which works on each token alone (Vaswani et al. 2017, 3.3).

D width, F hidden units.
"""

from torch import Tensor, nn

from lmcore.models.layers.weights import dense
from lmcore.models.tap import OFF, Tap


class FeedForward(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.up = dense(width, hidden)
        self.down = dense(hidden, width, gain=0)  # a new layer changes nothing

    def forward(self, x: Tensor, tap: Tap = OFF) -> Tensor:
        """Equation 2, with the ReLU squared: it learns faster at no cost (So et al. 2021)."""
        active = self.up(x).relu()  # (..., F)
        return self.down(tap("units", active * active, "token", "unit"))  # (..., D)
