"""A lesson file. It is data only: nothing in it is ever run. `docs/lessons.md` describes it."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from lmcore import store
from lmcore.checking import checked
from lmcore.errors import LmError
from lmcore.guests import is_guest
from lmcore.language import _
from lmcore.text.builtin import builtin_at
from lmcore.text.reading import read_file
from lmcore.training.recipe import Recipe, check_settings, make_recipe
from lmplay.drawing.lines import cells
from lmplay.lessons.claims import CITED, Claim, read_claim
from lmplay.lessons.kinds import KINDS
from lmplay.lessons.measure import Measure, Words
from lmplay.lessons.questions import MOST_CHOICES, AnswerKind, Question
from lmplay.state.session import Session

FORMAT = 1
LONGEST_SAYING = 600  # cells
LONGEST_TRAINING = 30  # seconds
TRAINED = "lesson."  # begins the name of a model that a step trains, which the next run replaces

Figure = Literal[
    "measures", "scaling", "attention", "router", "sinusoids", "vectors", "blocks", "vote"
]
Mark = Annotated[str, Meta(min_length=1, max_length=200)]


class _Ask(Struct, forbid_unknown_fields=True):
    question: Words
    choices: Annotated[tuple[Words, ...], Meta(max_length=MOST_CHOICES)] = ()
    right: int = 0  # the choice, from 1
    number: str = ""  # the measure that answers it
    word: str = ""
    next: bool = False  # it is about what follows the screen's text


class _Step(Struct, forbid_unknown_fields=True):
    say: Words
    title: Words = ""
    mark: Annotated[list[Mark], Meta(max_length=12)] | Mark = []
    ask: _Ask | None = None
    do: Words = ""
    done: list[str] = []
    solution: dict[str, Any] | None = None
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
    language: Literal["en", "zh"] = "en"  # of the models, where a step names none
    format: int = FORMAT


class Asked(NamedTuple):
    question: Question
    right: str  # the answer, if there is one; for a number, the measure that gives it


class Step(NamedTuple):
    title: Words
    say: Words
    marks: list[str]  # what to notice on the screen
    ask: Asked | None  # a prediction, before the screen is shown
    do: Words  # something to try
    done: list[Claim]  # they all hold once it has been tried
    solution: Session | None  # a screen on which they do
    figure: Figure | None
    session: Session
    write: bool  # the models start writing
    recipe: Recipe | None
    measures: dict[str, Measure]
    claims: list[Claim]

    @property
    def shown(self) -> dict[str, Measure]:
        """The measures that the screen needs. The others serve only the checks."""
        cited = CITED.findall(f"{self.title} {self.say} {self.do}")
        cited += [term.name for claim in self.done for term in claim.terms]
        names = {name.partition(".")[0] for name in cited} | {self.ask and self.ask.right}
        drawn = self.figure == "scaling"
        return {name: m for name, m in self.measures.items() if drawn or m.label or name in names}

    @property
    def guests(self) -> list[str]:
        """The models that must be downloaded for it."""
        names = *self.session.models, *(measure.model for measure in self.measures.values())
        return list(dict.fromkeys(filter(is_guest, names)))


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
            where = _("{file}, step {step}", file=name, step=number)
            steps.append(_step(checked(step, _Step), whole.language))
    except (tomllib.TOMLDecodeError, RecursionError, LmError) as error:
        raise LmError("{where}: {error}", where=where, error=error) from None
    return Lesson(whole.title, whole.about, steps)


def _step(given: _Step, spoken: str) -> Step:
    recipe = _recipe(given.train) if given.train is not None else None
    page = {"page": "figure"} if given.figure else {"page": "train"} if recipe else {}
    usual = {"models": store.default_names(spoken), "follow_language": "models" not in given.screen}
    session = checked(screen := usual | given.screen | page, Session).tidied()
    if session.page in ("class", "lessons", "question") or (session.page == "figure") != bool(
        given.figure
    ):
        raise LmError("a step cannot open the page {page}", page=session.page)
    if recipe and given.figure:
        raise LmError("a step shows a figure or trains, not both")
    measures = {}
    for name, values in given.measure.items():
        try:
            measures[name] = _measure(checked(values, Measure), session, recipe)
        except LmError as error:
            raise LmError("measure {name}: {error}", name=name, error=error) from None
    claims, done = (list(map(read_claim, texts)) for texts in (given.checks, given.done))
    ask = _asked(given.ask, session) if given.ask else None
    cited = [term.name for claim in claims + done for term in claim.terms if term.name]
    cited += [ask.right] if ask and ask.question.kind == "number" else []
    asking = [ask.question.words, *ask.question.choices] if ask else []
    for words in given.title, given.say, given.do, *asking:
        for saying in [words] if isinstance(words, str) else words.values():
            cited += CITED.findall(saying)
            if cells(saying) > LONGEST_SAYING:
                raise LmError(
                    "it says more than the limit of {most} characters", most=LONGEST_SAYING
                )
    for name in cited:
        _check_name(name, measures)
    solution = checked(screen | given.solution, Session) if given.solution else None
    marks = [given.mark] if isinstance(given.mark, str) else given.mark
    said = given.title, given.say, marks, ask, given.do, done, solution
    return Step(*said, given.figure, session, given.write, recipe, measures, claims)


def _asked(given: _Ask, session: Session) -> Asked:
    if sum(map(bool, (given.choices, given.number, given.word))) > 1:
        raise LmError("a question has `choices`, a `number` or a `word`, and only one of them")
    if len(given.choices) == 1 or not 0 <= given.right <= len(given.choices):
        raise LmError("a question needs two `choices` or more, and `right` counts them from 1")
    kind: AnswerKind = "choice" if given.choices else "number" if given.number else "word"
    question = Question(given.question, kind, given.choices, session.text * given.next)
    return Asked(question, given.number or given.word or str(given.right or ""))


def _check_name(cited: str, measures: dict[str, Measure]) -> None:
    name, _dot, point = cited.partition(".")
    if name not in measures:
        raise LmError("it has no measure named {name}", name=name)
    if bool(point) != bool(KINDS[measures[name].of].across):
        raise LmError(
            "{cited}: only a curve has points, and one must be named, as in {name}.last",
            cited=cited,
            name=name,
        )


def _recipe(values: dict[str, Any]) -> Recipe:
    # More threads would wait for the screen, and bfloat16 would give other figures elsewhere.
    recipe = make_recipe({"name": "model", "threads": 1, "precision": "float32"} | values)
    check_settings(recipe)
    if any(s.path and not builtin_at(s.path) for s in recipe.sources + recipe.valid):
        raise LmError("a lesson trains on a built-in text or on its own `text`, never on a file")
    if recipe.budget > LONGEST_TRAINING:
        raise LmError("a lesson trains for at most {limit} seconds", limit=LONGEST_TRAINING)
    store.own_folder(TRAINED + recipe.name)
    return replace(recipe, name=TRAINED + recipe.name, overwrite=True)


def _measure(measure: Measure, session: Session, recipe: Recipe | None) -> Measure:
    if measure.of not in KINDS:
        raise LmError(
            "nothing is called {kind}; there are {known}", kind=measure.of, known=", ".join(KINDS)
        )
    if missing := [name for name in KINDS[measure.of].needs if not getattr(measure, name)]:
        raise LmError("{kind} needs `{field}`", kind=measure.of, field=missing[0])
    model = measure.model or (recipe.name if recipe else session.model)
    for text in measure.text or session.text, measure.other:
        builtin_at(text)  # refuses a name that no built-in text has
    measure = replace(measure, model=model)
    return measure if measure.live else measure.on(session)
