"""What the neural families share: embeddings in, a body that each family writes, logits out.

B batch, T tokens, D width of the embeddings, V vocabulary.
"""

from torch import Tensor, nn

from lmcore.models.config import Config
from lmcore.models.layers.weights import dense, table
from lmcore.models.protocol import State
from lmcore.models.tap import OFF, Tap


class Unembedding(nn.Linear):
    """A token's logit is the dot product of its row with the summary of the text."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=0.3)
        nn.init.zeros_(self.bias)


class Neural(nn.Module):
    def __init__(self, config: Config, width: int, out_width: int) -> None:
        """The body takes vectors of `width` and gives vectors of `out_width`."""
        super().__init__()
        self.config = config
        self.embedding = table(config.vocabulary, width, std=0.4)
        self.dropout = nn.Dropout(config.dropout)
        # Scoring a large vocabulary from a wide vector would cost more than the body does.
        narrow = width < out_width < config.vocabulary / 2
        self.narrow = dense(out_width, width) if narrow else nn.Identity()
        out_width = width if narrow else out_width
        self.final_norm = nn.LayerNorm(out_width)
        self.unembedding = Unembedding(out_width, config.labels or config.vocabulary)
        # Both tables hold numbers of one size, so that one learning rate suits every width.
        self.logit_scale = out_width**-0.5

    def forward(self, tokens: Tensor, state: State = None, tap: Tap = OFF) -> tuple[Tensor, State]:
        """(B, T) tokens to the (B, T, V) log-probabilities of the token after each."""
        hidden, state = self.read(tokens, state, tap)
        return self.logits(hidden, tap).log_softmax(dim=-1), state

    def read(self, tokens: Tensor, state: State, tap: Tap) -> tuple[Tensor, State]:
        return self.body(self.embed(tokens, tap), state, tap)

    def embed(self, tokens: Tensor, tap: Tap) -> Tensor:
        return tap("embedding", self.dropout(self.embedding(tokens)), "token", "unit")  # (B, T, D)

    def body(self, x: Tensor, state: State, tap: Tap) -> tuple[Tensor, State]:
        """(B, T, D) embeddings to (B, T, D) summaries of the text so far, and the new state."""
        raise NotImplementedError

    def deciding(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        """(B, D): the vector that the guess is made from."""
        return hidden[:, -1]

    def logits(self, hidden: Tensor, tap: Tap = OFF) -> Tensor:
        summary = tap("summary", self.narrow(hidden), "token", "unit")
        normalised = tap("normalised", self.final_norm(summary), "token", "unit")
        return tap("logits", self.unembedding(normalised * self.logit_scale), "token", "vocabulary")

    def hidden_to_train(self, tokens: Tensor) -> tuple[Tensor, Tensor | float]:
        """The body's output, and any auxiliary loss that the family adds to the task's."""
        return self.read(tokens, None, OFF)[0], 0.0
