"""The settings of the next run, as rows that the arrow keys change."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from lmcore import language, managing, store
from lmcore.errors import LmError
from lmcore.language import later
from lmcore.models.registry import FAMILIES, MAIN_FAMILIES, Task
from lmcore.text.builtin import PREFIX, builtin_at
from lmcore.training import recipe
from lmcore.training.events import Started
from lmcore.training.recipe import Recipe, Source


class Row(NamedTuple):
    name: str
    help: str
    offered: tuple[Any, ...]  # what the arrow keys go through; a number can also be typed


# The rows that every family has. Its declared settings follow them.
BASICS = {
    "text": later("What to learn from. ⏎ chooses a text; press a to add another."),
    "family": later("Which kind of model. r races the four main ones instead."),
    "task": later("Fill the gaps of running text, or classify the rows of a labelled table."),
    "seconds": later("Time to spend in training steps."),
    "base": later("Start from random weights, or fine-tune a model that knows a language."),
    "tokenizer": later("Pieces of words, single characters, or whole words."),
    "cut": later(
        "Read the text as one stream, a line at a time, or as documents between blank lines."
    ),
    "name": later("What to call the result."),
}
_OFFERED: dict[str, tuple[Any, ...]] = {
    "family": tuple(FAMILIES),
    "task": (later("fill"), later("classify")),
    "seconds": (5.0, 10.0, 30.0, 60.0, 120.0, 300.0),
    "tokenizer": ("bpe", later("char"), later("word")),
    "cut": (later("stream"), later("lines"), later("documents")),
}
_TEXTS = {"classify": "reviews-", "vectors": "groups-"}  # by task, before a language's code
_ALWAYS_SET = {"family": "transformer", "seconds": recipe.DEFAULT_SECONDS}
# Those of these that a family has are on show, and the rest are folded under MORE.
FIRST = "text", "family", "task", "seconds", "base", "order", "text_column", "label_column"
MORE = Row("more", later("The tokenizer, the shape and the learning. ⏎ shows or hides them."), ())
SIZES = "layers", "width", "embedding", "context"


class Form:
    def __init__(self) -> None:
        self.sources = [Source(PREFIX + "python-docs")]
        self.values: dict[str, Any] = dict(_ALWAYS_SET)
        self.at, self.unfolded = 0, False  # the cursor's row
        # What auto chose for a text, family and time. It stays, so that one change is only one.
        self.sizes: dict[str, dict[str, int]] = {}
        self.asked_for = "", ""  # the last recipe's name, and its key in `sizes`

    @property
    def basics(self) -> str:
        names = "family", "task", "seconds", "base", "tokenizer", "cut", "preset"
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
        """Those on show. A setting that has been changed is never hidden."""
        every = self.settings()
        rest = [row for row in every if row.name not in FIRST]
        shown = [row for row in rest if self.unfolded or self.values.get(row.name) is not None]
        return [*(row for row in every if row not in rest), MORE, *shown]

    @property
    def family(self) -> str:
        """That of the model to fine-tune, if there is one."""
        with suppress(LmError):
            if base := self.values.get("base"):
                return store.card_of(base).family
        return self.values["family"]

    @property
    def task(self) -> Task:
        tasks = FAMILIES[self.family].tasks
        return self.values["task"] if self.values.get("task") in tasks else tasks[0]

    def settings(self) -> list[Row]:
        """Only the settings that would have an effect."""
        tuning, family = self.values.get("base"), FAMILIES[self.family]
        idle = {
            "family": tuning,
            "task": len(family.tasks) < 2,
            "seconds": not family.has_steps,
            "base": not (family.neural or family.tasks == ("next-token",)) or self.family == "vit",
            "tokenizer": tuning or family.tokenizer,
            "cut": self.task == "classify",
        }
        rows = [Row(n, help, _OFFERED.get(n, ())) for n, help in BASICS.items() if not idle.get(n)]
        settings = recipe.settings_for(self.family, self.task)
        if tuning:  # the model is as it is, and only the learning can be set
            settings = {n: s for n, s in settings.items() if s.part not in family.parts}
        for name in sorted(settings, key=lambda name: name != "preset"):  # which sets several
            offered = tuple(v for v in settings[name].offered if v != "auto")  # the row left open
            rows.append(Row(name, settings[name].help, offered))
        return rows

    @property
    def row(self) -> Row:
        rows = self.rows()
        return rows[min(self.at, len(rows) - 1)]

    def set(self, name: str, value: Any) -> None:
        if value is None and self.values.get(name) is None:  # from “as before” back to auto
            self.sizes.get(self.basics, {}).pop(name, None)
        self.values[name] = _ALWAYS_SET.get(name) if value is None else value
        if name in ("family", "task", "base"):
            self.fit_the_text()
        self.unfolded |= name not in (row.name for row in self.rows())  # the cursor stays on it
        self.at = next((at for at, row in enumerate(self.rows()) if row.name == name), 0)

    def fit_the_text(self) -> None:
        """A built-in text gives way to one that suits the task. One's own file stays."""
        wanted = "clips" if self.family == "vit" else _TEXTS.get(self.task, "")
        builtins = [builtin_at(source.path) for source in self.sources]
        is_special = any(
            source.path.removeprefix(PREFIX).startswith(("clips", *_TEXTS.values()))
            for source in self.sources
        )
        if all(builtins) and (wanted or is_special):
            name = wanted + language.current * wanted.endswith("-")
            self.sources = [Source(PREFIX + (name or "python-docs"))]

    def take(self, sources: list[Source]) -> None:
        """A built-in table brings a family that can read it."""
        self.sources, builtin = sources, builtin_at(sources[0].path)
        if builtin and builtin.is_table:
            wanted = "vit" if sources[0].path == PREFIX + "clips" else "bow"
            if self.family != "encoder" or wanted == "vit":
                self.values |= {"family": wanted, "base": None}
            self.values["task"] = "classify"

    def turn(self, by: int) -> None:
        name, _help, offered = self.row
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
            return managing.free_name(stem, tuple(f"-{family}" for family in MAIN_FAMILIES))
        kind = "tuned" if self.values.get("base") else self.values["family"]
        return managing.free_name(f"{stem}-{kind}")

    def recipe(self, race: bool) -> Recipe:
        if store.is_taken(name := self.name(race)):
            raise LmError("you already have a model named {name}; choose another name", name=name)
        value = self.values.get if race else self.value  # each family needs sizes of its own
        given = {row.name: value(row.name) for row in self.settings()}
        sources = [{"path": source.path, "text": source.text} for source in self.sources]
        given |= {"seconds": self.values["seconds"], "name": name, "sources": sources}
        self.asked_for = name, self.basics
        return recipe.make_recipe(recipe.nested(given))
