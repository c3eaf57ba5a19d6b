"""The word search: from token probabilities to word probabilities.

A model predicts tokens, and a word can be spelled by many paths of them. Multiplying along a path
gives the chance of a *prefix*: ` a` includes ` an` and ` apple`. A word's own probability also
needs the chance that a boundary follows (Oh and Schuler 2024; Pimentel and Meister 2024).

So this is a beam search from a healed prompt. Each step extends the likeliest hypotheses by one
token. One that has passed the end of a word is finished, and its probability is added to that
word's. One below the floor is pruned and counts for no word, so a figure can be slightly low.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from itertools import batched
from typing import NamedTuple

import numpy as np

from lmcore.inference.healing import TOLERANCE, HealedPrompt
from lmcore.inference.reader import AT_ONCE, Reader
from lmcore.inference.words import NextWord, Parse, first_word, unfinished_word
from lmcore.models.protocol import Floats, TokenIds
from lmcore.text.tokenizer import END, Tokens

MAX_PATH_TOKENS = 32


class Hypothesis(NamedTuple):
    """A node of the search tree: a path of tokens after the context."""

    mass: float  # the probability of the path
    path: TokenIds
    spelled: bytes
    parse: Parse | None = None  # None until the path has covered the tail


class Search:
    """`beam` holds the unfinished hypotheses, and `masses` each word's probability so far."""

    def __init__(self, reader: Reader, text: str, floor: float, letters_floor: float = 0) -> None:
        """Paths with less than `floor` of the tail's probability are dropped.

        Those that end in letters need another pass to finish, and can be given a higher floor.
        """
        self.prompt = HealedPrompt(reader, text, min(TOLERANCE, floor * 10))
        self.reader, self.spelling = reader, self.prompt.spelling
        self.typed = unfinished_word(self.prompt.text)
        self.floors = self.spelling.letters * np.float32(max(0, letters_floor - floor)) + floor
        self.masses: dict[NextWord, float] = defaultdict(float)
        self.spellings: dict[NextWord, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self.beam: list[Hypothesis] = []
        self.expanded = 0
        for prefix, after in self.prompt.covering:
            self._expand(Hypothesis(*prefix), after)

    def step(self, wanted: Callable[[Hypothesis], bool], passes: int = 1) -> bool:
        """Extend the likeliest of the wanted hypotheses by one token. False if there are none."""
        nodes = sorted(filter(wanted, self.beam), reverse=True)[: passes * AT_ONCE]
        if not nodes:
            return False
        self.expanded += len(nodes)
        taken = {node.path for node in nodes}
        self.beam = [node for node in self.beam if node.path not in taken]
        for batch in batched(nodes, AT_ONCE, strict=False):
            afters = self.reader.after(self.prompt.context, [node.path for node in batch])
            for node, after in zip(batch, afters, strict=True):
                if node.parse and node.parse.whole:  # the word ends here if a boundary comes next
                    self._finish(node.parse, node.mass * float(after @ self.spelling.boundary))
                    after = after * self.spelling.inner
                self._expand(node, after)
        return True

    def worth_following(self, node: Hypothesis, after: Floats) -> Tokens:
        return (after * min(node.mass / self.prompt.mass, 1e30) > self.floors).nonzero()[0]

    def _expand(self, node: Hypothesis, after: Floats) -> None:
        tokens = self.worth_following(node, after)
        for token, chance in zip(tokens.tolist(), after[tokens].tolist(), strict=True):
            mass, spelled = node.mass * chance, node.spelled + self.spelling.pieces[token]
            if spelled == node.spelled and token != END:
                continue  # `<unk>` and `<s>` spell nothing
            parse = first_word(self.typed, spelled[len(self.prompt.tail) :], token == END)
            if parse and parse.finished:
                self._finish(parse, mass)
            elif parse and mass and len(node.path) < MAX_PATH_TOKENS:
                self.beam.append(Hypothesis(mass, (*node.path, token), spelled, parse))

    def _finish(self, parse: Parse, mass: float) -> None:
        if mass:
            self.masses[parse.word] += mass
            self.spellings[parse.word][parse.adds] += mass

    def probability(self, word: NextWord) -> float:
        return self.masses.get(word, 0.0) / self.prompt.mass

    def adds(self, word: NextWord) -> str:
        """A word may come after a space or a line end. This is the likeliest way."""
        return max(self.spellings[word], key=self.spellings[word].__getitem__)


class ConstrainedSearch(Search):
    """Constrained decoding: only the paths that spell one word, however unlikely they are."""

    def __init__(self, reader: Reader, text: str, word: str) -> None:
        self.word = word
        super().__init__(reader, text, floor=TOLERANCE / 10)

    @cached_property
    def targets(self) -> list[bytes]:
        """The tail, and then the word in each way that it could follow."""
        ways = [gap + self.word for gap in ("", " ", "\n")]
        if self.typed and self.word.startswith(self.typed):
            ways.append(self.word.removeprefix(self.typed))
        return [self.prompt.tail + way.encode() for way in ways]

    def worth_following(self, node: Hypothesis, after: Floats) -> Tokens:
        tokens: set[int] = set()
        for target in self.targets:
            if node.spelled.startswith(target):  # all spelled; what is left is to see it end
                tokens.update([END, *np.flatnonzero(after > TOLERANCE).tolist()])
            elif target.startswith(node.spelled):
                rest = target[len(node.spelled) :]
                tokens.update(self.spelling.short_of(rest))
                tokens.update(self.spelling.beginning_with(rest).tolist())
        return np.array(sorted(tokens), int)
