"""Writing text by drawing one token after another."""

from collections.abc import Iterator

import numpy as np

from lmcore.analysis.reader import Reader
from lmcore.models.protocol import Path
from lmcore.text.tokenizer import END, START


def draw_tokens(reader: Reader, tokens: Path, seed: int) -> Iterator[int]:
    """Draw from the model's own probabilities until it ends the text."""
    random = np.random.default_rng(seed)
    while True:
        (probabilities,) = reader.after(tokens)
        weights = probabilities.astype(np.float64)
        weights[START] = 0
        running = weights.cumsum()
        if not running[-1] > 0:  # maximum likelihood, after a context that it never saw
            return
        token = int(running.searchsorted(random.random() * running[-1], side="right"))
        if token == END:
            return
        yield token
        tokens += (token,)
