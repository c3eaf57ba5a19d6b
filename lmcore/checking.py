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


class NewerFormat(LmError):
    pass


class _Version(msgspec.Struct):
    format: int


def decode_saved(data: bytes | str, kind: type[Kind], newest: int) -> Kind:
    """A saved JSON file. Its version is read first, since a newer one may differ in anything."""
    if msgspec.json.decode(data, type=_Version).format > newest:
        raise NewerFormat("it was saved by a newer lmplay; upgrade to open it")
    return msgspec.json.decode(data, type=kind)
