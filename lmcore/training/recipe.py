"""The recipe: all that a person decides about a run. What is left as None is chosen for them."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from lmcore.card import Bits
from lmcore.checking import checked
from lmcore.errors import LmError
from lmcore.files import user_path
from lmcore.language import _, later
from lmcore.limits import MAX_VOCABULARY
from lmcore.models.registry import family_named
from lmcore.models.shape import Shape
from lmcore.store import shipped_names
from lmcore.text.builtin import builtin_at
from lmcore.text.parts import Cut, TokenizerKind
from lmcore.text.reading import read_file

DEFAULT_SECONDS = 30.0
Share = Annotated[float, Meta(ge=0, le=1)]
Optimiser = Literal["muon", "adamw", "sgd"]
Device = Literal["auto", "cpu", "cuda", "mps"]

PRESETS: dict[str, dict[str, Any]] = {
    "2017": {
        "positions": "sinusoidal",
        "norm": "post",
        "width": 128,
        "heads": 2,
        "feed_forward": 256,
    }
}


_TUNES = {"add_k": "add-k", "interpolation": "interpolated"}  # each belongs to one smoothing
LEARNING = {"optimiser", "learning_rate", "batch", "weight_decay", "seed", "device"}
# The switches outside the shape that only some families have, with their values when not given.
_UNSET = dict.fromkeys(["preset", "learning_rate", "batch", "weight_decay"]) | {
    "prune": 0,
    "optimiser": "muon",
}


class Source(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    path: str = ""  # a file, a folder, `-` or `builtin:NAME`
    text: str = ""  # or the text itself
    weight: Annotated[float, Meta(gt=0, le=100)] = 1.0  # how often it is read in one pass
    paragraphs: Annotated[int, Meta(ge=0)] = 0  # cut documents into pieces of about this many lines
    curl: Share = 0.0  # the share of parts whose straight quotes are curled
    thin: dict[str, Share] = {}  # of the parts that hold one of these words, the share to keep
    practice: Literal["names", "runs"] | None = None  # turn the parts into copying practice

    @property
    def title(self) -> str:
        """Without its folders, since a card may be shared."""
        return Path(self.path).name or self.path or later("pasted text")

    @property
    def label(self) -> str:
        """The title in the reader's language."""
        return self.title if self.path else _(self.title)


class Recipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    family: str = "transformer"
    base: str | None = None  # a model to fine-tune, which then fixes family, shape and tokenizer

    sources: list[Source] = []
    valid: list[Source] = []
    encoding: str | None = None
    cut: Cut | None = None
    tokenizer: TokenizerKind | None = None
    vocabulary: Annotated[int, Meta(ge=300, le=MAX_VOCABULARY)] | None = None

    preset: str | None = None
    shape: dict[str, Any] = {}  # any fields of `Shape` that the family reads
    prune: Annotated[int, Meta(ge=0, le=10**9)] = 0  # drop N-grams seen this often or less

    seconds: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    steps: Annotated[int, Meta(ge=1, le=10_000_000)] | None = None
    batch: Annotated[int, Meta(ge=16, le=65_536)] | None = None  # tokens a step
    optimiser: Optimiser = "muon"
    learning_rate: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    weight_decay: Share | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0

    device: Device = "auto"
    precision: Literal["auto", "float32"] = "auto"
    threads: Annotated[int, Meta(ge=1, le=256)] | None = None

    bits: Bits = 32
    snapshots: bool = True
    overwrite: bool = False
    about: dict[str, str] = {}

    @property
    def budget(self) -> float:
        """The seconds of training, where no number of steps is given."""
        return self.seconds or DEFAULT_SECONDS

    @property
    def settings(self) -> dict[str, Any]:
        tuned = [smoothing for name, smoothing in _TUNES.items() if name in self.shape]
        implied = {"smoothing": tuned[0]} if tuned else {}
        return PRESETS.get(self.preset or "", {}) | implied | self.shape

    def for_family(self, family: str) -> Recipe:
        """As one entrant of a race, with those of the switches that its family has."""
        has = switches_of(family)
        return msgspec.structs.replace(
            self,
            name=f"{self.name}-{family}",
            family=family,
            shape={name: value for name, value in self.settings.items() if name in has},
            **{
                name: unset for name, unset in _UNSET.items() if name not in has or name == "preset"
            },
        )

    def for_card(self) -> dict[str, Any]:
        """The recipe without the person's text or folders."""
        public = msgspec.structs.replace(
            self,
            sources=[msgspec.structs.replace(s, path=s.title, text="") for s in self.sources],
            valid=[Source(source.title) for source in self.valid],
            base=self.base
            and (self.base if self.base in shipped_names() else Path(self.base).name),
            about={},
            overwrite=False,
        )
        return msgspec.to_builtins(public)


def make_recipe(values: dict[str, Any]) -> Recipe:
    """A recipe from plain values, such as a file's or a form's, with every limit checked."""
    recipe = checked(values, Recipe)
    recipe = msgspec.structs.replace(recipe, family=recipe.family.lower())
    family_named(recipe.family)
    if not recipe.sources:
        raise LmError(_("there is no text to train on"))
    if recipe.seconds and recipe.steps:
        raise LmError("give seconds or steps, not both")
    if recipe.preset and recipe.preset not in PRESETS:
        raise LmError(f"no preset is named {recipe.preset}; there is {', '.join(PRESETS)}")
    if recipe.base and (recipe.settings or recipe.tokenizer or recipe.vocabulary):
        raise LmError(
            _("fine-tuning keeps the shape and the tokenizer of {name}", name=recipe.base)
        )
    shape = make_shape({"vocabulary": 4} | recipe.settings)  # it also turns "32" into 32
    return msgspec.structs.replace(recipe, shape={n: getattr(shape, n) for n in recipe.shape})


def make_shape(values: dict[str, Any]) -> Shape:
    return checked(values, Shape)


def switches_of(family: str) -> set[str]:
    """The settings of the shape and of the recipe that have an effect on a family."""
    known = family_named(family)
    if not known.neural:
        return {*known.settings, "prune"}
    return {*known.settings, *LEARNING, *["preset"] * ("heads" in known.settings)}


def check_settings(recipe: Recipe) -> None:
    """A switch that the family would ignore is a mistake, and an experiment would mislead."""
    family = family_named(recipe.family)
    given = [name for name, unset in _UNSET.items() if getattr(recipe, name) != unset]
    stray = [name for name in [*given, *recipe.settings] if name not in switches_of(recipe.family)]
    for name in recipe.shape.keys() & _TUNES.keys():
        if not stray and recipe.settings["smoothing"] != _TUNES[name]:
            raise LmError(
                _(
                    "{setting} is a setting of {smoothing} smoothing only",
                    setting=name.replace("_", "-"),
                    smoothing=_TUNES[name],
                )
            )
    if stray:
        raise LmError(
            _(
                "the {family} has no setting {setting}",
                family=family.title,
                setting=stray[0].replace("_", "-"),
            )
        )


def merge(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later values win. Tables are merged key by key, and a later budget replaces an earlier."""
    merged: dict[str, Any] = {}
    for layer in layers:
        if "seconds" in layer or "steps" in layer:
            merged = {key: v for key, v in merged.items() if key not in ("seconds", "steps")}
        for key, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if both_tables else value
    return merged


def read_recipe(file: Path, text_folder: Path | None = None) -> dict[str, Any]:
    """A TOML file's values. Its paths start from `text_folder`, or else from its own folder."""
    try:
        values = tomllib.loads(read_file(file).content)
        checked({"name": "any"} | values, Recipe)
    except (tomllib.TOMLDecodeError, LmError) as error:
        hint = "; write a path with \\ in 'single quotes'" * bool(
            re.search(r"hex|escape", str(error))
        )
        raise LmError(f"recipe {file.name}: {error}{hint}") from None
    for source in values.get("sources", []) + values.get("valid", []):
        if source.get("path", "-") != "-" and not builtin_at(source["path"]):
            source["path"] = str((text_folder or file.parent) / user_path(source["path"]))
    return values
