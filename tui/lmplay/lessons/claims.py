"""A check, such as `0.5 < before < 2 * after`. It is read by pattern, and never evaluated."""

import math
import operator
import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from lmcore.errors import LmError

type Points = list[tuple[float, float]]
type Value = float | Points

_NAME = r"[A-Za-z_]\w*(?:\.(?:first|last|\d+))?"
_NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"
_TERM = re.compile(rf"(?P<alone>{_NUMBER})|(?:(?P<factor>{_NUMBER}) *\* *)?(?P<name>{_NAME})")
CITED = re.compile(rf"\{{({_NAME})\}}")  # in a step's sentences
SIGNS: dict[str, Callable[[float, float], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "=": lambda a, b: math.isclose(a, b, rel_tol=1e-3),
}


class Term(NamedTuple):
    factor: float
    name: str = ""


class Claim(NamedTuple):
    text: str
    terms: list[Term]
    signs: list[str]

    def figures(self, values: dict[str, Value]) -> list[float]:
        return [t.factor * (look_up(t.name, values) if t.name else 1) for t in self.terms]

    def holds(self, values: dict[str, Value]) -> bool:
        pairs = zip(self.signs, pairwise(self.figures(values)), strict=True)
        return all(SIGNS[sign](a, b) for sign, (a, b) in pairs)


def read_claim(text: str) -> Claim:
    parts = re.split(f"({'|'.join(SIGNS)})", text)
    found = [_TERM.fullmatch(part.strip()) for part in parts[::2]]
    if len(found) < 2 or not all(found):
        raise LmError("cannot read the check {text!r}; write it as in “0.5 < a < 2 * b”", text=text)
    terms = [Term(float(t["alone"] or t["factor"] or 1), t["name"] or "") for t in found if t]
    return Claim(text, terms, parts[1::2])


def look_up(cited: str, values: dict[str, Value]) -> float:
    """A number by its name, or a curve's at `name.first`, `name.last` or `name.3`."""
    name, _dot, point = cited.partition(".")
    if not isinstance(value := values[name], list):
        return value
    at = {f"{x:g}": y for x, y in value} | {"first": value[0][1], "last": value[-1][1]}
    if point not in at:
        raise LmError("{name} has no point at {point}", name=name, point=point)
    return at[point]
