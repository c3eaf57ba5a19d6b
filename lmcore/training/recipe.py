"""The recipe: all that a person decides about a run. What is left as None is chosen for them."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from lmcore.card import Bits
from lmcore.checking import checked
from lmcore.errors import LmError
from lmcore.language import _, later
from lmcore.limits import MAX_VOCABULARY
from lmcore.models.config import Config
from lmcore.models.registry import FAMILIES, Task, family_named
from lmcore.models.registry import SETTINGS as MODEL_SETTINGS
from lmcore.models.settings import Setting, settings_of
from lmcore.paths import user_path
from lmcore.text.parts import Cut, TokenizerKind
lazy from lmcore.store import shipped_names
lazy from lmcore.text.builtin import builtin_at
lazy from lmcore.text.reading import read_file

DEFAULT_SECONDS = 30.0
Share = Annotated[float, Meta(ge=0, le=1)]
OptimiserKind = Literal["muon", "adamw", "sgd"]
Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "float32"]

_2017 = {"positions": "sinusoidal", "norm": "post", "width": 128, "heads": 2, "feed_forward": 256}
PRESETS: dict[str, dict[str, Any]] = {"2017": _2017}
_RATES = 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 1.0, 1000.0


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
    task: Task | None = None  # by default, the family's usual one
    base: str | None = None  # a model to fine-tune, which then fixes family, shape and tokenizer

    sources: list[Source] = []
    valid: list[Source] = []
    encoding: str | None = None
    cut: Cut | None = None
    tokenizer: TokenizerKind | None = None
    vocabulary: Annotated[int, Meta(ge=300, le=MAX_VOCABULARY)] | None = None

    text_column: Annotated[
        str | None, Setting("classify", "The table's column of texts, by heading or by number.", ())
    ] = None
    label_column: Annotated[
        str | None,
        Setting("classify", "The table's column of labels, by heading or by number.", ()),
    ] = None

    preset: Annotated[
        str | None,
        Setting("attention", "2017 is the block of the first Transformer paper.", tuple(PRESETS)),
    ] = None
    shape: dict[str, Any] = {}  # any fields of `Config` that the family reads
    prune: Annotated[
        int,
        Meta(ge=0, le=10**9),
        Setting("counting", "Drop the N-grams seen this often or less.", (1, 2, 5)),
    ] = 0

    seconds: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    steps: Annotated[int, Meta(ge=1, le=10_000_000)] | None = None
    optimiser: Annotated[OptimiserKind, Setting("gradient", "How gradients become steps.")] = "muon"
    learning_rate: Annotated[
        Annotated[float, Meta(gt=0, le=1e6)] | None,
        Setting("gradient", "The size of the steps.", _RATES),
    ] = None
    batch: Annotated[
        Annotated[int, Meta(ge=16, le=65_536)] | None,
        Setting("gradient", "Tokens in each step.", (256, 512, 1024, 2048, 4096)),
    ] = None
    weight_decay: Annotated[
        Share | None,
        Setting("gradient", "How hard each step pulls the weights toward zero.", (0.0, 0.05, 0.2)),
    ] = None
    seed: Annotated[
        int,
        Meta(ge=0, lt=2**31),
        Setting("gradient", "Fixes the starting weights and the order of the text.", (0, 1, 2, 3)),
    ] = 0
    device: Annotated[Device, Setting("gradient", "Where to train; by default, the fastest.")] = (
        "auto"
    )

    precision: Precision = "auto"
    threads: Annotated[int, Meta(ge=1, le=256)] | None = None

    bits: Bits = 32
    snapshots: bool = True
    overwrite: bool = False
    about: dict[str, str] = {}

    @property
    def objective(self) -> Task:
        return self.task or family_named(self.family).tasks[0]

    @property
    def budget(self) -> float:
        """The seconds of training, where no number of steps is given."""
        return self.seconds or DEFAULT_SECONDS

    @property
    def settings(self) -> dict[str, Any]:
        """Those of the model. Giving one also gives the ones that it needs."""
        settings = dict(PRESETS.get(self.preset or "", {}))
        for name, setting in MODEL_SETTINGS.items():
            if name in self.shape:
                settings |= setting.needs
        return settings | self.shape

    def for_family(self, family: str) -> Recipe:
        """As one entrant of a race, with those of the settings that its family has."""
        has = settings_for(family).keys() - {"preset"}  # which `settings` has spelled out
        return replace(
            self,
            name=f"{self.name}-{family}",
            family=family,
            shape={name: value for name, value in self.settings.items() if name in has},
            **{name: unset for name, unset in _UNSET.items() if name not in has},
        )

    def for_card(self) -> dict[str, Any]:
        """The recipe without the person's text or folders."""
        sources = [replace(source, path=source.title, text="") for source in self.sources]
        valid = [Source(source.title) for source in self.valid]
        base = self.base if not self.base or self.base in shipped_names() else Path(self.base).name
        public = replace(self, sources=sources, valid=valid, base=base, about={}, overwrite=False)
        return msgspec.to_builtins(public)


SETTINGS = MODEL_SETTINGS | settings_of(Recipe)
# The recipe's own settings, with their values when not given. Any family may be given a seed or a
# device, since a script may give them to all.
_OWN = [name for name in settings_of(Recipe) if name not in ("seed", "device")]
_UNSET = {name: getattr(Recipe(name=""), name) for name in _OWN}


def make_recipe(values: dict[str, Any]) -> Recipe:
    """A recipe from plain values, such as a file's or a form's, with every limit checked."""
    recipe = checked(values, Recipe)
    recipe = replace(recipe, family=recipe.family.lower())
    if recipe.task and "family" not in values:
        usual = (name for name, family in FAMILIES.items() if family.tasks[0] == recipe.task)
        recipe = replace(
            recipe, family=recipe.family if recipe.task == "next-token" else next(usual)
        )
    family_named(recipe.family)
    if not recipe.sources:
        raise LmError("there is no text to train on")
    if recipe.seconds and recipe.steps:
        raise LmError("give seconds or steps, not both")
    if recipe.preset and recipe.preset not in PRESETS:
        raise LmError(
            "no preset is named {preset}; there is {known}",
            preset=recipe.preset,
            known=", ".join(PRESETS),
        )
    if recipe.base and (recipe.settings or recipe.tokenizer or recipe.vocabulary):
        raise LmError("fine-tuning keeps the shape and the tokenizer of {name}", name=recipe.base)
    config = checked({"vocabulary": 4} | recipe.settings, Config)  # it also turns "32" into 32
    return replace(recipe, shape={name: getattr(config, name) for name in recipe.shape})


def settings_for(name: str, task: Task | None = None) -> dict[str, Setting]:
    """Those that have an effect on a family: those of its parts, its trainer and its task."""
    family = family_named(name)
    parts = *family.parts, family.trainer, task or family.tasks[0]
    return {n: s for n, s in SETTINGS.items() if s.part in parts}


def nested(given: dict[str, Any]) -> dict[str, Any]:
    """Flat values as a recipe's: without those left open, and with the model's in their table."""
    given = {name: value for name, value in given.items() if value is not None}
    shape = {name: given.pop(name) for name in MODEL_SETTINGS if name in given}
    return given | {"shape": shape}


def check_settings(recipe: Recipe) -> None:
    """A setting that the family would ignore is a mistake, and an experiment would mislead."""
    family, has = family_named(recipe.family), settings_for(recipe.family, recipe.task)
    title = _(family.title)
    if recipe.objective not in family.tasks:
        raise LmError(
            "the family {family} is for --task {known}",
            family=recipe.family,
            known=" or ".join(family.tasks),
        )
    if family.tokenizer and recipe.tokenizer not in (None, family.tokenizer):
        raise LmError("the {family} has no setting {setting}", family=title, setting="tokenizer")
    if recipe.objective == "classify" and recipe.cut:
        raise LmError("a classifier reads a table a row at a time, so it takes no other cut")
    given = [name for name, unset in _UNSET.items() if getattr(recipe, name) != unset]
    for name in *given, *recipe.settings:
        if name not in has:
            flag = name.replace("_", "-")
            raise LmError("the {family} has no setting {setting}", family=title, setting=flag)
    for name in recipe.shape:
        if not has[name].applies(recipe.settings):
            needs = {"setting": name.replace("_", "-")} | has[name].needs
            raise LmError("{setting} is a setting of {smoothing} smoothing only", **needs)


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
        bad_escape = re.search(r"hex|escape", str(error))
        hint = _("; write a path with \\ in 'single quotes'") if bad_escape else ""
        raise LmError(
            "recipe {name}: {error}{hint}", name=file.name, error=error, hint=hint
        ) from None
    for source in values.get("sources", []) + values.get("valid", []):
        if source.get("path", "-") != "-" and not builtin_at(source["path"]):
            source["path"] = str((text_folder or file.parent) / user_path(source["path"]))
    return values
