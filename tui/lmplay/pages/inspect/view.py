"""A `View` of Inspect, the `Scene` that it draws from, and the queries that it asks.

A worker imports a view's file to answer its queries, so colours and charts are imported lazily.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, NamedTuple, cast

from msgspec.structs import replace
from numpy.typing import NDArray

from lmcore.inference.reader import Reader
from lmcore.inspection.edits import Edit
from lmcore.inspection.trace import Trace
from lmcore.inspection.tracing import can_guess, likeliest_spelling, trace
from lmcore.language import _, later
from lmcore.models.config import Config
from lmcore.text.gaps import MASK, around_gaps
from lmplay.drawing.lines import Line, Span, cells, flow, pad, width_of, window, wrap
from lmplay.drawing.plain import quotable, token_label
from lmplay.engine.query import Query
from lmplay.state.session import Place

# How far each key moves.
ACROSS = {"left": -1, "right": 1, "pageup": -10, "pagedown": 10, "home": -9999, "end": 9999}
DOWN = {"up": -1, "down": 1}
LAYERS = {"[": -1, "]": 1}
PARTS = {",": -1, ".": 1}

ARITHMETIC = "queries", "keys", "values", "products", "scores", "mix"

_recent_trace = lru_cache(maxsize=2)(trace)


class TraceQuery[Answer](Query[Answer], frozen=True):
    """A query about the forward pass on show. The worker has its trace, so that is not sent."""

    text: str
    guess: str | None

    def trace(self, reader: Reader) -> Trace:
        return _recent_trace(reader, self.text, self.guess)


class ForwardPass(TraceQuery[Trace], frozen=True):
    """Without the largest sites, which no view draws whole."""

    is_candidate: bool = False  # then the guess is opened at its likeliest token
    layer: int | None = None  # the one layer whose arithmetic is wanted

    def answer(self, reader: Reader) -> Trace:
        text, guess = self.text, self.guess
        if reader.bundle.card.task == "next-token":  # it sees only the left of a gap
            text = around_gaps(text)[0]
        elif guess:  # it may have been chosen in another model's column, and mean nothing here
            guess = guess if can_guess(reader, text, guess) else None
        if guess and self.is_candidate:
            guess = likeliest_spelling(reader, text, guess)
        whole = _recent_trace(reader, text, guess)

        def is_sent(name: str) -> bool:
            layer, _dot, site = name.rpartition(".")
            if site in ARITHMETIC and self.layer is not None:
                return int(layer) in (0, clamp(self.layer, whole.config.layers))
            return site not in ("logits", "units")

        return copy.replace(whole, sites={n: v for n, v in whole.sites.items() if is_sent(n)})


class TokenQuery[Answer](TraceQuery[Answer], frozen=True):
    """A query about the token in focus. Make one from `*scene.here`."""

    at: int


@dataclass(frozen=True)
class Scene:
    """One model's forward pass over the text, and the place in it that is being looked at."""

    trace: Trace
    place: Place
    edits: tuple[Edit, ...]
    family: str  # also the name of its colour
    answer: Callable[[Query[Any], str], object]
    models: tuple[str, ...] = ()  # all that are on show

    def ask[Answer](self, query: Query[Answer], other_model: str = "") -> Answer | None:
        """The model's answer so far, or None; the view is drawn again when there is more.

        A query replaces the last of its class, so ask a model only one of each class in a drawing.
        """
        return cast("Answer | None", self.answer(query, other_model))

    @property
    def config(self) -> Config:
        return self.trace.config

    @cached_property
    def at(self) -> int:
        """The token in focus. The model has read up to it, and guesses the one after."""
        return self.trace.place(self.place.to_end)

    @property
    def after(self) -> int:
        """The place of the guess, which follows all that was read for it."""
        return self.trace.after(self.at)

    @property
    def here(self) -> tuple[str, str | None, int]:
        return self.trace.text, self.trace.guess, self.at

    @property
    def target(self) -> int:
        """The id of the token that is being guessed."""
        return self.trace.tokens[self.after]

    @property
    def layer(self) -> int:
        return clamp(self.place.layer, self.config.layers)

    @property
    def head(self) -> int:
        return clamp(self.place.head, self.config.heads)

    def row(self, rows: int) -> int:
        """The chosen one of a view's rows."""
        return clamp(self.place.item, rows)

    def site(self, name: str, layer: int | None = None) -> NDArray[Any]:
        return self.trace.sites[f"{self.layer if layer is None else layer}.{name}"]

    def label(self, at: int) -> str:
        """Of the token at a position of the text."""
        return token_label(self.trace.labels[at])

    def id_at(self, at: int) -> int:
        return self.trace.tokenizer.own_id(self.trace.tokens[at])

    def word(self, at: int) -> str:
        """The same, to quote in a sentence."""
        return quotable(self.trace.labels[at])

    def word_of(self, token: int) -> str:
        return quotable(self.trace.output_label(token))

    def name_of(self, token: int) -> str:
        """Of the guess with this id."""
        label = self.trace.output_label(token)
        return label if self.trace.classes else token_label(label)

    def moved(self, **changes: Any) -> Place:
        return replace(self.place, **changes)

    def stepped(self, by: int) -> Place:
        return self.moved(to_end=self.trace.to_end[clamp(self.at + by, len(self.trace))])

    def next_row(self, by: int, rows: int) -> Place:
        return self.moved(item=clamp(self.row(rows) + by, rows))


class TextRequest(NamedTuple):
    """A line of text to ask the person for, and where it leads."""

    question: str
    offered: str
    then: Callable[[str], Place]
    to_edit: bool = False  # typing changes what is offered, and does not replace it


type Action = Place | Edit | TextRequest | None  # an edit is switched on, or off if it is on


class View:
    title = ""  # in English, like the labels of `keys`: the page translates them
    has_tokens = True  # whether it is for the models that read a run of tokens
    at_the_guess = False  # where a model makes one guess for a whole text, the view stays at that
    needs = ""  # a site that the model's forward pass must have
    general = False  # it is about any model, and so is not the view that a family opens at
    keys: dict[str, str] = {}  # for the footer. Each character named here reaches `press`

    @property
    def name(self) -> str:
        """Its file's. It is the word for `--view`, and the key of its JSON."""
        return self.__module__.rpartition(".")[2]

    def fits(self, trace: Trace) -> bool:
        return not self.needs or trace.has(self.needs)

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        """It begins with the answer, in a sentence made from its own numbers."""
        raise NotImplementedError

    def values(self, scene: Scene) -> object:
        """The same numbers, for JSON. Here every query is answered at once, and in full."""
        raise NotImplementedError

    def hints(self, scene: Scene) -> dict[str, str]:
        """The keys that work in this scene."""
        stays = self.at_the_guess and scene.trace.deciding
        return ({} if stays else {"←→": later("token")}) | self.keys

    def press(self, scene: Scene, key: str) -> Action:
        """What a key does. These work in any view that has no other use for them."""
        if key in ACROSS:
            return scene.stepped(ACROSS[key])
        if key in LAYERS:
            return scene.moved(layer=(scene.layer + LAYERS[key]) % scene.config.layers)
        if key == "v":
            question = _(
                "Another sentence with the bracketed word. "
                "The model sees only what comes before it."
            )
            if scene.trace.deciding:
                question = _("Another sentence with the bracketed word")
            words = scene.moved(view="words")
            return TextRequest(question, words.other, lambda s: replace(words, other=s[-2000:]))
        return None


def clamp(index: int, count: int) -> int:
    return max(0, min(index, count - 1))


def working() -> list[Line]:
    return [[(_("measuring…"), "dim")]]


def says(answer: str, width: int, rows: int = 2) -> list[Line]:
    """A view's first lines. They are always as many, so that what is below stays still."""
    return pad(wrap(answer, width, "bold"), 1 if width >= 150 else rows)


def text_rows(height: int) -> int:
    return 2 if height < 22 else 5


def sentence(
    scene: Scene,
    width: int,
    height: int,
    paint: Callable[[int], str] = lambda _: "",
    under: Callable[[int, int], Span] | None = None,
    marked: bool = True,
) -> list[Line]:
    """The text, each token in the style `paint` gives it. The one in focus stands in brackets.

    `under` gives what stands beneath a token of so many cells, on a line of its own.
    """
    spans: list[Span] = [("…", "faint")] * bool(scene.trace.earlier)
    shift = len(spans)
    focus, rows = shift + scene.at, max(1, height // 2 if under else height)
    for at, label in enumerate(scene.trace.labels[: -1 if scene.trace.deciding else None]):
        style = paint(at) if at < len(scene.trace) else ""
        if scene.trace.deciding and (at != scene.at or not marked):
            spans.append((label, style or "dim" * (label in ("<s>", "</s>"))))
        elif at == scene.at:
            spans.append(
                (
                    " " * label.startswith(" ")
                    + f"[{quotable(label).removeprefix(MASK) or 'MASK'}]",
                    f"{style} bold",
                )
            )
        elif at == scene.at + 1:
            spans.append((label, f"{style} underline"))
        else:
            spans.append((label, style or "dim" * (at > scene.at or label == "<s>")))
    flowed = flow(spans, width)
    if rows == 1 and width_of(spans[: focus + 2]) > width:  # end the one line at the guess
        widths = accumulate(cells(text) for text, _style in reversed(spans[: focus + 2]))
        first = min(focus, focus + 2 - sum(total < width for total in widths))
        flowed = [([("…", "faint"), *spans[first : focus + 2]], first - 1)]
    lines = []
    for row in window(len(flowed), sum(first <= focus for _line, first in flowed) - 1, rows):
        line, first = flowed[row]
        lines.append(line)
        if under:
            lines.append(_beneath(line, first - shift, len(scene.trace), under))
    return lines


def _beneath(line: Line, first: int, read: int, under: Callable[[int, int], Span]) -> Line:
    marks: Line = []
    for at, (text, _style) in enumerate(line, start=first):
        wide = cells(text.removeprefix(" ") or text)
        mark, style = under(at, wide) if 0 <= at < read and text != "…" else ("", "")
        marks += [(" " * (cells(text) - wide), ""), (mark[:wide].ljust(wide), style)]
    return marks
