"""The texts that a measure is taken over."""

import re
from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from lmcore.errors import LmError
from lmcore.text.builtin import builtin_at

MOST_CASES = 200


def text_of(given: str | None) -> str:
    return builtin.load() if (builtin := builtin_at(given or "")) else given or ""


def cases(template: str | None) -> list[str]:
    """`The {cat|dog} is` stands for two texts, and several such choices for all their mixtures."""
    parts = re.split(r"\{([^{}]*\|[^{}]*)\}", template or "")
    choices = [part.split("|") if n % 2 else [part] for n, part in enumerate(parts)]
    found = ["".join(case) for case in islice(product(*choices), MOST_CASES + 1)]
    if len(found) > MOST_CASES:
        raise LmError(f"the text stands for more than the limit of {MOST_CASES} cases")
    return found


def mean(values: Iterator[float]) -> float:
    return float(np.mean(list(values)))
