"""The settings of the next run, as rows that the arrow keys change."""

import re
from typing import Any, NamedTuple

from lmcore import store
from lmcore.errors import LmError
from lmcore.language import _, later
from lmcore.models.registry import FAMILIES, MAIN_FAMILIES
from lmcore.models.settings import label
from lmcore.text.builtin import PREFIX, builtin_at
from lmcore.training.events import Started
from lmcore.training.recipe import (
    DEFAULT_SECONDS,
    SETTINGS,
    Recipe,
    Source,
    make_recipe,
    nested,
    settings_for,
)
from lmplay.drawing.lines import Line, beside, left, rule, window, wrap


class Row(NamedTuple):
    name: str
    help: str
    offered: tuple[Any, ...]  # what the arrow keys go through; a number can also be typed


LABELS = {
    "text": later("text"),
    "family": later("family"),
    "seconds": later("seconds"),
    "base": later("start from"),
    "tokenizer": later("tokenizer"),
    "cut": later("read as"),
    "name": later("name"),
}
_BASICS = [
    Row("text", later("What to learn from. ⏎ chooses a text; press a to add another."), ()),
    Row("family", later("Which kind of model. r races the four main ones instead."), (*FAMILIES,)),
    Row(
        "seconds", later("Time to spend in training steps."), (5.0, 10.0, 30.0, 60.0, 120.0, 300.0)
    ),
    Row(
        "base", later("Start from random weights, or fine-tune a model that knows a language."), ()
    ),
    Row(
        "tokenizer",
        later("Pieces of words, single characters, or whole words."),
        ("bpe", later("char"), later("word")),
    ),
    Row(
        "cut",
        later(
            "Read the text as one stream, a line at a time, or as documents between blank lines."
        ),
        (later("stream"), later("lines"), later("documents")),
    ),
    Row("name", later("What to call the result."), ()),
]
_ALWAYS_SET = {"family": "transformer", "seconds": DEFAULT_SECONDS}
SIZES = "layers", "width", "embedding", "context"


class Form:
    def __init__(self) -> None:
        self.sources = [Source(PREFIX + "python-docs")]
        self.values: dict[str, Any] = dict(_ALWAYS_SET)
        self.row = 0
        # What auto chose for a text, family and time. It stays, so that one change is only one.
        self.sizes: dict[str, dict[str, int]] = {}
        self.asked_for = "", ""  # the last recipe's name, and its key in `sizes`

    @property
    def basics(self) -> str:
        names = "family", "seconds", "base", "tokenizer", "cut", "preset"
        return repr([*((s.path, hash(s.text)) for s in self.sources), *map(self.values.get, names)])

    def remember(self, started: Started) -> None:
        if started.name == self.asked_for[0]:
            sizes = self.sizes.setdefault(self.asked_for[1], {})
            for name in SIZES:
                if self.values.get(name) is None:
                    sizes.setdefault(name, getattr(started.config, name))

    def value(self, name: str) -> Any:
        chosen = self.values.get(name)
        return self.sizes.get(self.basics, {}).get(name) if chosen is None else chosen

    def rows(self) -> list[Row]:
        """Only the settings that would have an effect."""
        tuning, family = self.values.get("base"), FAMILIES[self.values["family"]]
        hidden = {"family", "tokenizer"} if tuning else set() if family.neural else {"seconds"}
        basics = [switch for switch in _BASICS if switch.name not in hidden]
        settings = settings_for(self.values["family"]).items()
        if tuning:  # the model is as it is, and only the learning can be set
            settings = {n: s for n, s in SETTINGS.items() if s.part == "gradient"}.items()
        # Leaving a row open is its "auto".
        return basics + [
            Row(n, s.help, tuple(v for v in s.offered if v != "auto")) for n, s in settings
        ]

    @property
    def switch(self) -> Row:
        return self.rows()[min(self.row, len(self.rows()) - 1)]

    def set(self, name: str, value: Any) -> None:
        if value is None and self.values.get(name) is None:  # from “as before” back to auto
            self.sizes.get(self.basics, {}).pop(name, None)
        self.values[name] = _ALWAYS_SET.get(name) if value is None else value
        self.row = next((row for row, s in enumerate(self.rows()) if s.name == name), 0)

    def turn(self, by: int) -> None:
        name, offered = self.switch.name, self.switch.offered
        if offered:
            ring = offered if name in _ALWAYS_SET else (None, *offered)
            at = ring.index(self.values.get(name)) if self.values.get(name) in ring else 0
            self.set(name, ring[(at + by) % len(ring)])

    def name(self, race: bool = False) -> str:
        if self.values.get("name"):
            return self.values["name"]
        title = self.sources[0].title.removeprefix(PREFIX).partition(".")[0]
        stem = re.sub(r"\W+", "-", title)[:20].strip("-") or "mine"
        if race:
            return store.free_name(stem, tuple(f"-{family}" for family in MAIN_FAMILIES))
        return store.free_name(
            f"{stem}-{'tuned' if self.values.get('base') else self.values['family']}"
        )

    def recipe(self, race: bool) -> Recipe:
        if store.is_taken(self.name(race)):
            raise LmError(
                "you already have a model named {name}; choose another name", name=self.name(race)
            )
        value = self.values.get if race else self.value  # each family needs sizes of its own
        given = {switch.name: value(switch.name) for switch in self.rows()}
        given |= {"seconds": self.values["seconds"], "name": self.name(race)}
        self.asked_for = self.name(race), self.basics
        sources = [{"path": source.path, "text": source.text} for source in self.sources]
        return make_recipe(nested(given | {"sources": sources}))

    def shown(self, switch: Row) -> tuple[str, str]:
        value = self.values.get(switch.name)
        if switch.name == "text":
            return " + ".join(map(_title, self.sources)), ""
        if switch.name == "family":
            return FAMILIES[self.values["family"]].title, f"bold {value}"
        if value is None:
            unset = {"base": _("scratch"), "preset": _("none")}.get(switch.name, _("auto"))
            if (kept := self.value(switch.name)) is not None:
                unset = _("{size}, as before", size=kept)
            return self.name() if switch.name == "name" else unset, "dim"
        if isinstance(value, bool):
            return _("on") if value else _("off"), ""
        if isinstance(value, str) and value in switch.offered:
            return _(value), ""
        return f"{value:g}" if isinstance(value, float) else str(value), ""

    def draw(self, width: int, height: int, focused: bool) -> list[Line]:
        rows, list_width = self.rows(), min(46, width)
        lines: list[Line] = []
        for switch in rows:
            here = switch == self.switch and focused
            value, style = self.shown(switch)
            if here:
                value, style = f"◂ {value} ▸" if switch.offered else f"  {value} ⏎", "bold reverse"
            lines.append(
                [
                    *left(
                        _(LABELS.get(switch.name) or label(switch.name)),
                        14,
                        "bold" if here else "dim",
                    ),
                    (value if here else f"  {value}", style),
                ]
            )
            if switch.name == "name":
                lines.append(rule(_("Experiments"), list_width))
        at = rows.index(self.switch) + (self.switch not in _BASICS)
        shown = window(len(lines), at, height)
        if shown.stop < len(lines):
            lines[shown.stop - 1] = [(_("↓ more"), "dim")]
        lines = lines[shown.start : shown.stop]
        side = min(60, width - list_width - 3)
        if side < 12:
            return lines
        advice = _(
            "Whatever is on auto is chosen from the time, the text and this machine's speed."
        )
        about = [*wrap(_(self.switch.help), side), [], *wrap(advice, side, "dim"), []]
        about += wrap(_("Press s to start."), side, "accent")
        return beside([(lines, list_width), (about, side)], gap=3)


def _title(source: Source) -> str:
    if builtin := builtin_at(source.path):
        return _(builtin.title)
    if source.text:
        return _("{title} ({count:,} characters)", title=source.label, count=len(source.text))
    return source.label
