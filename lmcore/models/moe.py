"""A mixture of experts (Shazeer et al. 2017; Fedus et al. 2021).

It is a Transformer whose feed-forward network is split into experts. A router picks a few for each
token and only those run, so the model holds more parameters than any one token pays for.

B batch, T tokens, D width, E experts, k experts a token.
"""

import torch
from torch import Tensor, nn

from lmcore.models.config import Config
from lmcore.models.layers.feed_forward import FeedForward
from lmcore.models.layers.weights import dense
from lmcore.models.tap import Tap
from lmcore.models.transformer import Transformer


class Experts(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.top_k = config.top_k
        self.router = dense(config.width, config.experts)
        hidden = max(1, config.feed_forward // config.top_k)  # k experts cost as much as one dense
        self.experts = nn.ModuleList(
            FeedForward(config.width, hidden) for _ in range(config.experts)
        )

    def forward(self, x: Tensor, tap: Tap) -> Tensor:
        """Shazeer et al., equation 1: the weighted sum of the chosen experts' answers."""
        chosen, weights = self.route(x, tap)  # (B, T, k) each
        answers = x.new_zeros(*chosen.shape, x.shape[-1])  # (B, T, k, D)
        for index, expert in enumerate(self.experts):
            text, token, rank = torch.where(chosen == index)
            answers[text, token, rank] = expert(x[text, token])  # on its own tokens only
        answers = tap("answers", answers, "token", "rank", "unit")
        return tap("mixed", (weights[..., None] * answers).sum(dim=-2), "token", "unit")

    def route(self, x: Tensor, tap: Tap) -> tuple[Tensor, Tensor]:
        """Equation 3, without its noise: which experts a token goes to, and with what weights."""
        logits = tap("router_logits", self.router(x).float(), "token", "expert")  # (B, T, E)
        gates = tap("gates", logits.softmax(dim=-1), "token", "expert")
        best, chosen = gates.topk(tap("top_k", self.top_k), dim=-1)
        weights = best / best.sum(dim=-1, keepdim=True)
        return tap("chosen", chosen, "token", "rank"), tap("weights", weights, "token", "rank")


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
        return Experts(self.config)

    def hidden_to_train(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        tap = Tap(only={"gates", "chosen"})
        hidden, _ = self.read(tokens, None, tap)
        losses = [
            balance_loss(tap.sites[f"{layer}.gates"].value, tap.sites[f"{layer}.chosen"].value)
            for layer in range(self.config.layers)
        ]
        return hidden, self.config.balance * torch.stack(losses).mean()
