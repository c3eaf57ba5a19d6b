"""The next token's probabilities, for a text that grows a token at a time.

A large model's pass is spent fetching its weights, so four tokens cost little more than one. In
*speculative decoding* (Leviathan et al. 2023), the pass also reads a draft of what will come. For
as long as the tokens that are really drawn are the draft's, their answers are there already.
"""

from collections.abc import Sequence

import numpy as np

from lmcore.inference.reader import Reader
from lmcore.models.protocol import Floats, State, TokenIds

MATCH = 3  # tokens; a longer match gives a longer draft


def draft(tokens: Sequence[int]) -> TokenIds:
    """Prompt lookup: what followed when the text last ended as it does now."""
    text = np.array(tokens)
    ends, best = np.arange(len(text) - 1), tuple[int, ...]()
    for matched in range(1, min(MATCH + 1, len(text))):
        ends = ends[(ends >= matched - 1) & (text[ends - matched + 1] == text[-matched])]
        if len(ends):
            best = tuple(text[ends[-1] + 1 :][: 2 * matched - 1].tolist())
    return best


def _rewound(cache: State, tokens: int) -> State:
    return tuple((keys[:, :, :-tokens], values[:, :, :-tokens]) for keys, values in cache)


class Decoder:
    def __init__(self, reader: Reader, tokens: TokenIds, longest: int) -> None:
        """It has read all but the last of `tokens`, and will never read more than `longest`."""
        self.reader, self.longest = reader, longest
        self.state = reader.state_after(tokens[:-1])  # for a Transformer, the KV cache
        self.speculates = getattr(type(reader.model), "speculates", False)
        self.ahead: list[tuple[int, Floats]] = []  # the draft, each token with the answer after it

    def after(self, tokens: Sequence[int]) -> Floats:
        """(V,) probabilities. Each call has one token more than the last."""
        if self.ahead and self.ahead[0][0] == tokens[-1]:
            return np.exp(self.ahead.pop(0)[1])
        if self.ahead:
            self.state = _rewound(self.state, len(self.ahead))
        model = self.reader.model
        guessed = draft(tokens)[: self.longest - len(tokens)] if self.speculates else ()
        read = np.array([[tokens[-1], *guessed]])
        log_probabilities, self.state = model.predict(read, self.state, self.reader.tap)
        self.ahead = list(zip(guessed, log_probabilities[0, 1:], strict=True))
        return np.exp(log_probabilities[0, 0])
