"""The feed-forward network, which works on each token alone. D width, F hidden units."""

from torch import Tensor, nn

from lmcore.models.layers.linear import linear
from lmcore.models.layers.weights import dense
from lmcore.models.tap import OFF, Tap


class FeedForward(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.up = dense(width, hidden)
        self.down = dense(hidden, width, gain=0)  # a new layer changes nothing

    def forward(self, x: Tensor, tap: Tap = OFF) -> Tensor:
        active = linear(x, self.up.weight).relu_()  # (..., F)
        # Squaring the ReLU learns faster for almost no work (So et al. 2021).
        return linear(tap("units", active * active, "token", "unit"), self.down.weight)
