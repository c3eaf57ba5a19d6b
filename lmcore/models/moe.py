"""A mixture of experts (Shazeer et al. 2017; Fedus et al. 2021).

It is a Transformer whose feed-forward network is split into experts. A router picks a few for each
token and only those run, so the model holds more parameters than any one token pays for.

N tokens in the batch, D width, E experts, k experts a token.
"""

import torch
from torch import Tensor, nn

from lmcore.models.layers.feed_forward import FeedForward
from lmcore.models.layers.weights import dense
from lmcore.models.shape import Shape
from lmcore.models.tap import Tap
from lmcore.models.transformer import Transformer


class Experts(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.top_k = shape.top_k
        self.router = dense(shape.width, shape.experts)
        hidden = max(1, shape.feed_forward // shape.top_k)  # k experts cost as much as one dense
        self.experts = nn.ModuleList(FeedForward(shape.width, hidden) for _ in range(shape.experts))

    def route(self, x: Tensor, tap: Tap) -> tuple[Tensor, Tensor]:
        """Which experts each token goes to, and with what weights: (..., k) each."""
        logits = tap("router_logits", self.router(x).float(), "token", "expert")
        gates = tap("gates", logits.softmax(dim=-1), "token", "expert")
        best, chosen = gates.topk(tap("top_k", self.top_k), dim=-1)
        weights = best / best.sum(dim=-1, keepdim=True)
        return tap("chosen", chosen, "token", "rank"), tap("weights", weights, "token", "rank")

    def forward(self, x: Tensor, tap: Tap) -> Tensor:
        in_16_bits = torch.is_autocast_enabled("cpu")
        x = x.bfloat16() if in_16_bits else x
        chosen, weights = self.route(x, tap)
        wanted, shares = chosen.flatten(), weights.flatten()  # (N·k,): the (token, expert) pairs
        if in_16_bits:
            wanted, shares = round_up(wanted, shares, len(self.experts))
        # Sort the pairs by expert, so that each runs once, on its tokens only.
        pairs = wanted.argsort(stable=True)
        loads = wanted.bincount(minlength=len(self.experts)).tolist()
        rows = x.flatten(0, -2)  # (N, D)
        tokens = pairs // chosen.shape[-1] % len(rows)
        queues = zip(self.experts, rows.index_select(0, tokens).split(loads), loads, strict=True)
        answers = torch.cat([expert(queue) for expert, queue, load in queues if load])  # (N·k, D)
        if tap.records("answers"):
            by_token = answers[pairs.argsort()].view(*chosen.shape, -1)
            tap("answers", by_token, "token", "rank", "unit")
        # Each token gets the weighted sum of its experts' answers.
        weighted = answers * shares.index_select(0, pairs)[:, None].to(answers.dtype)
        mixed = weighted.new_zeros(rows.shape).index_add_(0, tokens, weighted)
        return tap("mixed", mixed.view_as(x), "token", "unit")


def round_up(wanted: Tensor, shares: Tensor, experts: int) -> tuple[Tensor, Tensor]:
    """Add pairs of no weight, until every queue is a multiple of 64 long.

    A processor's 16-bit kernel is compiled for each new length, so there must be few lengths.
    """
    extra = torch.repeat_interleave(-wanted.bincount(minlength=experts) % 64)
    return torch.cat([wanted, extra]), nn.functional.pad(shares, (0, len(extra)))


def expert_load(chosen: Tensor, experts: int) -> Tensor:
    """(E,): each expert's share of all the choices."""
    return chosen.flatten().bincount(minlength=experts) / chosen.numel()


def balance_loss(gates: Tensor, chosen: Tensor) -> Tensor:
    """E · Σ load · mean gate (Fedus et al., equation 4). It is 1 when the load is even.

    Without it, an expert that is picked early learns more, and is then picked more.
    """
    experts = gates.shape[-1]
    return experts * (expert_load(chosen, experts) * gates.flatten(0, -2).mean(dim=0)).sum()


class Moe(Transformer):
    def feed_forward(self) -> nn.Module:
        return Experts(self.shape)

    def read_to_learn(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        tap = Tap(only={"gates", "chosen"})
        hidden, _ = self.read(tokens, None, tap)
        losses = [
            balance_loss(tap.sites[f"{layer}.gates"].value, tap.sites[f"{layer}.chosen"].value)
            for layer in range(self.shape.layers)
        ]
        return hidden, self.shape.balance * torch.stack(losses).mean()
