"""One step of gradient descent: guess, measure the loss, and move the weights against it.

B batch, T tokens, D width.
"""

from typing import cast

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from lmcore.bundle import Bundle
from lmcore.models.layers.attention import Attention
from lmcore.models.layers.feed_forward import FeedForward
from lmcore.models.neural import Neural
from lmcore.models.protocol import Tensors
from lmcore.models.registry import family_named
from lmcore.models.ssm import SsmLayer
from lmcore.runtime.kernels import with_kernels
from lmcore.runtime.memory import keep_freed_memory
from lmcore.runtime.model import TorchModel
from lmcore.runtime.weights import load_weights, named_weights
from lmcore.text.tokenizer import Tokens
from lmcore.training.batches import UNASKED, Batches, LabelledBatches, MaskedBatches
from lmcore.training.corpus import Corpus
from lmcore.training.judging import Judged, judge
from lmcore.training.optimiser import Optimiser, schedule
from lmcore.training.plan import Plan

LOGITS_AT_ONCE = 2**21  # more than this would not stay in a processor's cache


class Learner:
    def __init__(self, plan: Plan, packed: Tokens) -> None:
        self.plan = plan
        keep_freed_memory()
        torch.set_num_threads(plan.threads)
        torch.manual_seed(plan.seed)
        network: Neural = family_named(plan.family).build(plan.config).to(plan.device)
        self.network = with_kernels(network)
        self.model = TorchModel(network)  # the same weights, to score and sample with
        self.loss = self._summed_loss
        if plan.compiled:  # on a GPU, the many small operations take longer than the products
            self.loss = torch.compile(self.loss)
            for module in self.network.modules():
                if isinstance(module, (Attention, FeedForward, SsmLayer)):
                    module.compile()
        self.optimiser = Optimiser(
            named_weights(network), plan.optimiser, plan.learning_rate, plan.weight_decay
        )
        self.memory = self.optimiser.state  # what a checkpoint keeps besides the weights
        self.batches: Batches | LabelledBatches
        if plan.config.labels:
            self.batches = LabelledBatches(packed, plan.config, plan.batch, plan.seed)
        elif family_named(plan.family).tasks[0] == "fill":
            self.batches = MaskedBatches(packed, plan.config, plan.batch, plan.seed)
        else:
            self.batches = Batches(packed, plan.config.context, plan.batch, plan.seed)
        self.tokens = self.batches.tokens  # a step

    def load(self, weights: Tensors) -> None:
        """A base may lack the output layer, which then starts from nothing."""
        load_weights(self.network, self.model.tensors() | weights)

    def judge(self, made: Bundle, corpus: Corpus) -> Judged:
        return judge(made, corpus)

    def step(self, number: int, progress: float) -> float:
        """Learn from one batch, and give its loss in nats a token."""
        plan, network = self.plan, self.network
        if torch.get_num_threads() != plan.threads:  # in a race, others run in between
            torch.set_num_threads(plan.threads)
        if plan.config.dropout:  # seeded by the step, so that a resumed run draws the same
            torch.manual_seed(plan.seed + (number << 31))
        inputs, targets = (torch.as_tensor(a, device=plan.device) for a in self.batches.at(number))
        with self._precision():
            hidden, auxiliary_loss = network.hidden_to_train(inputs)  # (B, T, D)
        if plan.config.labels:
            hidden = network.deciding(hidden, inputs)
        elif not (asked := targets != UNASKED).all():
            hidden, targets = hidden[asked], targets[asked]
        # The logits are by far the largest tensor, so they are made and used a few rows at a time.
        rows = max(64, LOGITS_AT_ONCE // plan.config.vocabulary) if plan.device == "cpu" else 16_384
        chunks = hidden.detach().flatten(0, -2).split(rows)
        loss = hidden.new_zeros((), dtype=torch.float32)
        for chunk, wanted in zip(chunks, targets.flatten().split(rows), strict=True):
            with self._precision():
                part = self.loss(chunk.requires_grad_(), wanted) / targets.numel()
            part.backward()
            loss += part.detach()
        # Then their gradient carries on back through the body.
        gradient = torch.cat([cast(Tensor, chunk.grad) for chunk in chunks]).view_as(hidden)
        ((hidden * gradient).sum() + auxiliary_loss).backward()
        with self._precision():
            self.optimiser.step(schedule(number, progress))
        return loss.item()

    def _summed_loss(self, hidden: Tensor, targets: Tensor) -> Tensor:
        logits = self.network.logits(hidden)  # (N, V)
        with torch.autocast("cpu", enabled=False):  # which would first copy them into 32 bits
            return cross_entropy(logits, targets, reduction="none").float().sum()

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.plan.device, torch.bfloat16, enabled=self.plan.bfloat16)
