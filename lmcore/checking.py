"""Turning plain values into a typed one, with a readable line for what is wrong."""

from typing import Any, TypeVar

import msgspec

from lmcore.errors import LmError

Kind = TypeVar("Kind")


def checked(values: dict[str, Any], kind: type[Kind]) -> Kind:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        problem = problem.replace("`float`", "a number").replace("`int`", "a whole number")
        raise LmError(f"{place.rstrip('`') or kind.__name__.lower()}: {problem}") from None
