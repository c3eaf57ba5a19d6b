"""A torch network behind the `Model` protocol, which speaks numpy.

B batch, T tokens, D width, V vocabulary.
"""

from collections.abc import Sequence
from itertools import batched
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.functional import cross_entropy

from lmcore.models.config import Config
from lmcore.models.neural import Neural
from lmcore.models.protocol import Floats, State, Tensors, TokenIds
from lmcore.models.registry import Family
from lmcore.models.tap import OFF, Tap
from lmcore.runtime import windows
from lmcore.runtime.attribution import direct_effects
from lmcore.runtime.kernels import with_kernels
from lmcore.runtime.packing import pack
from lmcore.runtime.tree import read_paths
from lmcore.runtime.weights import count_parameters, empty_network, load_weights, named_weights
from lmcore.text.tokenizer import Tokens, padded


class TorchModel:
    def __init__(self, network: Neural) -> None:
        self._plain, self.config = network, network.config
        self._running = with_kernels(network).eval()
        self.may_change = False

    @classmethod
    def load(cls, family: Family, config: Config, tensors: Tensors) -> Self:
        network = empty_network(family, config)
        load_weights(network, tensors, assign=True)
        model = cls(network.eval().requires_grad_(False))
        pack(model._running)
        return model

    @property
    def network(self) -> Neural:
        """The plain torch module. Whoever holds it may change it or hook it, so it runs from now
        on in place of its faster twin, and no answer is remembered."""
        self._running, self.may_change = self._plain, True
        return self._plain

    def __getattr__(self, name: str) -> Any:
        """What the protocol lacks, such as `layers` or `parameters`, is the network's."""
        if name.startswith("_") or not hasattr(self._plain, name):
            raise AttributeError(name)
        return getattr(self.network, name)

    def _tensor(self, values: ArrayLike) -> Tensor:
        return torch.as_tensor(values, device=self._running.embedding.weight.device)

    def _read(self, tokens: ArrayLike, state: State, tap: Tap) -> tuple[Tensor, State]:
        return self._running.read(self._tensor(tokens), state, tap)

    @torch.inference_mode()
    def predict(self, tokens: Tokens, state: State = None, tap: Tap = OFF) -> tuple[Floats, State]:
        log_probabilities, state = self._running(self._tensor(tokens), state, tap)
        return log_probabilities.cpu().numpy(), state

    @torch.inference_mode()
    def advance(self, tokens: TokenIds, state: State, tap: Tap = OFF) -> State:
        return self._read([tokens], state, tap)[1]

    @torch.inference_mode()
    def branch(self, paths: Sequence[TokenIds], state: State, tap: Tap = OFF) -> Floats:
        hidden = read_paths(self._running, paths, state, tap, self._tensor)
        return self._running.logits(hidden).softmax(dim=-1).cpu().numpy()

    def window_start(self, length: int) -> int:
        return windows.window_start(length, self.config.context)

    @torch.inference_mode()
    def score(self, packed: Tokens, tap: Tap = OFF) -> Floats:
        def judge(tokens: Tokens, wanted: windows.Mask, targets: Tokens) -> Floats:
            logits = self._running.logits(self._read(tokens, None, tap)[0][self._tensor(wanted)])
            return -cross_entropy(logits, self._tensor(targets), reduction="none").cpu().numpy()

        return windows.score(packed, self.config.context, judge)

    def token_vectors(self) -> Floats:
        return self._running.embedding.weight.numpy(force=True)

    def weight_counts(self) -> dict[str, int]:
        return {name: weight.numel() for name, weight in self._plain.named_parameters()}

    @torch.inference_mode()
    def read_out(self, hidden: Floats) -> Floats:
        return self._running.logits(torch.as_tensor(hidden)).softmax(dim=-1).numpy()

    @torch.enable_grad()
    def gradient_sizes(self, tokens: TokenIds, target: int, tap: Tap = OFF) -> Floats:
        network = self._running
        x = network.embed(self._tensor([tokens]), OFF).detach().requires_grad_()
        log_probabilities = network.logits(network.body(x, None, tap)[0][0, -1]).log_softmax(dim=-1)
        (gradient,) = torch.autograd.grad(log_probabilities[target], x)
        return gradient[0].double().norm(dim=-1).numpy()

    @torch.inference_mode()
    def last(self, tokens: Tokens, tap: Tap = OFF) -> Floats:
        deciding = self._running.deciding(self._read(tokens, None, tap)[0], self._tensor(tokens))
        return self._running.logits(deciding, tap).log_softmax(dim=-1).cpu().numpy()

    def classify(self, texts: Sequence[TokenIds], tap: Tap = OFF) -> Floats:
        rows = batched(texts, 64, strict=False)
        return np.exp(np.concatenate([self.last(padded(some), tap) for some in rows]))

    def direct_effects(
        self, tokens: TokenIds, target: int, rival: int | None = None, tap: Tap = OFF
    ) -> Tensors:
        return direct_effects(self._running, self._tensor([tokens]), target, rival, tap)

    def parameter_counts(self) -> tuple[int, int]:
        return count_parameters(self._plain, self.config)

    def tensors(self) -> Tensors:
        return {name: w.numpy(force=True).copy() for name, w in named_weights(self._plain).items()}
