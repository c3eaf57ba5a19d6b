"""A question, for one learner before a step or for a whole class."""

import math
from typing import Annotated, Literal
from unicodedata import normalize

from msgspec import Meta, Struct

from lmplay.lessons.measure import Words, in_language
from lmplay.state.session import Text

MOST_CHOICES = 8
LONGEST_ANSWER = 40  # characters

type AnswerKind = Literal["choice", "number", "word"]


class Question(Struct, frozen=True):
    """An answer is kept as text: a word, a number, or a choice's number from 1."""

    words: Words
    kind: AnswerKind
    choices: Annotated[tuple[Words, ...], Meta(max_length=MOST_CHOICES)] = ()
    text: Text = ""  # if it asks what comes next, so that the models can answer too

    def spelled(self, answer: str) -> str:
        has_choice = answer.isdecimal() and 0 < int(answer) <= len(self.choices)
        return in_language(self.choices[int(answer) - 1]) if has_choice else answer

    def is_right(self, answer: str, right: str) -> bool:
        """A number is right within a tenth of its size."""
        if self.kind != "number":
            return same_word(answer, right)
        said, true = number_in(answer), number_in(right)
        return said is not None and true is not None and abs(said - true) <= abs(true) / 10


def folded(word: str) -> str:
    return word.casefold().replace("’", "'")


def same_word(one: str, other: str) -> bool:
    return folded(one) == folded(other)


def number_in(answer: str) -> float | None:
    """As people type one: `67%`, `1,024`, `0,5` or `２３`."""
    text = normalize("NFKC", answer).replace("−", "-").replace("。", ".").strip(" %×")
    whole, *groups = text.partition(".")[0].split(",")
    has_thousands = whole.strip("-0") and all(len(group) == 3 for group in groups)
    try:
        number = float(text.replace(",", "" if has_thousands else "."))
    except ValueError:
        return None
    return number if math.isfinite(number) and abs(number) < 1e15 else None
