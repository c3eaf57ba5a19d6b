"""The session: everything that decides what is on screen, as one frozen value."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from lmcore import language, store
from lmcore.errors import LmError
from lmcore.guests import is_guest
from lmcore.inference.settings import Sampling
from lmcore.inspection.edits import Edit, Index
from lmcore.limits import MAX_PROMPT
from lmcore.text.gaps import around_gaps, has_gap
from lmplay.state.chat import Chat

MAX_PINS = 4
MAX_COLUMNS = 12
MAX_EDITS = 64

Text = Annotated[str, Meta(max_length=MAX_PROMPT)]
Word = Annotated[str, Meta(min_length=1, max_length=40)]
PageName = Literal[
    "compare", "inspect", "read", "write", "chat", "train", "lessons", "figure", "question", "class"
]


class Place(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Where Inspect is. A view takes a number that is too large as its last."""

    view: str = ""
    guess: Text | None = None  # what the candidate that is being explained adds to the text
    is_candidate: bool = False  # the guess is a word of Compare, and not a token
    to_end: Annotated[int, Meta(ge=0)] | None = None  # the token; see `Trace.place`
    layer: Index = 0
    head: Index = 0
    back: Index = 0  # how far back from the token the chosen key or word is
    zoom: Index = 1
    stage: Index = 3  # of the arithmetic of attention
    item: Index = 0  # the view's chosen row
    site: str = ""  # which of a unit's values is painted
    other: Text = ""  # a second sentence, to compare a word in
    versus: Text | None = None  # in Why: what a rival candidate adds
    patch: Text = ""  # in Why: another text, whose activations are patched in
    unit: Index | None = None  # in Gates: a unit by its own number, in place of `item`
    by_push: bool = False  # in Why: the parts in the order of their direct push
    lines: bool = False  # attention as lines between words, in place of a matrix


FIRST_PLACE = Place(view="why", zoom=0, lines=True)  # the fields' defaults are those of saved files


class Session(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    text: Text = ""  # up to the caret, which is what the models read
    after: Text = ""  # the rest
    models: Annotated[tuple[str, ...], Meta(min_length=1, max_length=MAX_COLUMNS)]
    follow_language: bool = True  # until the person chooses models, the text's language does
    page: PageName = "compare"
    column: Index = 0
    row: Index = 0
    raw: bool = False  # tokens in place of words
    pins: Annotated[tuple[Word, ...], Meta(max_length=MAX_PINS)] = ()
    place: Place = Place()
    word: Index = 0  # in Read
    versus: Text = ""  # a second sentence, in Read
    sampling: Sampling = Sampling()
    chat: Chat = Chat()
    document: Text = ""  # the name of what is retrieved from
    passages: Annotated[tuple[Text, ...], Meta(max_length=4)] = ()  # its best for the text
    weight: Annotated[float, Meta(ge=0, le=1)] = 0.3  # of the passages' N-gram
    edits: Annotated[tuple[tuple[str, Edit], ...], Meta(max_length=MAX_EDITS)] = ()  # by model
    lesson: Annotated[str, Meta(max_length=1000)] = ""
    step: Index = 0
    numbers: tuple[Annotated[float, Meta(ge=-99, le=99)], ...] = ()  # of a worksheet, if changed

    @property
    def model(self) -> str:
        return self.models[min(self.column, len(self.models) - 1)]

    @property
    def ballot(self) -> str:
        """What a vote on this step of the lesson is counted under."""
        return f"{self.lesson} {self.step}"

    def asking_why(self, guess: str | None, is_candidate: bool = False) -> Place:
        kept = replace(self.place, to_end=None, item=0, back=0, versus=None, patch="", unit=None)
        return replace(kept, view="why", guess=guess, is_candidate=is_candidate)

    def edits_of(self, model: str) -> tuple[Edit, ...]:
        return tuple(edit for name, edit in self.edits if name == model)

    def tidied(self) -> Session:
        """For one from a file, which may name a model twice, or a column that is not there."""
        models = tuple(dict.fromkeys(self.models))
        return replace(self, models=models, column=models.index(self.model))

    def with_text(self, text: str, after: str) -> Session:
        """The models may follow its language, and what was chosen in the old text is let go."""
        models, spoken = self.models, language_of(text)
        if self.follow_language and spoken:
            models = in_language(models, spoken)
        column = min(self.column, len(models) - 1)
        if has_gap(text) != has_gap(self.text):
            models, column = _with_an_encoder(models, has_gap(text), spoken or language.current), 0
        place = replace(self.place, guess=None, to_end=None, versus=None)
        cleared = replace(self, row=0, place=place)
        return replace(cleared, text=text, after=after, models=models, column=column)

    def with_model(self, name: str, swap: bool = False) -> Session:
        """In a new column, or in the current one. After one's own, the rest follow the language."""
        models = list(self.models)
        if swap:
            models = [self.model if model == name else model for model in models]
            models[self.column] = name
        elif name not in models:
            if len(models) >= MAX_COLUMNS:
                raise LmError("There are {most} columns already; x removes one", most=MAX_COLUMNS)
            models.append(name)
        follows = self.follow_language and not languages_of([name])
        return replace(
            self, models=tuple(models), column=models.index(name), follow_language=follows
        )

    def renamed(self, names: Mapping[str, str | None]) -> Session:
        """A model whose new name is None has been deleted."""
        kept = tuple(filter(None, (names.get(name, name) for name in self.models)))
        edits = tuple(edit for edit in self.edits if edit[0] not in names)
        return replace(self, models=kept or new_session().models, edits=edits).tidied()

    def lent_by(self, number: int) -> Session:
        models = tuple(lent(model, number) for model in self.models)
        edits = tuple((lent(model, number), edit) for model, edit in self.edits)
        return replace(self, models=models, edits=edits).tidied()

    def toggled(self, edit: Edit) -> tuple[tuple[str, Edit], ...]:
        """The edits with this one added to the current model, or taken off if it is there."""
        kept = [(name, e) for name, e in self.edits if name != self.model or not e.rivals(edit)]
        added = [] if (self.model, edit) in self.edits else [(self.model, edit)]
        return tuple(kept + added)[-MAX_EDITS:]


def _with_an_encoder(models: tuple[str, ...], wanted: bool, code: str) -> tuple[str, ...]:
    """The shipped encoder comes with a gap, in the first column, and goes with it."""
    name, others = f"{code}/encoder", tuple(m for m in models if m[2:] != "/encoder")
    if not wanted:
        return others or models
    return (
        (name, *others) if name in store.shipped_names() and len(others) < MAX_COLUMNS else models
    )


def lent(model: str, number: int) -> str:
    """As the others in a class can open it: a person's own model goes by their home's number."""
    return model if "/" in model or is_guest(model) else f"{number}/{model}"


def new_session() -> Session:
    """With the models of the interface's language."""
    spoken = language.current if language.current in store.languages() else "en"
    return Session(models=tuple(store.default_names(spoken)), place=FIRST_PLACE)


def language_of(text: str) -> str | None:
    """By the end of the text. A Chinese character says about as much as four letters do."""
    text = "".join(
        around_gaps(re.sub(r"(?i)[\[【]m(as?k?)?$", "", text[-80:]))
    )  # or one half typed
    chinese, latin = len(re.findall("[一-鿿]", text[-60:])), len(re.findall("[A-Za-z]", text[-60:]))
    return "zh" if chinese and 4 * chinese >= latin else "en" if latin else None


def languages_of(names: Sequence[str]) -> list[str]:
    """Those of the shipped models among them."""
    return [code for code in store.languages() if any(n.startswith(code + "/") for n in names)]


def in_language(names: Sequence[str], code: str) -> tuple[str, ...]:
    """Each shipped model gives way to that of its family in this language, if there is one."""
    twins = ((f"{code}/{name[3:]}" if languages_of([name]) else name, name) for name in names)
    return tuple(dict.fromkeys(a if a in store.shipped_names() else b for a, b in twins))
