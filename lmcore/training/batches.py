"""Cutting the training tokens into batches. A batch depends only on the seed and its step."""

import numpy as np

from lmcore.models.config import Config
from lmcore.text.tokenizer import END, GAP, SPECIALS, START, Tokens, padded

UNASKED = -1  # the target of a place that is not to be guessed
HIDDEN = 0.25  # of the tokens; BERT hid 0.15, but a small model learns faster from more


class Batches:
    def __init__(self, packed: Tokens, context: int, tokens: int, seed: int) -> None:
        self.is_stream, self.seed = END not in packed, seed
        # `<s>` is never predicted: the input after a `</s>` is simply `<s>` again.
        self.targets = packed[packed != START]
        self.inputs = np.concatenate([[START], self.targets[:-1]])
        self.inputs[self.inputs == END] = START
        self.part_starts = np.flatnonzero(self.inputs == START)
        self.length = min(context, len(self.targets))
        self.rows = max(1, tokens // self.length)
        self._pass, self._starts = -1, self.part_starts

    @property
    def tokens(self) -> int:
        return self.rows * self.length

    def at(self, step: int) -> tuple[Tokens, Tokens]:
        """Inputs and targets, (rows, length) each."""
        per_pass = -(-len(self.targets) // self.length)
        numbers = (divmod(step * self.rows + row, per_pass) for row in range(self.rows))
        starts = np.array([self._starts_of(number, per_pass)[index] for number, index in numbers])
        places = starts[:, None] + np.arange(self.length)
        inputs = self.inputs[places]
        if self.is_stream:
            inputs[0, 0] = START  # so that the model also learns to begin from nothing
        return inputs, self.targets[places]

    def _starts_of(self, number: int, count: int) -> Tokens:
        """One pass over the text: windows side by side from a random offset, shuffled."""
        if number != self._pass:
            random = np.random.default_rng([self.seed, number])
            offset = random.integers(self.length) - self.length // 2
            starts = (random.permutation(count) * self.length + offset).clip(min=0)
            # Where a part began a little earlier, start there, as a prompt would.
            began = self.part_starts[self.part_starts.searchsorted(starts, side="right") - 1]
            starts = np.where(starts - began < self.length, began, starts)
            self._pass, self._starts = number, starts.clip(max=len(self.targets) - self.length)
        return self._starts


class MaskedBatches(Batches):
    """For an encoder: some tokens are chosen, and the target at each is the token itself."""

    def __init__(self, packed: Tokens, config: Config, tokens: int, seed: int) -> None:
        super().__init__(packed, config.context, tokens, seed)
        self.vocabulary = config.vocabulary

    def at(self, step: int) -> tuple[Tokens, Tokens]:
        """As in BERT, a tenth of the chosen are swapped and a tenth stay, so that the model must
        also mind the tokens that are not gaps."""
        tokens, random = super().at(step)[0], np.random.default_rng([self.seed, step, 1])
        draw = np.where(tokens == START, np.inf, random.random(tokens.shape) / HIDDEN)
        draw.flat[draw.argmin()] = 0  # at least one
        others = random.integers(len(SPECIALS), self.vocabulary, tokens.shape)
        inputs = np.select([draw < 0.8, draw < 0.9], [GAP, others], tokens)
        return inputs, np.where(draw < 1, tokens, UNASKED)


class LabelledBatches:
    """For a classifier: (rows, the longest) texts, and their (rows, 1) labels."""

    def __init__(self, packed: Tokens, config: Config, tokens: int, seed: int) -> None:
        self.packed, self.vocabulary, self.seed = packed, config.vocabulary, seed
        self.labels_at = np.flatnonzero(packed == END) - 1
        self.firsts = np.concatenate([[0], self.labels_at[:-1] + 2])
        usual = max(1, round((self.labels_at - self.firsts).mean()))
        self.rows = min(len(self.firsts), max(1, tokens // usual))
        self.tokens = self.rows * usual

    def at(self, step: int) -> tuple[Tokens, Tokens]:
        rows = np.random.default_rng([self.seed, step]).choice(len(self.firsts), self.rows, False)
        texts = [self.packed[self.firsts[n] : self.labels_at[n]].tolist() for n in rows]
        return padded(texts), self.packed[self.labels_at[rows], None] - self.vocabulary


def even_sample(packed: Tokens, tokens: int) -> Tokens:
    """About this many tokens from all over a text, each stretch from a fresh start."""
    if len(packed) <= tokens:
        return packed
    stretch, starts = 256, np.flatnonzero(packed == START)
    pieces = []
    for place in np.linspace(0, len(packed) - stretch, tokens // stretch).astype(int):
        began = starts[starts.searchsorted(place, side="right") - 1]
        first = began if place - began < stretch else place
        pieces += [np.array([START]), packed[first + 1 : first + 1 + stretch]]
    return np.concatenate(pieces)


def held_out_sample(valid: Tokens) -> Tokens:
    """What the curve is measured on, since the whole held-out text would take too long."""
    return even_sample(valid, 8192 if len(valid) < 200_000 else 32_768)
