"""One real forward pass over the end of a text, with everything that it computed on the way."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from lmcore.inference.words import first_word, unfinished_word
from lmcore.models.config import Config
from lmcore.models.protocol import Floats, TokenIds
from lmcore.models.registry import Task
from lmcore.text.tokenizer import END, SPECIALS, Vocabulary


@dataclass(frozen=True, eq=False)
class Trace:
    """T tokens were read. `tokens` has one more: the guess that follows the last."""

    text: str
    guess: str | None
    tokenizer: Vocabulary
    config: Config
    tokens: TokenIds
    labels: list[str]
    earlier: TokenIds  # the tokens before the window, which the model did not see
    sites: dict[str, NDArray[Any]]
    probabilities: Floats  # (T, V)
    unedited: Floats | None  # the same without the edits, if there are any
    to_end: list[int]  # bytes of text after each token, which marks a place for any tokenizer
    guess_at: int  # the last token that the guess leaves as it was typed
    task: Task = "next-token"
    # A model that reads the whole text makes one guess, from the vectors at these places.
    deciding: tuple[int, ...] = ()
    classes: tuple[str, ...] = ()  # a classifier's labels, which it guesses in place of tokens

    def __len__(self) -> int:
        return len(self.tokens) - 1

    @property
    def has_tokens(self) -> bool:
        """A bag of words, a skip-gram and a picture have no run of tokens to step through."""
        return not self.deciding or self.has("embedding")

    def after(self, at: int) -> int:
        """How many tokens are read for the guess at a place, and so where it is in `tokens`."""
        return len(self) if self.deciding else at + 1

    def vector(self, site: str, at: int) -> NDArray[Any]:
        """A site's values on the way to the guess at a place."""
        values = self.sites[site]
        if not self.deciding:
            return values[at]
        return values[[*self.deciding]].mean(axis=0) if len(values) == len(self) else values[0]

    def attention_of(self, layer: int, at: int) -> Floats:
        """(heads, the tokens that are read): where that vector looks."""
        weights = self.sites[f"{layer}.attention"][:, [*self.deciding] or [at]]
        return weights.mean(axis=1)[:, : self.after(at)]

    def output_label(self, output: int) -> str:
        return self.classes[output] if self.classes else self.tokenizer.label(output)

    def place(self, to_end: int | None) -> int:
        """The token that ends this many bytes before the end, or just before that."""
        if to_end is None:
            return self.guess_at
        return max(0, sum(bytes_left >= to_end for bytes_left in self.to_end) - 1)

    def guess_after(self, at: int) -> tuple[str, str]:
        """The text up to a token, and the word that it goes on to: "" if that is not all there."""
        decode, whole = self.tokenizer.as_typed, self.earlier + self.tokens
        cut = len(self.earlier) + at + 1
        before = decode(whole[:cut]).rstrip("\ufffd")  # a token may end inside a character
        rest = decode(whole[: len(whole) - (whole[-1] == END)])[len(before) :].rstrip("\ufffd")
        if self.tokenizer.kind == "word":
            return before.lstrip() + " ", self.labels[at + 1].strip()
        if self.guess is None and at == len(self) - 1 and self.tokens[-1] != END:
            # The top token may be a space, or the start of a word.
            typed = self.tokenizer.pieces[self.tokens[-1]][: self.to_end[-1]]
            return decode(whole[:-1], typed), ""
        found = first_word(unfinished_word(before), rest[:200].encode(), True)
        if self.guess and at == self.guess_at and found and self.guess in rest[len(found.adds) :]:
            # The token begins with words that are typed already, as in 了一|个.
            before = (before + rest).removesuffix(self.guess)
            found = first_word(unfinished_word(before), self.guess.encode(), True)
        if not found or not found.word.text:
            return before, SPECIALS[END] if self.tokens[-1] == END else ""
        # Up to where the word begins, so that taking out other words leaves its start alone.
        return (before + found.adds).removesuffix(found.word.text), found.word.text

    def has(self, name: str) -> bool:
        return name in self.sites or f"0.{name}" in self.sites
