"""A lesson file. It is data only: nothing in it is ever run. `docs/lessons.md` describes it."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from lmcore import language, store
from lmcore.checking import checked
from lmcore.errors import LmError
from lmcore.text.builtin import builtin_at
from lmcore.text.reading import read_file
from lmcore.training.recipe import Recipe, check_settings, make_recipe
from lmplay.drawing.lines import cells
from lmplay.lessons.claims import CITED, Claim, read_claim
from lmplay.lessons.kinds import KINDS
from lmplay.lessons.measure import Measure, Words
from lmplay.state.session import Session

FORMAT = 1
LONGEST_SAYING = 600  # cells
LONGEST_TRAINING = 30  # seconds
TRAINED = "lesson."  # begins the name of a model that a step trains, which the next run replaces

Figure = Literal["measures", "attention", "router", "sinusoids", "vectors", "blocks", "vote"]


def in_language(words: Words) -> str:
    if isinstance(words, str):
        return words
    said: dict[Any, str] = words
    return said.get(language.current) or next(iter(said.values()), "")


class _Step(Struct, forbid_unknown_fields=True):
    say: Words
    do: Words = ""
    figure: Figure | None = None
    screen: dict[str, Any] = {}
    write: bool = False
    train: dict[str, Any] | None = None
    measure: Annotated[dict[str, dict[str, Any]], Meta(max_length=24)] = {}
    checks: list[str] = []


class _File(Struct, forbid_unknown_fields=True):
    title: Words
    step: Annotated[list[dict[str, Any]], Meta(min_length=1, max_length=200)]
    about: Words = ""
    format: int = FORMAT


class Step(NamedTuple):
    say: Words
    do: Words  # something to try
    figure: Figure | None
    session: Session
    write: bool  # the models start writing
    recipe: Recipe | None
    measures: dict[str, Measure]
    claims: list[Claim]


class Lesson(NamedTuple):
    title: Words
    about: Words
    steps: list[Step]


def read(file: Path) -> Lesson:
    return parse(read_file(file).content, file.name)


def parse(text: str, name: str) -> Lesson:
    where = name
    try:
        values = tomllib.loads(text)
        if isinstance(version := values.get("format"), int) and version > FORMAT:
            raise LmError("it was saved by a newer lmplay; upgrade to open it")
        whole, steps = checked(values, _File), []
        for number, step in enumerate(whole.step, start=1):
            where = f"{name}, step {number}"
            steps.append(_step(checked(step, _Step)))
    except (tomllib.TOMLDecodeError, RecursionError, LmError) as error:
        raise LmError(f"{where}: {error}") from None
    return Lesson(whole.title, whole.about, steps)


def _step(given: _Step) -> Step:
    recipe = _recipe(given.train) if given.train is not None else None
    page = {"page": "figure"} if given.figure else {"page": "train"} if recipe else {}
    usual = {"models": store.default_names("en"), "follow_language": "models" not in given.screen}
    session = checked(usual | given.screen | page, Session).tidied()
    if session.page in ("class", "lessons") or (session.page == "figure") != bool(given.figure):
        raise LmError(f"a step cannot open the page {session.page}")
    if recipe and given.figure:
        raise LmError("a step shows a figure or trains, not both")
    measures = {}
    for name, values in given.measure.items():
        try:
            measures[name] = _measure(checked(values, Measure), session, recipe)
        except LmError as error:
            raise LmError(f"measure {name}: {error}") from None
    claims = list(map(read_claim, given.checks))
    cited = [term.name for claim in claims for term in claim.terms if term.name]
    for words in given.say, given.do:
        for saying in [words] if isinstance(words, str) else words.values():
            cited += CITED.findall(saying)
            if cells(saying) > LONGEST_SAYING:
                raise LmError(f"it says more than the limit of {LONGEST_SAYING} characters")
    for name in cited:
        _check_name(name, measures)
    return Step(given.say, given.do, given.figure, session, given.write, recipe, measures, claims)


def _check_name(cited: str, measures: dict[str, Measure]) -> None:
    name, _dot, point = cited.partition(".")
    if name not in measures:
        raise LmError(f"it has no measure named {name}")
    if bool(point) != bool(KINDS[measures[name].of].across):
        raise LmError(f"{cited}: only a curve has points, and one must be named, as in {name}.last")


def _recipe(values: dict[str, Any]) -> Recipe:
    recipe = make_recipe({"name": "model", "threads": 1} | values)  # more would wait for the screen
    check_settings(recipe)
    if any(s.path and not builtin_at(s.path) for s in recipe.sources + recipe.valid):
        raise LmError("a lesson trains on a built-in text or on its own `text`, never on a file")
    if recipe.budget > LONGEST_TRAINING:
        raise LmError(f"a lesson trains for at most {LONGEST_TRAINING} seconds")
    store.own_folder(TRAINED + recipe.name)
    return replace(recipe, name=TRAINED + recipe.name, overwrite=True)


def _measure(measure: Measure, session: Session, recipe: Recipe | None) -> Measure:
    if measure.of not in KINDS:
        raise LmError(f"nothing is called {measure.of}; there are {', '.join(KINDS)}")
    if missing := [name for name in KINDS[measure.of].needs if not getattr(measure, name)]:
        raise LmError(f"{measure.of} needs `{missing[0]}`")
    model = measure.model or (recipe.name if recipe else session.model)
    on_screen = {
        "text": session.text,
        "edits": session.edits_of(model),
        "passages": session.passages,
        "weight": session.weight,
        "sampling": session.sampling,
    }
    left_out = {name: v for name, v in on_screen.items() if getattr(measure, name) is None}
    for text in measure.text or "", measure.other:
        builtin_at(text)  # refuses a name that no built-in text has
    return replace(measure, model=model, **left_out)
