"""The Write page's queries: sampling a word at a time, and the choices for the next token."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from lmcore.inference.candidates import as_token, likeliest
from lmcore.inference.healing import HealedPrompt, Step
from lmcore.inference.reader import Reader
from lmcore.inference.sampling import allowed, draw, reshape
from lmcore.inference.settings import Sampling
from lmcore.models.protocol import TokenIds
from lmcore.text.tokenizer import END, inside_a_character
from lmplay.engine.query import Query

LONGEST_WORD = 24  # tokens
OPTIONS = 12


class Written(NamedTuple):
    """One word, with the space before it."""

    tokens: TokenIds  # the first word's begin with the tail of the prompt, as it was spelled anew
    text: str
    probability: float  # the product of its tokens'

    @property
    def ends_the_text(self) -> bool:
        return self.tokens[-1:] in ((END,), ())


class Sample(NamedTuple):
    words: tuple[Written, ...]
    done: bool = False


class Option(NamedTuple):
    step: Step
    label: str
    typed: int  # characters of the label that are in the text already
    drawn: float  # its chance of being drawn, under the settings


class Options(NamedTuple):
    likeliest: list[Option]
    kept: int = 0  # of the tokens that have a chance, how many the settings keep
    cut_chance: float = 0.0  # the model's own probability of the others


def _word(steps: list[Step]) -> Written:
    tokens = tuple(token for step in steps for token in step.tokens)
    text = b"".join(step.adds for step in steps).decode(errors="replace")
    return Written(tokens, text, math.prod(step.probability for step in steps))


def _after_context(prompt: HealedPrompt, words: Sequence[Written]) -> TokenIds:
    tokens = tuple(token for word in words for token in word.tokens)
    for first in words[:1]:
        added = prompt.tokenizer.spell(first.tokens)[len(prompt.tail) :]
        if added.decode(errors="replace") != first.text:
            # An older finding's words follow the prompt's usual tokens, less a trailing space.
            usual = prompt.reader.bundle.prompt_tokens(prompt.text.removesuffix(" "))
            return usual[len(prompt.context) :] + tokens
    return tokens


def _starts_a_word(prompt: HealedPrompt, steps: list[Step], step: Step) -> bool:
    """A word also ends after a mark or a Chinese character, but never inside a character."""
    so_far, inside = _word(steps).text, inside_a_character(step.adds)
    closed = so_far[-1:] not in " '’" and not (so_far[-1:].isalnum() and so_far[-1:] < "⺀")
    ends = so_far.strip(" ") and not inside and (prompt.spelling.boundary[step.token] or closed)
    return bool(ends) or step.token == END or len(steps) >= LONGEST_WORD + 3 * inside


class WriteWords(Query[Sample], frozen=True):
    """Up to `count` words after those written `before`."""

    text: str
    sampling: Sampling
    before: tuple[Written, ...]
    count: int
    first: Step | None = None  # a token that was chosen, not drawn

    def answers(self, reader: Reader) -> Iterator[Sample]:
        prompt, words = HealedPrompt(reader, self.text), []
        for word in islice(self.words(prompt), self.count):
            words.append(word)
            yield Sample(tuple(words))
        yield Sample(tuple(words), done=True)

    def words(self, prompt: HealedPrompt) -> Iterator[Written]:
        steps = [self.first] if self.first else []
        written = _after_context(prompt, self.before) + _word(steps).tokens
        for step in draw(prompt, self.sampling, written):
            if steps and _starts_a_word(prompt, steps, step):
                yield _word(steps)
                steps = []
            steps.append(step)
        yield _word(steps)


class NextOptions(Query[Options], frozen=True):
    """The likeliest next tokens, and their chances of being drawn."""

    text: str
    sampling: Sampling
    before: tuple[Written, ...]

    def answer(self, reader: Reader) -> Options:
        prompt = HealedPrompt(reader, self.text)
        written = _after_context(prompt, self.before)
        own = reader.after(prompt.context + written)[0] if written else prompt.chances
        possible, found = allowed(own), []
        drawn = reshape(possible, self.sampling)
        for n in likeliest(possible, OPTIONS):
            step = prompt.later_step(n, own) if written else prompt.step(n)
            shown = as_token(prompt.tokenizer, step)
            found.append(Option(step, shown.word, shown.typed, float(drawn[n])))
        cut = (possible > 0) & (drawn == 0)
        return Options(found, int((drawn > 0).sum()), float(possible[cut].sum()))
