"""How a setting declares itself. Options, the Train form and recipes are all made from this."""

from typing import Any, Literal, get_args, get_origin, get_type_hints

from msgspec import Struct


class Setting:
    """It stands in a field's `Annotated` type, beside the limits."""

    def __init__(self, part: str, help: str, offered: tuple[Any, ...] = (), **needs: str) -> None:
        """`part` is the part of a model, or the trainer, that it sets. The arrow keys go through
        `offered`, which for a choice or a switch is all of its values. It has an effect only while
        the settings in `needs` have those values."""
        self.part, self.help, self.offered, self.needs = part, help, offered, needs

    def applies(self, values: dict[str, Any]) -> bool:
        return all(values[name] == value for name, value in self.needs.items())


def label(name: str) -> str:
    return name.replace("_", " ")


def settings_of(struct: type[Struct]) -> dict[str, Setting]:
    found = {}
    for name, hint in get_type_hints(struct, include_extras=True).items():
        for setting in getattr(hint, "__metadata__", ()):
            if isinstance(setting, Setting):
                kind = get_args(hint)[0]
                every = (
                    get_args(kind)
                    if get_origin(kind) is Literal
                    else (True, False) * (kind is bool)
                )
                setting.offered = setting.offered or every
                found[name] = setting
    return found
