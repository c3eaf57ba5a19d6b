"""The help, made from the bindings themselves so that it cannot drift from them."""

from collections.abc import Iterable

from textual.binding import Binding, BindingType
from textual.keys import key_to_character

from lmcore.language import _, later
from lmplay.drawing.lines import Line, left, rule, wrap
from lmplay.shell.tabs import TITLES
lazy from lmplay.shell.main import Main

TEXT_KEYS = {
    "Ctrl+N": later("Start a new line (or Ctrl+J)"),
    "Ctrl+W": later("Delete a word"),
    "Ctrl+U": later("Delete all before the caret"),
    "Ctrl+X": later("Delete all after it (or Ctrl+K)"),
    "Home": later("Go to the start (or Ctrl+A)"),
    "End": later("Go to the end (or Ctrl+E)"),
}


def key_name(binding: Binding) -> str:
    first = binding.key.split(",")[0]
    return binding.key_display or (key_to_character(first) or "").strip() or first.title()


def _key_lines(bindings: Iterable[BindingType]) -> list[Line]:
    return [
        [*left(key_name(binding), 8, "accent"), (_(binding.tooltip), "")]
        for binding in bindings
        if isinstance(binding, Binding) and binding.tooltip
    ]


def help_lines(main: Main, width: int) -> list[Line]:
    screens = _(", ").join(_(TITLES[name]) for name in main.digits.values())
    return [
        *wrap(_(main.page.about), width, "dim"),
        rule(_("Here"), width),
        *_key_lines(main.page.BINDINGS),
        *([*left(keys, 8, "accent"), (does, "")] for keys, does in main.page.more_keys()),
        rule(_("Everywhere outside the text"), width),
        [*left(f"1-{len(main.digits)}", 8, "accent"), (screens, "")],
        *_key_lines(main.BINDINGS),
        rule(_("In the text"), width),
        *wrap(_("Every printable key is text. Esc or ↓ leaves the text."), width),
        *([*left(keys, 8, "accent"), (_(does), "")] for keys, does in TEXT_KEYS.items()),
    ]
