"""The help, made from the bindings themselves so that it cannot drift from them."""

from collections.abc import Iterable, Sequence
from typing import Any

from textual.binding import Binding, BindingType
from textual.keys import key_to_character

from lmcore.language import _, later
from lmplay.drawing.lines import Line, left, rule, wrap
from lmplay.pages.page import Page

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


def _line(keys: str, does: str) -> Line:
    return [*left(keys, 8, "accent"), (does, "")]


def _key_lines(bindings: Iterable[BindingType]) -> list[Line]:
    described = (b for b in bindings if isinstance(b, Binding) and b.tooltip)
    return [_line(key_name(binding), _(binding.tooltip)) for binding in described]


def help_lines(
    page: Page[Any], titles: Sequence[str], everywhere: Iterable[BindingType], width: int
) -> list[Line]:
    return [
        *wrap(_(page.about), width, "dim"),
        rule(_("Here"), width),
        *_key_lines(page.BINDINGS),
        *(_line(keys, does) for keys, does in page.more_keys()),
        rule(_("Everywhere outside the text"), width),
        _line(f"1-{len(titles)}", _(", ").join(titles)),
        *_key_lines(everywhere),
        rule(_("In the text"), width),
        *wrap(_("Every printable key is text. Esc or ↓ leaves the text."), width),
        *(_line(keys, _(does)) for keys, does in TEXT_KEYS.items()),
    ]
