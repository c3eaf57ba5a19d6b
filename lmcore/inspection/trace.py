"""One real forward pass over the end of a text, with everything that it computed on the way."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmcore.inference.candidates import next_tokens
from lmcore.inference.healing import HealedPrompt, checked_prompt
from lmcore.inference.reader import Reader
from lmcore.inference.words import first_word, unfinished_word
from lmcore.models.config import Config
from lmcore.models.ngram.model import Ngram
from lmcore.models.protocol import Floats, TokenIds
from lmcore.text.normal import nfc
from lmcore.text.tokenizer import END, SPECIALS, Vocabulary, shared_length

LEAST_SHOWN = 128  # tokens of an N-gram's text, though it sees fewer at each place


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

    def __len__(self) -> int:
        return len(self.tokens) - 1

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


def likeliest_spelling(reader: Reader, text: str, guess: str) -> str:
    """A character or a mark may come as the start of a longer token, as 学 does in 学生."""
    tokens = () if unfinished_word(guess) else next_tokens(reader.edited(()), text, 50).candidates
    return next((token.adds for token in tokens if token.adds.startswith(guess)), guess)


def trace(reader: Reader, text: str, guess: str | None = None) -> Trace:
    """`guess` is what a candidate adds: "" for the end of the text, None for the top token.

    Either may take in the end of the text, which is then cut into tokens in a new way.
    """
    text, guess = checked_prompt(text), guess and nfc(guess)
    bundle, tokenizer = reader.bundle, reader.bundle.tokenizer
    if guess is None:
        prompt = HealedPrompt(reader.edited(()), text)
        step = prompt.step(int(prompt.chances.argmax()))
        read, last = prompt.context + step.tokens[:-1], step.token
        guess_at, new_bytes = len(read) - 1, len(step.adds)
    elif guess and len(whole := bundle.prompt_tokens(nfc(text + guess))) > 1:
        shared = shared_length(bundle.prompt_tokens(text), whole)
        read, last, guess_at, new_bytes = whole[:-1], whole[-1], min(shared, len(whole) - 1) - 1, 0
    else:
        read, last = bundle.prompt_tokens(text), END
        guess_at, new_bytes = len(read) - 1, 0

    # An N-gram's window is a few tokens and slides, so a longer stretch of its text is shown.
    slides = isinstance(reader.model, Ngram)
    start = max(0, len(read) - LEAST_SHOWN) if slides else reader.model.window_start(len(read))
    state = reader.model.advance(read[:start], None) if slides else None
    window, tap = np.array([read[start:]]), reader.recording()
    probabilities = np.exp(reader.model.predict(window, state, tap)[0][0])
    unedited = None
    if reader.edits:
        state = bundle.model.advance(read[:start], None) if slides else None
        unedited = np.exp(bundle.model.predict(window, state)[0][0])

    tokens = (*read[start:], last)
    sizes = [len(tokenizer.pieces[token]) or 1 for token in tokens[1:]]
    if not guess:  # the likeliest token differs between models, so only what is typed of it counts
        sizes[-1] = len(tokenizer.pieces[last]) - new_bytes
    return Trace(
        text=text,
        guess=guess,
        tokenizer=tokenizer.vocabulary,
        config=reader.model.config,
        tokens=tokens,
        labels=tokenizer.labels((*read, last)[max(0, start - 3) :])[min(3, start) :],
        earlier=read[:start],
        sites={name: site.array() for name, site in tap.sites.items()},
        probabilities=probabilities,
        unedited=unedited,
        to_end=list(accumulate(reversed(sizes)))[::-1],
        guess_at=max(0, guess_at - start),
    )
