"""Token healing: conditioning a model on the characters of a prompt, and not on its tokens.

`Once upon a ti` is cut into `… a| t|i`. The model has hardly seen ` t|i` go on to `me`, since
` time` is one token, so it would write `tiptoe`. The cure is to go back to before the prompt's
unfinished *tail*, and to allow only the token paths that agree with what is typed. Each counts
with its probability, divided by that of them all (Phan et al. 2024; Vieira et al. 2024).
The tokenizer's own path, here ` t|i`, is the *canonical* one.

Everything that predicts from a prompt starts here. V vocabulary, O overlaps.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple, SupportsIndex

import numpy as np

from lmcore.errors import LmError
from lmcore.inference.reader import AT_ONCE, Reader
from lmcore.inference.words import spelling_of, tail_of, unfinished_word
from lmcore.limits import MAX_PROMPT
from lmcore.models.protocol import Floats, TokenIds
from lmcore.text.normal import nfc
from lmcore.text.parts import open_part
from lmcore.text.tokenizer import shared_length

MAX_TAIL_TOKENS = 6
TOLERANCE = 1e-3  # another spelling of the tail is followed if it could add this share


class Prefix(NamedTuple):
    """A path of tokens after the context, and the bytes that it spells."""

    mass: float  # its probability
    path: TokenIds
    spelled: bytes


EMPTY = Prefix(1.0, (), b"")


class Step(NamedTuple):
    """One more token of new text."""

    tokens: TokenIds  # that token; the first comes with those that spell the tail up to it
    adds: bytes
    probability: float  # the model's own, given all that is typed and written before it

    @property
    def token(self) -> int:
        return self.tokens[-1]


def checked_prompt(text: str) -> str:
    """The text as models read it. One that is too long is refused."""
    if len(text) > MAX_PROMPT:
        sizes = {"count": len(text), "limit": MAX_PROMPT}
        raise LmError("the text has {count:,} characters; the limit is {limit:,}", **sizes)
    return nfc(text)


class HealedPrompt:
    """A `context` of tokens that are taken as given, and a `tail` of bytes to spell anew.

    `covering` has each prefix from which one more token can cover the rest of the tail, with the
    (V,) probabilities of the tokens that do. `mass` is their total: the probability of the tail.
    """

    def __init__(self, reader: Reader, text: str, tolerance: float = TOLERANCE) -> None:
        reader.require("next-token")
        self.reader, self.tolerance = reader, tolerance
        self.tokenizer = reader.bundle.tokenizer
        self.spelling = spelling_of(self.tokenizer)
        self.text = open_part(checked_prompt(text), reader.bundle.card.cut)
        self.context, self.canonical, self.tail = self._split()
        self.covering: list[tuple[Prefix, Floats]] = []
        self.mass = 0.0
        if self.canonical:
            self._cover()
        if not self.mass:
            if self.canonical:  # the model gives the tail no chance; take it as given
                self.context, self.canonical, self.tail = self.context + self.canonical, (), b""
            self.covering, self.mass = [(EMPTY, reader.after(self.context)[0])], 1.0

    def _split(self) -> tuple[TokenIds, TokenIds, bytes]:
        """The context, the tail's canonical tokens, and the tail."""
        text, tokenizer, tokens_of = self.text, self.tokenizer, self.reader.bundle.prompt_tokens
        if tokenizer.kind == "char":  # there is one way to spell a text, and nothing to heal
            return tokens_of(text), (), b""
        if tokenizer.kind == "word":  # every token is a space and a word
            word = text.rsplit(maxsplit=1)[-1] if text[-1:].strip() else ""
            canonical = tuple(tokenizer.encode(word))
            tail = b"" if word and not canonical else f" {word}".encode()  # a typed <s> is no word
            return tokens_of(text.removesuffix(word)), canonical, tail
        end = tail_of(text)
        kept, canonical = tokens_of(text.removesuffix(end)), tuple(tokenizer.encode(end))
        if not tokenizer.cuts_anywhere:  # a guest's may add a space before what it is given
            whole = tokens_of(text)
            kept = whole[: shared_length(kept, whole)]
            canonical = whole[len(kept) :]
        unsure = canonical[-MAX_TAIL_TOKENS:]
        while any(token in tokenizer.names for token in unsure):  # a special is not spelled anew
            unsure = unsure[1:]
        if end[-1:].isalpha() and not unfinished_word(text):  # Chinese, whose tail is a clause
            unsure = unsure[-1 - self.spelling.reach(unsure) :]
        return kept + canonical[: len(canonical) - len(unsure)], unsure, tokenizer.spell(unsure)

    def _cover(self) -> None:
        """A beam search over the paths that stay inside the tail."""
        # The canonical path goes first and in one pass, since it nearly always holds the mass.
        canonical = [self.canonical[:length] for length in range(len(self.canonical))]
        self.reader.after(self.context, canonical)
        inside = [EMPTY]
        while inside:
            now = [prefix for prefix in inside if prefix.path in canonical] or inside[:AT_ONCE]
            inside = [prefix for prefix in inside if prefix not in now]
            afters = self.reader.after(self.context, [prefix.path for prefix in now])
            for prefix, after in zip(now, afters, strict=True):
                inside += self._extend(prefix, after)
            least = self.mass * self.tolerance
            kept = (p for p in inside if p.mass > (0 if p.path in canonical else least))
            inside = sorted(kept, reverse=True)[: 4 * AT_ONCE]

    def _extend(self, prefix: Prefix, after: Floats) -> Iterator[Prefix]:
        """Count the next tokens that cover the tail, and give those that stop short of its end."""
        rest = self.tail[len(prefix.spelled) :]
        if len(tokens := self.spelling.beginning_with(rest)):
            covers = np.zeros_like(after)
            covers[tokens] = chances = after[tokens]
            self.covering.append((prefix, covers))
            self.mass += prefix.mass * float(chances.sum())
        if self.tokenizer.kind == "bpe":
            yield from (self._longer(prefix, t, after) for t in self.spelling.short_of(rest))

    def _longer(self, prefix: Prefix, token: int, after: Floats) -> Prefix:
        spelled = prefix.spelled + self.spelling.pieces[token]
        return Prefix(prefix.mass * float(after[token]), (*prefix.path, token), spelled)

    # The next token is the first that adds something. It may overlap the end of the tail.

    @cached_property
    def _by_overlap(self) -> list[tuple[int, list[TokenIds], Floats]]:
        """For each overlap in bytes: the P paths that leave it, and their (P, V) next tokens."""
        ways: list[tuple[Prefix, Floats]] = []
        whole: list[Prefix] = []  # they end just where the tail does, and so go one token further
        for prefix, after in self.covering:
            exact = self.spelling.equal_to(self.tail[len(prefix.spelled) :])
            whole += [self._longer(prefix, token, after) for token in exact]
            beyond = after.copy()
            beyond[exact] = 0
            ways.append((prefix, beyond))
        least = self.mass * self.tolerance
        whole = [p for p in whole if p.path == self.canonical or p.mass > least]
        ways += zip(whole, self.reader.after(self.context, [p.path for p in whole]), strict=True)
        found = []
        for length in sorted({len(prefix.spelled) for prefix, _after in ways}, reverse=True):
            alike = [(prefix, after) for prefix, after in ways if len(prefix.spelled) == length]
            chances = np.array([after * np.float64(p.mass / self.mass) for p, after in alike])
            found.append((len(self.tail) - length, [p.path for p, _after in alike], chances))
        return found

    @cached_property
    def chances(self) -> Floats:
        """(O, V) probabilities of the next token. After ` ti`, ` time` overlaps by three bytes."""
        return np.array([chances.sum(axis=0) for _overlap, _paths, chances in self._by_overlap])

    def step(self, index: int, pick: Callable[[Floats], SupportsIndex] = np.argmax) -> Step:
        """The token at this index of the flattened `chances`. `pick` chooses a path to it."""
        row, token = divmod(index, len(self.tokenizer))
        overlap, paths, chances = self._by_overlap[row]
        tokens = (*paths[pick(chances[:, token])], token)
        return Step(tokens, self.spelling.pieces[token][overlap:], float(self.chances[row, token]))

    def later_step(self, token: int, probabilities: Floats) -> Step:
        """Once the text is past its tail, a token is only itself."""
        return Step((token,), self.spelling.pieces[token], float(probabilities[token]))
