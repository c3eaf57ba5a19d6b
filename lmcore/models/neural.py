"""What the neural families share: embeddings in, a body that each family writes, logits out.

B batch, T tokens, D width of the embeddings, V vocabulary, P paths.
"""

from collections.abc import Sequence
from typing import Self

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from lmcore.errors import LmError
from lmcore.language import _
from lmcore.limits import MAX_PARAMETERS
from lmcore.models import windows
from lmcore.models.layers.dropout import dropout
from lmcore.models.layers.linear import linear
from lmcore.models.layers.tree import Tree
from lmcore.models.layers.weights import count_parameters, dense, normal
from lmcore.models.protocol import Floats, Path, State, Tensors
from lmcore.models.shape import Shape
from lmcore.models.tap import OFF, Tap
from lmcore.text.tokenizer import Tokens


class Neural(nn.Module):
    def __init__(self, shape: Shape, width: int, out_width: int) -> None:
        """The body takes vectors of `width` and gives vectors of `out_width`."""
        super().__init__()
        self.shape = shape
        self.embedding = nn.Parameter(normal(shape.vocabulary, width, std=0.4))
        # Scoring a large vocabulary from a wide vector would cost more than the body does.
        narrow = width < out_width < shape.vocabulary / 2
        self.narrow = dense(out_width, width) if narrow else nn.Identity()
        out_width = width if narrow else out_width
        self.final_norm = nn.LayerNorm(out_width)
        self.unembedding = nn.Parameter(normal(shape.vocabulary, out_width, std=0.3))
        self.bias = nn.Parameter(torch.zeros(shape.vocabulary))
        # Both tables hold numbers of one size, so that one learning rate suits every width.
        self.logit_scale = out_width**-0.5

    def body(self, x: Tensor, state: State, tap: Tap) -> tuple[Tensor, State]:
        """(B, T, D) embeddings to (B, T, D) summaries of the text so far, and the new state."""
        raise NotImplementedError

    def read_tree(self, tree: Tree, state: State, tap: Tap) -> Tensor:
        """The body's output at every node of a tree of continuations: (nodes, D)."""
        raise NotImplementedError

    def embed(self, tokens: Tensor) -> Tensor:
        return dropout(torch.embedding(self.embedding, tokens), self.shape.dropout, self.training)

    def read(self, tokens: Tensor, state: State = None, tap: Tap = OFF) -> tuple[Tensor, State]:
        return self.body(tap("embedding", self.embed(tokens), "token", "unit"), state, tap)

    def logits(self, hidden: Tensor) -> Tensor:
        """A score for every token: the dot product of its vector with the summary."""
        summary = self.final_norm(self.narrow(hidden)) * self.logit_scale
        return linear(summary, self.unembedding, self.bias)

    def forward(self, tokens: Tensor, state: State = None, tap: Tap = OFF) -> tuple[Tensor, State]:
        hidden, state = self.read(tokens, state, tap)
        return self.logits(hidden).log_softmax(dim=-1), state  # (B, T, V)

    def read_to_learn(self, tokens: Tensor) -> tuple[Tensor, Tensor | float]:
        """The body's output, and any loss that the family adds to that of the next token."""
        return self.read(tokens)[0], 0.0

    # The rest is the `Model` protocol, which speaks numpy.

    def tensor(self, values: ArrayLike) -> Tensor:
        return torch.as_tensor(values, device=self.bias.device)

    @torch.inference_mode()
    def predict(self, tokens: Tokens, state: State = None, tap: Tap = OFF) -> tuple[Floats, State]:
        log_probabilities, state = self(self.tensor(tokens), state, tap)
        return log_probabilities.cpu().numpy(), state

    @torch.inference_mode()
    def advance(self, tokens: Path, state: State, tap: Tap = OFF) -> State:
        return self.read(self.tensor([tokens]), state, tap)[1]

    @torch.inference_mode()
    def branch(self, paths: Sequence[Path], state: State, tap: Tap = OFF) -> Floats:
        tree = Tree(paths)
        hidden = self.read_tree(tree, state, tap)[tree.ends]
        return self.logits(hidden).softmax(dim=-1).cpu().numpy()

    def window_start(self, length: int) -> int:
        return windows.window_start(length, self.shape.context)

    @torch.inference_mode()
    def score(self, packed: Tokens, tap: Tap = OFF) -> Floats:
        def judge(tokens: Tokens, wanted: windows.Mask, targets: Tokens) -> Floats:
            hidden, _ = self.read(self.tensor(tokens), None, tap)
            logits = self.logits(hidden[self.tensor(wanted)])
            return -cross_entropy(logits, self.tensor(targets), reduction="none").cpu().numpy()

        return windows.score(packed, self.shape.context, judge)

    def token_vectors(self) -> Floats:
        return self.embedding.detach().cpu().numpy()

    @torch.inference_mode()
    def read_out(self, hidden: Floats) -> Floats:
        return self.logits(torch.as_tensor(hidden)).softmax(dim=-1).numpy()

    @torch.enable_grad()
    def gradient_sizes(self, tokens: Path, target: int, tap: Tap = OFF) -> Floats:
        x = self.embed(self.tensor([tokens])).detach().requires_grad_()
        log_probabilities = self.logits(self.body(x, None, tap)[0][0, -1]).log_softmax(dim=-1)
        (gradient,) = torch.autograd.grad(log_probabilities[target], x)
        return gradient[0].double().norm(dim=-1).numpy()

    def parameter_counts(self) -> tuple[int, int]:
        return count_parameters(self, self.shape)

    def tensors(self) -> Tensors:
        return {name: weight.cpu().numpy().copy() for name, weight in self.state_dict().items()}

    @classmethod
    def outline(cls, shape: Shape) -> Self:
        """A model with shapes but no numbers, so that its size is known before it takes memory."""
        with torch.device("meta"):
            model = cls(shape)  # type: ignore[call-arg]  # a family needs only the shape
        if (total := model.parameter_counts()[0]) > MAX_PARAMETERS:
            raise LmError(
                _(
                    "{count:,} parameters are over the limit of {limit:,}",
                    count=total,
                    limit=MAX_PARAMETERS,
                )
            )
        return model

    @classmethod
    def from_tensors(cls, shape: Shape, tensors: Tensors) -> Self:
        model = cls.outline(shape)
        model.load_state_dict({k: torch.from_numpy(v) for k, v in tensors.items()}, assign=True)
        for module in model.modules():  # torch looks a part up slowly, unless it is an attribute
            vars(module).update(module.named_children())
            vars(module).update(module.named_parameters(recurse=False))
        return model.eval().requires_grad_(False)
