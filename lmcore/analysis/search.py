"""From token probabilities to word probabilities.

A model predicts tokens, and a word can be spelled by many paths of them. Multiplying along a path
gives the chance of a *prefix*: ` a` includes ` an` and ` apple`. A word's own probability also
needs the chance that a boundary follows (Oh and Schuler 2024; Pimentel and Meister 2024).

So the search starts before the typed tail, follows the likely paths that agree with it, and hands
each path's probability to the word that it settles on. Dividing by the probability of the tail
gives the answer. Paths too unlikely to follow are counted for no word.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from lmcore.analysis.reader import Reader
from lmcore.analysis.words import Guess, Reading, read, spelling_of, tail_of, unfinished_word
from lmcore.models.protocol import Floats, Path
from lmcore.text.parts import open_part
from lmcore.text.tokenizer import END, Tokens, shared_length

MAX_TAIL_TOKENS = 6
MAX_PATH_TOKENS = 32
AT_ONCE = 48  # paths in one pass of the model
TAIL_TOLERANCE = 1e-3  # another spelling of the tail is followed if it could add this share


class Node(NamedTuple):
    mass: float  # the probability of the path
    path: Path
    spelled: bytes
    reading: Reading | None = None  # None until the path has covered the tail


class Search:
    """`open` holds the paths that have not settled, and `masses` what each word has so far."""

    def __init__(self, reader: Reader, text: str, floor: float, letters_floor: float = 0) -> None:
        """Paths with less than `floor` of the tail's probability are dropped.

        Those that end in letters need another pass to settle, and can be given a higher floor.
        """
        bundle = reader.bundle
        self.reader, self.floor, self.spelling = reader, floor, spelling_of(bundle.tokenizer)
        self.floors = self.spelling.letters * np.float32(max(0, letters_floor - floor)) + floor
        text = open_part(text, bundle.card.cut)
        self.typed = unfinished_word(text)
        # With one token a character there is one way to spell the tail, and nothing to search.
        tail = tail_of(text) if bundle.tokenizer.kind == "bpe" else ""
        settled = bundle.prompt_tokens(text[: len(text) - len(tail)])
        usual = tuple(bundle.tokenizer.encode(tail))
        if not bundle.tokenizer.cuts_anywhere:  # a guest's may add a space before what it is given
            whole = bundle.prompt_tokens(text)
            settled = whole[: shared_length(settled, whole)]
            usual = whole[len(settled) :]
        unsure = usual[-MAX_TAIL_TOKENS:]
        if tail[-1:].isalpha() and not self.typed:  # Chinese, whose tail is a whole clause
            unsure = unsure[-1 - self.spelling.reach(unsure) :]
        self.trunk = settled + usual[: len(usual) - len(unsure)]
        self._begin(unsure)
        if not self.tail_mass:  # the model gives the tail no chance; take it as given
            self.trunk += unsure
            self._begin(())

    def _begin(self, usual: Path) -> None:
        """Find the probability of the tail, and the first tokens that reach past it."""
        self.tail = b"".join(self.spelling.pieces[token] for token in usual)
        self.masses: dict[Guess, float] = defaultdict(float)
        self.spellings: dict[Guess, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self.open: list[Node] = []
        self.followed = 0
        self.tail_mass = 0.0 if usual else 1.0
        self.covering: list[tuple[Node, Floats]] = []
        if not usual:
            self.open.append(Node(1.0, (), b"", read(self.typed, b"")))
            return
        # The usual spelling goes first and in one pass, since it nearly always holds the mass.
        beginnings = [usual[:length] for length in range(len(usual))]
        self.reader.after(self.trunk, beginnings)
        inside = [Node(1.0, (), b"")]
        while inside:
            nodes = [node for node in inside if node.path in beginnings] or inside[:AT_ONCE]
            inside = [node for node in inside if node not in nodes]
            for node, after in zip(nodes, self._after(nodes), strict=True):
                inside += self._spell_tail(node, after)
            least = self.tail_mass * min(TAIL_TOLERANCE, self.floor * 10)
            kept = (n for n in inside if n.mass > (0 if n.path in beginnings else least))
            inside = sorted(kept, reverse=True)[: 4 * AT_ONCE]
        for node, after in self.covering:
            self._grow(node, after)

    def _spell_tail(self, node: Node, after: Floats) -> Iterator[Node]:
        rest = self.tail[len(node.spelled) :]
        if len(tokens := self.spelling.beginning_with(rest)):
            covers = np.zeros(len(after), after.dtype)
            covers[tokens] = chances = after[tokens]
            self.covering.append((node, covers))
            self.tail_mass += node.mass * float(chances.sum())
        for token in self.spelling.short_of(rest):
            spelled = node.spelled + self.spelling.pieces[token]
            yield Node(node.mass * float(after[token]), (*node.path, token), spelled)

    def _after(self, nodes: list[Node]) -> Iterator[Floats]:
        for first in range(0, len(nodes), AT_ONCE):
            yield from self.reader.after(self.trunk, [n.path for n in nodes[first:][:AT_ONCE]])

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
        return (after * min(node.mass / self.tail_mass, 1e30) > self.floors).nonzero()[0]

    def _grow(self, node: Node, after: Floats) -> None:
        tokens = self.worth_following(node, after)
        for token, chance in zip(tokens.tolist(), after[tokens].tolist(), strict=True):
            mass, spelled = node.mass * chance, node.spelled + self.spelling.pieces[token]
            if spelled == node.spelled and token != END:
                continue  # `<unk>` and `<s>` spell nothing
            reading = read(self.typed, spelled[len(self.tail) :], token == END)
            if reading and reading.settled:
                self._settle(reading, mass)
            elif reading and mass and len(node.path) < MAX_PATH_TOKENS:
                self.open.append(Node(mass, (*node.path, token), spelled, reading))

    def _settle(self, reading: Reading, mass: float) -> None:
        if mass:
            self.masses[reading.guess] += mass
            self.spellings[reading.guess][reading.adds] += mass

    def probability(self, guess: Guess) -> float:
        return self.masses.get(guess, 0.0) / self.tail_mass

    def adds(self, guess: Guess) -> str:
        """A word may come after a space or a line end. This is the likeliest way."""
        return max(self.spellings[guess], key=self.spellings[guess].__getitem__)


class AimedSearch(Search):
    """Follows only the paths that spell one word, however unlikely they are."""

    def __init__(self, reader: Reader, text: str, word: str) -> None:
        typed = unfinished_word(text)
        self.aims = [(gap + word).encode() for gap in ("", " ", "\n")]
        if typed and word.startswith(typed):
            self.aims.append(word[len(typed) :].encode())
        super().__init__(reader, text, floor=TAIL_TOLERANCE / 10)

    def worth_following(self, node: Node, after: Floats) -> Tokens:
        tokens: set[int] = set()
        for aim in (self.tail + aim for aim in self.aims):
            if node.spelled.startswith(aim):  # all spelled; what is left is to see it end
                tokens.update([END, *np.flatnonzero(after > TAIL_TOLERANCE).tolist()])
            elif aim.startswith(node.spelled):
                rest = aim[len(node.spelled) :]
                tokens.update(self.spelling.short_of(rest))
                tokens.update(self.spelling.beginning_with(rest).tolist())
        return np.array(sorted(tokens), int)
