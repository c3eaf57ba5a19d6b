"""The settings of the next run, as rows that the arrow keys change."""

import re
from typing import Any

from lmcore import store
from lmcore.errors import LmError
from lmcore.models.registry import FAMILIES, MAIN_FAMILIES
from lmcore.text.builtin import PREFIX, builtin_at
from lmcore.training.recipe import DEFAULT_SECONDS, Recipe, Source, make_recipe
from lmplay.switches import SWITCHES, Switch, recipe_values
from lmplay.widgets.lines import Line, beside, left, rule, window, wrap

_BASICS = [
    Switch("text", "What to learn from. ⏎ chooses a text, and + adds another.", ()),
    Switch("family", "Which kind of model. r races the four main ones instead.", (*FAMILIES,)),
    Switch("seconds", "Time to spend in training steps.", (5.0, 10.0, 30.0, 60.0, 120.0, 300.0)),
    Switch("base", "Start from random weights, or fine-tune a model that knows a language.", ()),
    Switch(
        "tokenizer", "Pieces of words, single characters, or whole words.", ("bpe", "char", "word")
    ),
    Switch(
        "cut",
        "Read the text as one stream, a line at a time, or as documents between blank lines.",
        ("stream", "lines", "documents"),
    ),
    Switch("name", "What to call the result.", ()),
]
_LABELS = {"base": "start from", "cut": "read as"}
_ALWAYS_SET = {"family": "transformer", "seconds": DEFAULT_SECONDS}


class Form:
    def __init__(self) -> None:
        self.sources = [Source(PREFIX + "python-docs")]
        self.values: dict[str, Any] = dict(_ALWAYS_SET)
        self.row = 0

    def rows(self) -> list[Switch]:
        """Only the switches that would have an effect."""
        tuning, family = self.values.get("base"), FAMILIES[self.values["family"]]
        hidden = {"family", "tokenizer"} if tuning else set() if family.neural else {"seconds"}
        usable = set() if tuning else set(family.settings)
        if tuning or family.neural:
            usable |= {"optimiser", "learning_rate", "batch", "seed", "device"}
        usable |= {"prune"} if "order" in usable else {"preset"} if "heads" in usable else set()
        basics = [switch for switch in _BASICS if switch.name not in hidden]
        return basics + [switch for switch in SWITCHES if switch.name in usable]

    @property
    def switch(self) -> Switch:
        return self.rows()[min(self.row, len(self.rows()) - 1)]

    def set(self, name: str, value: Any) -> None:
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
            raise LmError(f"you already have a model named {self.name(race)}; choose another name")
        given = {switch.name: self.values.get(switch.name) for switch in self.rows()}
        given |= {"seconds": self.values["seconds"], "name": self.name(race)}
        sources = [{"path": source.path, "text": source.text} for source in self.sources]
        return make_recipe(recipe_values(given | {"sources": sources}))

    def shown(self, switch: Switch) -> tuple[str, str]:
        value = self.values.get(switch.name)
        match switch.name, value:
            case "text", _:
                return " + ".join(map(_title, self.sources)), ""
            case "family", _:
                return FAMILIES[self.values["family"]].title, f"bold {value}"
            case "name", None:
                return self.name(), "dim"
            case _, None:
                return {"base": "scratch", "preset": "none"}.get(switch.name, "auto"), "dim"
            case _, bool():
                return "on" if value else "off", ""
        return f"{value:g}" if isinstance(value, float) else str(value), ""

    def draw(self, width: int, height: int, focused: bool) -> list[Line]:
        rows, list_width = self.rows(), min(46, width)
        lines: list[Line] = []
        for switch in rows:
            here = switch is self.switch and focused
            value, style = self.shown(switch)
            if here:
                value, style = f"◂ {value} ▸" if switch.offered else f"  {value} ⏎", "bold reverse"
            label = _LABELS.get(switch.name, switch.name.replace("_", " "))
            lines.append(
                [
                    *left(label, 14, "bold" if here else "dim"),
                    (value if here else f"  {value}", style),
                ]
            )
            if switch.name == "name":
                lines.append(rule("Experiments", list_width))
        at = rows.index(self.switch) + (self.switch not in _BASICS)
        shown = window(len(lines), at, height)
        if shown.stop < len(lines):
            lines[shown.stop - 1] = [("↓ more", "dim")]
        lines = lines[shown.start : shown.stop]
        side = min(60, width - list_width - 3)
        if side < 12:
            return lines
        advice = "Whatever is on auto is chosen from the time, the text and this machine's speed."
        about = [*wrap(self.switch.help, side), [], *wrap(advice, side, "dim"), []]
        about += wrap("Press s to start.", side, "accent")
        return beside([(lines, list_width), (about, side)], gap=3)


def _title(source: Source) -> str:
    if builtin := builtin_at(source.path):
        return builtin.title
    return source.title + f" ({len(source.text):,} characters)" * bool(source.text)
