"""What every model offers.

A model maps (tokens, state, tap) to (log-probabilities, new state). The state is a value, never
kept on the model, so that many continuations can branch from it. `None` is the empty state.

B batch, T tokens, V vocabulary, P paths.
"""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from lmcore.models.config import Config
from lmcore.models.tap import OFF, Tap
from lmcore.text.tokenizer import Tokens

State = Any
TokenIds = tuple[int, ...]
Floats = NDArray[np.floating[Any]]
Tensors = dict[str, NDArray[Any]]


class Model(Protocol):
    config: Config

    def predict(self, tokens: Tokens, state: State = None, tap: Tap = OFF) -> tuple[Floats, State]:
        """(B, T) tokens to the (B, T, V) log-probabilities of the token after each."""

    # The next three give the same numbers as `predict`, and skip the work that is not asked for.

    def advance(self, tokens: TokenIds, state: State, tap: Tap = OFF) -> State:
        """The state after reading more tokens."""

    def branch(self, paths: Sequence[TokenIds], state: State, tap: Tap = OFF) -> Floats:
        """(P, V) probabilities of the next token, at the end of each path from one state."""

    def score(self, packed: Tokens, tap: Tap = OFF) -> Floats:
        """The log-probability of each token but the first and any `<s>`, which is a fresh start."""

    def window_start(self, length: int) -> int:
        """The first token that the model sees, of a text with this many."""

    def parameter_counts(self) -> tuple[int, int]:
        """How many numbers it holds, and how many of them one prediction uses."""

    def tensors(self) -> Tensors: ...


class Classifier(Protocol):
    def classify(self, texts: Sequence[TokenIds], tap: Tap = OFF) -> Floats:
        """(texts, labels) probabilities."""


@runtime_checkable
class HasVectors(Protocol):
    """What a neural model can be asked as well. D is the width of a vector."""

    def token_vectors(self) -> Floats:
        """(V, D) embeddings."""

    def weight_counts(self) -> dict[str, int]:
        """By name, such as `layers.0.attention.merge.weight`."""

    def read_out(self, hidden: Floats) -> Floats:
        """(..., V) probabilities, were this the output of the last layer."""

    def gradient_sizes(self, tokens: TokenIds, target: int, tap: Tap = OFF) -> Floats:
        """(T,): the length of the gradient of the target's log-probability, at each embedding."""

    def last(self, tokens: Tokens, tap: Tap = OFF) -> Floats:
        """(B, V): `predict` where the guess is made, which is mostly at the last token."""

    def direct_effects(
        self, tokens: TokenIds, target: int, rival: int | None = None, tap: Tap = OFF
    ) -> Tensors:
        """By site, the direct push on the next token's logit, less that on a rival's.

        What is added to the residual stream has a push for each unit. With `embedding`, any
        `position` and `bias`, these sum to the logit. `mix` has one for each head, `answers` for
        each chosen expert, and `units` or `state` for each unit inside a layer.
        """
