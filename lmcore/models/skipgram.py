"""Skip-gram with negative sampling, or word2vec (Mikolov et al. 2013).

Each word has two vectors: one for when it is in the middle of a window, and one for when it is
beside another. Their dot product says whether two words were really seen together:

    P(real | word, other) = σ(vector[word] · context[other])

Words that keep the same company end with like vectors, and those are all that is saved.

B chunks, C words of a chunk, K random words, D dimensions, V vocabulary.
"""

from typing import Self

lazy from torch import Tensor

from lmcore.models.config import Config
from lmcore.models.orderless import Orderless
from lmcore.models.protocol import Floats, Tensors


def gradients(words: Tensor, others: Tensor, real: Tensor, fake: Tensor) -> tuple[Tensor, Tensor]:
    """Of the log-likelihood (equation 4), for the (B, C, D) words and the (B, C + K, D) others.

    `real` and `fake` are (B, C, C + K): how often each pair counts as seen, and as a negative.
    """
    error = real - (real + fake) * (words @ others.mT).sigmoid()
    return error @ others, error.mT @ words


class SkipGram(Orderless):
    def __init__(self, config: Config, vectors: Floats) -> None:
        self.config, self.vectors = config, vectors  # (V, D)

    def token_vectors(self) -> Floats:
        return self.vectors

    @classmethod
    def from_tensors(cls, config: Config, tensors: Tensors) -> Self:
        return cls(config, tensors["vectors"].reshape(config.vocabulary, config.dimensions))

    def tensors(self) -> Tensors:
        return {"vectors": self.vectors.copy()}

    def parameter_counts(self) -> tuple[int, int]:
        return self.vectors.size, self.vectors.size
