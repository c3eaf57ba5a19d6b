"""One step of learning: guess the next tokens, measure the loss, move the weights against it."""

from typing import Any, cast

import torch
from torch import Tensor

from lmcore.memory import keep_freed_memory
from lmcore.models.neural import Neural
from lmcore.models.registry import family_named
from lmcore.text.tokenizer import Tokens
from lmcore.training.batches import Batches
from lmcore.training.optimiser import Optimiser, schedule
from lmcore.training.plan import Plan

LOGITS_AT_ONCE = 2**21  # more than this would not stay in a processor's cache


def cross_entropy(logits: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """The summed loss of (N, V) logits, and its gradient: the probabilities, less 1 where true.

    Autograd finds the same, with three more passes over the largest tensor of the step.
    """
    probabilities, places = logits.softmax(dim=-1), wanted[:, None]
    true = probabilities.gather(1, places)
    return -true.float().clamp(min=1e-38).log().sum(), probabilities.scatter_(1, places, true - 1)


class Given(torch.autograd.Function):
    """Starts the backward pass from a given gradient. `backward(gradient)` would import SymPy."""

    @staticmethod
    def forward(context: Any, value: Tensor, gradient: Tensor) -> Tensor:
        context.gradient = gradient
        return value.new_zeros(())

    @staticmethod
    def backward(context: Any, *_one: Tensor) -> tuple[Tensor, None]:
        return context.gradient, None


class Learner:
    def __init__(self, plan: Plan, packed: Tokens) -> None:
        self.plan = plan
        keep_freed_memory()
        torch.set_num_threads(plan.threads)
        torch.manual_seed(plan.seed)
        self.model: Neural = family_named(plan.family).load()(plan.shape).to(plan.device)
        self.optimiser = Optimiser(
            self.model, plan.optimiser, plan.learning_rate, plan.weight_decay
        )
        self.batches = Batches(packed, plan.shape.context, plan.batch, plan.seed)

    def step(self, number: int, progress: float) -> float:
        """Learn from one batch, and give its loss in nats a token."""
        plan, model = self.plan, self.model
        if torch.get_num_threads() != plan.threads:  # in a race, others run in between
            torch.set_num_threads(plan.threads)
        if not model.training:
            model.train()
        if plan.shape.dropout:  # seeded by the step, so that a resumed run draws the same
            torch.manual_seed(plan.seed + (number << 31))
        inputs, targets = map(model.tensor, self.batches.at(number))
        with self._precision():
            hidden, extra_loss = model.read_to_learn(inputs)  # (B, T, D)
        # The logits are by far the largest tensor, so they are made and used a few rows at a time.
        rows = max(64, LOGITS_AT_ONCE // plan.shape.vocabulary) if plan.device == "cpu" else 16_384
        summaries = hidden.detach().flatten(0, 1).split(rows)
        loss = hidden.new_zeros((), dtype=torch.float32)
        for summary, wanted in zip(summaries, targets.flatten().split(rows), strict=True):
            with self._precision():
                logits = model.logits(summary.requires_grad_())
            part, gradient = cross_entropy(logits.detach(), wanted)
            gradient /= targets.numel()
            Given.apply(logits, gradient).backward()  # type: ignore[no-untyped-call]
            loss += part / targets.numel()
        # Then their gradient carries on back through the body.
        pull = torch.cat([cast(Tensor, summary.grad) for summary in summaries]).view_as(hidden)
        ((hidden * pull).sum() + extra_loss).backward()
        with self._precision():
            self.optimiser.step(schedule(number, progress))
        return loss.item()

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.plan.device, torch.bfloat16, enabled=self.plan.bfloat16)
