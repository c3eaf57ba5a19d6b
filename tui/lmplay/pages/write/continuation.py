"""What each model has written after the prompt, a word at a time."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lmcore.inference.candidates import as_token, likeliest
from lmcore.inference.healing import HealedPrompt, Step
from lmcore.inference.reader import Reader
from lmcore.inference.sampling import allowed, draw, reshape
from lmcore.inference.settings import Sampling
from lmcore.models.protocol import TokenIds
from lmcore.text.tokenizer import END, inside_a_character
from lmplay.pages.write.picture import Option

LONGEST_WORD = 24  # tokens


class Written(NamedTuple):
    """One word, with the space before it."""

    tokens: TokenIds  # the first word's begin with the tail of the prompt, as it was spelled anew
    text: str
    probability: float  # the product of its tokens'

    @property
    def ends_the_text(self) -> bool:
        return self.tokens[-1:] in ((END,), ())


def _word(steps: list[Step]) -> Written:
    tokens = tuple(token for step in steps for token in step.tokens)
    text = b"".join(step.adds for step in steps).decode(errors="replace")
    return Written(tokens, text, math.prod(step.probability for step in steps))


def _after_trunk(prompt: HealedPrompt, words: Sequence[Written]) -> TokenIds:
    tokens = tuple(token for word in words for token in word.tokens)
    for first in words[:1]:
        added = prompt.tokenizer.spell(first.tokens)[len(prompt.tail) :]
        if added.decode(errors="replace") != first.text:
            # An older finding's words follow the prompt's usual tokens, less a trailing space.
            usual = prompt.reader.bundle.prompt_tokens(prompt.text.removesuffix(" "))
            return usual[len(prompt.trunk) :] + tokens
    return tokens


def write_words(
    reader: Reader,
    text: str,
    sampling: Sampling,
    before: Sequence[Written],
    first: Step | None = None,
) -> Iterator[Written]:
    """Words after those written `before`. `first` is a token that was chosen, not drawn."""
    prompt, steps = HealedPrompt(reader, text), [first] if first else []
    for step in draw(prompt, sampling, _after_trunk(prompt, before) + _word(steps).tokens):
        so_far = _word(steps).text
        # A word also ends after a mark or a Chinese character, but never inside a character.
        closed = so_far[-1:] not in " '’" and not (so_far[-1:].isalnum() and so_far[-1:] < "⺀")
        inside = inside_a_character(step.adds)
        ends = so_far.strip(" ") and not inside and (prompt.spelling.boundary[step.token] or closed)
        if steps and (ends or step.token == END or len(steps) >= LONGEST_WORD + 3 * inside):
            yield _word(steps)
            steps = []
        steps.append(step)
    yield _word(steps)


def options(
    reader: Reader, text: str, sampling: Sampling, before: Sequence[Written], count: int
) -> list[Option]:
    """The likeliest next tokens, and their chances of being drawn."""
    prompt = HealedPrompt(reader, text)
    written = _after_trunk(prompt, before)
    own = reader.after(prompt.trunk + written)[0] if written else prompt.chances
    possible, found = allowed(own), []
    drawn = reshape(possible, sampling)
    for n in likeliest(possible, count):
        step = prompt.later_step(n, own) if written else prompt.step(n)
        shown = as_token(prompt.tokenizer, step)
        found.append(Option(step, shown.word, shown.typed, float(drawn[n])))
    return found
