"""A mixture of experts (Shazeer et al. 2017; Fedus et al. 2021).

It is a Transformer whose feed-forward network is split into experts. A router picks a few for each
token and only those run, so the model holds more parameters than any one token pays for.

N tokens in the batch, D width, E experts, k experts a token.
"""

from typing import cast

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
        chosen, weights = self.route(x, tap)
        # Sort the N·k (token, expert) pairs by expert, so that each runs once, on its tokens only.
        pairs = chosen.flatten().argsort(stable=True)
        loads = chosen.flatten().bincount(minlength=len(self.experts)).tolist()
        queues = x.flatten(0, -2).index_select(0, pairs // chosen.shape[-1]).split(loads)
        answers = torch.cat(  # (N·k, D)
            [serve(e, queue) for e, queue in zip(self.experts, queues, strict=True) if len(queue)]
        )
        # Then back into the order of the tokens: (..., k, D).
        answers = answers.index_select(0, pairs.argsort()).view(*chosen.shape, -1)
        answers = tap("answers", answers, "token", "rank", "unit")
        mixed = (answers * weights[..., None].to(answers.dtype)).sum(dim=-2)
        return tap("mixed", mixed, "token", "unit")


def serve(expert: nn.Module, queue: Tensor) -> Tensor:
    """An expert's answers to its (n, D) tokens."""
    if not torch.is_autocast_enabled("cpu"):
        return cast(Tensor, expert(queue))
    # A 16-bit kernel is compiled for each new length, so lengths are rounded up to a few.
    padded = nn.functional.pad(queue.bfloat16(), (0, 0, 0, -len(queue) % 64))
    return cast(Tensor, expert(padded)[: len(queue)])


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

    def parameter_counts(self) -> tuple[int, int]:
        total, _ = super().parameter_counts()
        experts = sum(w.numel() for name, w in self.named_parameters() if ".experts." in name)
        return total, total - experts + experts * self.shape.top_k // self.shape.experts
