"""From token probabilities to word probabilities.

A model predicts tokens, and a word can be spelled by many paths of them. Multiplying along a path
gives the chance of a *prefix*: ` a` includes ` an` and ` apple`. A word's own probability also
needs the chance that a boundary follows (Oh and Schuler 2024; Pimentel and Meister 2024).

So the search follows the likely paths on from a healed prompt, and hands each path's probability to
the word that it settles on. Paths too unlikely to follow are counted for no word.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lmcore.inference.healing import TOLERANCE, HealedPrompt
from lmcore.inference.reader import AT_ONCE, Reader
from lmcore.inference.words import Guess, Reading, read, unfinished_word
from lmcore.models.protocol import Floats, TokenIds
from lmcore.text.tokenizer import END, Tokens

MAX_PATH_TOKENS = 32


class Node(NamedTuple):
    mass: float  # the probability of the path
    path: TokenIds
    spelled: bytes
    reading: Reading | None = None  # None until the path has covered the tail


class Search:
    """`open` holds the paths that have not settled, and `masses` what each word has so far."""

    def __init__(self, reader: Reader, text: str, floor: float, letters_floor: float = 0) -> None:
        """Paths with less than `floor` of the tail's probability are dropped.

        Those that end in letters need another pass to settle, and can be given a higher floor.
        """
        self.prompt = HealedPrompt(reader, text, min(TOLERANCE, floor * 10))
        self.reader, self.spelling = reader, self.prompt.spelling
        self.typed = unfinished_word(self.prompt.text)
        self.floors = self.spelling.letters * np.float32(max(0, letters_floor - floor)) + floor
        self.masses: dict[Guess, float] = defaultdict(float)
        self.spellings: dict[Guess, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self.open: list[Node] = []
        self.followed = 0
        for prefix, after in self.prompt.covering:
            self._grow(Node(*prefix), after)

    def _after(self, nodes: list[Node]) -> Iterator[Floats]:
        for first in range(0, len(nodes), AT_ONCE):
            paths = [node.path for node in nodes[first : first + AT_ONCE]]
            yield from self.reader.after(self.prompt.trunk, paths)

    def step(self, wanted: Callable[[Node], bool], passes: int = 1) -> bool:
        """Follow the likeliest of the wanted paths by one token. False if there are none."""
        nodes = sorted(filter(wanted, self.open), reverse=True)[: passes * AT_ONCE]
        if not nodes:
            return False
        self.followed += len(nodes)
        taken = {node.path for node in nodes}
        self.open = [node for node in self.open if node.path not in taken]
        for node, after in zip(nodes, self._after(nodes), strict=True):
            if node.reading and node.reading.whole:
                self._settle(node.reading, node.mass * float(after @ self.spelling.boundary))
                after = after * self.spelling.inner
            self._grow(node, after)
        return True

    def worth_following(self, node: Node, after: Floats) -> Tokens:
        return (after * min(node.mass / self.prompt.mass, 1e30) > self.floors).nonzero()[0]

    def _grow(self, node: Node, after: Floats) -> None:
        tokens = self.worth_following(node, after)
        for token, chance in zip(tokens.tolist(), after[tokens].tolist(), strict=True):
            mass, spelled = node.mass * chance, node.spelled + self.spelling.pieces[token]
            if spelled == node.spelled and token != END:
                continue  # `<unk>` and `<s>` spell nothing
            reading = read(self.typed, spelled[len(self.prompt.tail) :], token == END)
            if reading and reading.settled:
                self._settle(reading, mass)
            elif reading and mass and len(node.path) < MAX_PATH_TOKENS:
                self.open.append(Node(mass, (*node.path, token), spelled, reading))

    def _settle(self, reading: Reading, mass: float) -> None:
        if mass:
            self.masses[reading.guess] += mass
            self.spellings[reading.guess][reading.adds] += mass

    def probability(self, guess: Guess) -> float:
        return self.masses.get(guess, 0.0) / self.prompt.mass

    def adds(self, guess: Guess) -> str:
        """A word may come after a space or a line end. This is the likeliest way."""
        return max(self.spellings[guess], key=self.spellings[guess].__getitem__)


class AimedSearch(Search):
    """Follows only the paths that spell one word, however unlikely they are."""

    def __init__(self, reader: Reader, text: str, word: str) -> None:
        self.word = word
        super().__init__(reader, text, floor=TOLERANCE / 10)

    @cached_property
    def aims(self) -> list[bytes]:
        """The tail, and then the word in each way that it could follow."""
        ways = [gap + self.word for gap in ("", " ", "\n")]
        if self.typed and self.word.startswith(self.typed):
            ways.append(self.word.removeprefix(self.typed))
        return [self.prompt.tail + way.encode() for way in ways]

    def worth_following(self, node: Node, after: Floats) -> Tokens:
        tokens: set[int] = set()
        for aim in self.aims:
            if node.spelled.startswith(aim):  # all spelled; what is left is to see it end
                tokens.update([END, *np.flatnonzero(after > TOLERANCE).tolist()])
            elif aim.startswith(node.spelled):
                rest = aim[len(node.spelled) :]
                tokens.update(self.spelling.short_of(rest))
                tokens.update(self.spelling.beginning_with(rest).tolist())
        return np.array(sorted(tokens), int)
