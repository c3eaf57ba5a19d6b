"""Turning gradients into changes of the weights.

The default is Muon (Jordan et al. 2024) for the hidden matrices, and AdamW (Loshchilov and Hutter
2019) for the rest. A gradient matrix is dominated by a few directions; Muon gives all its
directions the same size, so that rare patterns are learned about as fast as common ones.

`torch.optim.Muon` always computes in bfloat16, which is very slow on processors without it, and
takes one matrix at a time, which is slow for an MoE's many small ones.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from lmcore.training.recipe import OptimiserKind

MOMENTUM = 0.9


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push every singular value of (n, rows, columns) toward 1, by Newton-Schulz iteration."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices  # so that x @ x.mT is the smaller square
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-20)
    for iteration in range(3):
        gram = x @ x.mT
        if iteration == 0:  # a tighter bound on the largest singular value saves an iteration
            bound = gram.norm(dim=(1, 2), keepdim=True).clamp(min=1e-20)
            x, gram = x * bound.rsqrt(), gram / bound
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.baddbmm(x, polynomial, x, beta=3.4445)
    return x.mT if tall else x


class Optimiser:
    def __init__(
        self, weights: dict[str, Tensor], kind: OptimiserKind, rate: float, weight_decay: float
    ) -> None:
        self.kind, self.rate, self.weight_decay = kind, rate, weight_decay
        # Beside Muon, the embeddings do best with larger steps, up to a point.
        self.adamw_rate = min(5 * rate, 0.055) if kind == "muon" else rate
        self.weights = weights
        self.alike: dict[torch.Size, list[Tensor]] = defaultdict(list)  # Muon's, by shape
        self.rest: dict[str, Tensor] = {}
        for name, weight in self.weights.items():
            # Routers count as hidden: at the embeddings' rate their softmax soon saturates.
            hidden = weight.ndim == 2 and "embedding" not in name
            if kind == "muon" and hidden:
                self.alike[weight.shape].append(weight)
            else:
                self.rest[name] = weight
        # All that it remembers, by name, so that a checkpoint can save and restore it.
        self.state: dict[str, Tensor] = {}
        for shape, alike in self.alike.items():
            self.state[f"momentum.{list(shape)}"] = alike[0].new_zeros(len(alike), *shape)
        for name, weight in self.rest.items():
            self.state[f"mean.{name}"] = torch.zeros_like(weight)
            self.state[f"square.{name}"] = torch.zeros_like(weight)
            self.state[f"steps.{name}"] = weight.new_zeros(())

    @torch.no_grad()
    def step(self, share: float) -> None:
        """Move the weights, with this share of the learning rate."""
        if self.kind != "muon":  # Muon's steps have a fixed size, so it needs no clipping
            nn.utils.clip_grad_norm_(self.weights.values(), 1.0)
        if self.kind == "sgd":
            for name, weight in self.rest.items():
                momentum = self.state[f"mean.{name}"].mul_(MOMENTUM).add_(_gradient(weight))
                weight.sub_(momentum, alpha=share * self.rate)
        else:
            self._muon(share * self.rate)
            self._adamw(share * self.adamw_rate)
        for weight in self.weights.values():
            weight.grad = None

    def _muon(self, rate: float) -> None:
        for shape, weights in self.alike.items():
            gradients = torch.stack([_gradient(weight) for weight in weights])
            momentum = self.state[f"momentum.{list(shape)}"].lerp_(gradients, 1 - MOMENTUM)
            updates = orthogonalise(gradients.lerp_(momentum, MOMENTUM))  # Nesterov's look ahead
            size = rate * max(1, shape[0] / shape[1]) ** 0.5
            torch._foreach_mul_(weights, 1 - rate * self.weight_decay)
            torch._foreach_add_(weights, updates.float().contiguous().unbind(), alpha=-size)

    def _adamw(self, rate: float) -> None:
        adamw(
            list(self.rest.values()),
            [_gradient(weight) for weight in self.rest.values()],
            [self.state[f"mean.{name}"] for name in self.rest],
            [self.state[f"square.{name}"] for name in self.rest],
            [],
            [self.state[f"steps.{name}"] for name in self.rest],
            fused=True,
            amsgrad=False,
            beta1=0.8,
            beta2=0.99,
            lr=rate,
            weight_decay=self.weight_decay if self.kind == "adamw" else 0.0,
            eps=1e-10,
            maximize=False,
        )


def _gradient(weight: Tensor) -> Tensor:
    """An expert that no token chose has none."""
    return torch.zeros_like(weight) if weight.grad is None else weight.grad


def schedule(step: int, progress: float) -> float:
    """The share of the learning rate in use: a quick rise, a level stretch, then a fall to zero."""
    return min(1.0, (step + 1) / 5) * min(1.0, (1 - progress) / 0.7 + 0.02)
