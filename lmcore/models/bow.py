"""A bag of words with logistic regression (Jurafsky and Martin, Speech and Language Processing).

A text becomes a vector with one place for each word, which says how often the word came and not
where. So "dog bites man" and "man bites dog" are one vector. Each label has a weight for each word:

    P(label | text) = softmax(weights · vector + bias)

N texts, V vocabulary, L labels.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax
lazy from scipy.optimize import minimize

from lmcore.models.config import Config
from lmcore.models.orderless import Orderless
from lmcore.models.protocol import Floats, Tensors, TokenIds
from lmcore.models.tap import OFF, Tap
from lmcore.text.tokenizer import SPECIALS, Tokens

MOST_STEPS = 300


def counts(texts: Sequence[TokenIds], vocabulary: int) -> Any:
    """(N, V), sparse. A word that the model does not know has no place, and is left out."""
    tokens = np.fromiter(chain.from_iterable(texts), np.int64)
    rows, known = np.repeat(range(len(texts)), [*map(len, texts)]), tokens >= len(SPECIALS)
    found = np.ones(known.sum()), (rows[known], tokens[known])
    return sparse.csr_array(found, shape=(len(texts), vocabulary))


class BagOfWords(Orderless):
    def __init__(self, config: Config, weights: Floats, bias: Floats, idf: Floats) -> None:
        """`weights` is (V, L), `bias` is (L,), and `idf` is (V,)."""
        self.config, self.weights, self.bias, self.idf = config, weights, bias, idf

    def vectors(self, texts: Sequence[TokenIds]) -> Any:
        """(N, V), sparse. TF-IDF weighs a rare word more, and scales the vector to length 1."""
        found = counts(texts, self.config.vocabulary)
        if self.config.weighting == "counts":
            return found
        weighed = found * self.idf
        return (weighed / np.sqrt((weighed * weighed).sum(axis=1)).clip(min=1e-30)[:, None]).tocsr()

    def classify(self, texts: Sequence[TokenIds], tap: Tap = OFF) -> Floats:
        return softmax(self.vectors(texts) @ self.weights + self.bias, axis=1)

    @classmethod
    def learn(cls, config: Config, texts: Sequence[TokenIds], truth: Tokens) -> Self:
        """Minimise the cross-entropy, plus a penalty on large weights, by L-BFGS."""
        labels, texts_with = config.labels, (counts(texts, config.vocabulary) > 0).sum(axis=0)
        idf = np.log((1 + len(texts)) / (1 + texts_with)) + 1  # inverse document frequency
        model = cls(config, np.zeros((config.vocabulary, labels)), np.zeros(labels), idf)
        x, right = model.vectors(texts), (np.arange(len(texts)), truth)
        # Two labels split each weight between them, which would halve the usual penalty.
        penalty = config.penalty * (2 if labels == 2 else 1)

        def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
            weights, bias = flat[:-labels].reshape(-1, labels), flat[-labels:]
            log_probabilities = log_softmax(x @ weights + bias, axis=1)  # (N, L)
            loss = penalty / 2 * (weights * weights).sum() - log_probabilities[right].sum()
            error = np.exp(log_probabilities)
            error[right] -= 1
            gradient = np.append(x.T @ error + penalty * weights, error.sum(axis=0))
            return loss / len(texts), gradient / len(texts)

        start, limits = np.zeros(model.weights.size + labels), {"maxiter": MOST_STEPS}
        best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=limits).x
        model.weights, model.bias = best[:-labels].reshape(-1, labels), best[-labels:]
        return cls.from_tensors(config, model.tensors())

    @classmethod
    def from_tensors(cls, config: Config, tensors: Tensors) -> Self:
        weights = tensors["weights"].reshape(config.vocabulary, config.labels)
        bias, idf = tensors["bias"].reshape(config.labels), tensors["idf"].reshape(len(weights))
        return cls(config, weights, bias, idf)

    def tensors(self) -> Tensors:
        named = {"weights": self.weights, "bias": self.bias, "idf": self.idf}
        return {name: values.astype(np.float32) for name, values in named.items()}

    def parameter_counts(self) -> tuple[int, int]:
        return (self.weights.size + self.bias.size,) * 2
