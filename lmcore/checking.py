"""Turning plain values into a typed one, with a readable line for what is wrong."""

from typing import Any

import msgspec

from lmcore.errors import LmError
from lmcore.language import _


def checked[Kind](values: dict[str, Any], kind: type[Kind]) -> Kind:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _at, place = str(error).partition(" - at `$.")
        problem = problem.replace("`float`", _("a number")).replace("`int`", _("a whole number"))
        problem = problem.replace(
            "Object contains unknown field", _("Object contains unknown field")
        )
        problem = problem.replace("Expected", _("Expected")).replace(", got", _(", got"))
        setting = place.rstrip("`") or kind.__name__.lower()
        raise LmError("{setting}: {problem}", setting=setting, problem=problem) from None


def check_fields(value: msgspec.Struct) -> None:
    """A struct's limits hold when it is decoded, but not when a program builds it."""
    checked(msgspec.structs.asdict(value), type(value))


def check_range(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise LmError(
            "{name} must be from {least:,} to {most:,}", name=name, least=least, most=most
        )


class NewerFormat(LmError):
    pass


class _Version(msgspec.Struct):
    format: int


def decode_saved[Kind](data: bytes | str, kind: type[Kind], newest: int) -> Kind:
    """A saved JSON file. Its version is read first, since a newer one may differ in anything."""
    if msgspec.json.decode(data, type=_Version).format > newest:
        raise NewerFormat(_("it was saved by a newer lmplay; upgrade to open it"))
    return msgspec.json.decode(data, type=kind)
