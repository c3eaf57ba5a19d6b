"""A measure is a figure that a lesson takes from a model. Its kind says how.

The screen reads the kinds too, so their files import what they compute with lazily.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace
lazy import numpy as np

from lmcore import language
from lmcore.errors import LmError
from lmcore.inference.settings import Sampling
from lmcore.inspection.edits import Edit, Index
from lmcore.text.builtin import builtin_at
from lmplay.lessons.claims import Value
from lmplay.state.session import Session, Text, Word
lazy from lmcore.inference.reader import Reader

MOST_CASES = 200
whole = "{:,.0f}".format

Words = str | dict[Literal["en", "zh"], str]  # in one language for all, or in each


def in_language(words: Words) -> str:
    if isinstance(words, str):
        return words
    said: dict[Any, str] = words
    return said.get(language.current) or next(iter(said.values()), "")


class Measure(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a lesson file leaves out is as on the step's screen."""

    of: str  # the name of its kind
    label: Words = ""  # with one, it is drawn in the figure "measures"
    model: str = ""
    text: Text | None = None
    edits: tuple[Edit, ...] | None = None
    passages: tuple[Text, ...] | None = None
    weight: Annotated[float, Meta(ge=0, le=1)] | None = None
    sampling: Sampling | None = None
    word: str = ""
    words: Annotated[tuple[Word, ...], Meta(max_length=20)] = ()
    other: Text = ""
    layer: Index | None = None
    index: Index | None = None
    back: Index = 0
    numbers: tuple[float, ...] = ()  # in place of a worksheet's first ones
    live: bool = False  # it follows the screen as the learner changes it

    def on(self, session: Session) -> Measure:
        """With what it leaves out taken from this screen."""
        on_screen = {
            "text": session.text,
            "edits": session.edits_of(self.model),
            "passages": session.passages,
            "weight": session.weight,
            "sampling": session.sampling,
        }
        left_out = {name: v for name, v in on_screen.items() if getattr(self, name) is None}
        return replace(self, numbers=self.numbers or session.numbers * self.live, **left_out)


type Compute = Callable[[Reader, Measure], Value]


class Kind(NamedTuple):
    compute: Compute
    shown: Callable[[float], str]
    needs: tuple[str, ...] = ()  # the fields that a measure must give
    across: str = ""  # for a curve, what its x is
    log: str = ""  # which of a curve's axes are logarithmic: "x", "y" or "xy"


def kind(
    shown: Callable[[float], str], *needs: str, across: str = "", log: str = ""
) -> Callable[[Compute], Kind]:
    """Declares a kind of measure, which lessons call by the function's name."""
    return lambda compute: Kind(compute, shown, needs, across, log)


def text_of(given: str | None) -> str:
    return builtin.load() if (builtin := builtin_at(given or "")) else given or ""


def cases(template: str | None) -> list[str]:
    """`The {cat|dog} is` stands for two texts, and several such choices for all their mixtures."""
    parts = re.split(r"\{([^{}]*\|[^{}]*)\}", template or "")
    choices = [part.split("|") if n % 2 else [part] for n, part in enumerate(parts)]
    found = ["".join(case) for case in islice(product(*choices), MOST_CASES + 1)]
    if len(found) > MOST_CASES:
        raise LmError("the text stands for more than the limit of {limit} cases", limit=MOST_CASES)
    return found


def mean(values: Iterator[float]) -> float:
    return float(np.mean(list(values)))
