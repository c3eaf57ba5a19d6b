"""What every view has, and the pieces that several draw."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

from msgspec.structs import replace

from lmcore.inference.reader import Reader
from lmcore.inspection.edits import Edit
from lmcore.inspection.trace import Trace, trace
from lmcore.language import _, later
from lmplay.drawing.lines import Line, Span, cells, flow_around, width_of
from lmplay.drawing.plain import token_label
from lmplay.engine.worker import Work
from lmplay.state.session import Place


@lru_cache(maxsize=2)
def recent_trace(reader: Reader, text: str, guess: str | None) -> Trace:
    return trace(reader, text, guess)


@dataclass(frozen=True)
class Scene:
    """What a view draws from."""

    trace: Trace
    place: Place
    edits: tuple[Edit, ...]
    family: str
    # need(name, question, work): the last thing that `work` yielded for this question, or None
    # while it is still being worked out. The view is drawn again when there is more.
    need: Callable[[str, Hashable, Work], Any]

    @cached_property
    def at(self) -> int:
        """The token in focus. The model has read up to it, and guesses the one after."""
        return self.trace.place(self.place.to_end)

    @property
    def layer(self) -> int:
        return min(self.place.layer, self.trace.config.layers - 1)

    def need_here(
        self, name: str, work: Callable[[Reader, Trace, int], Any], also: Hashable = None
    ) -> Any:
        """The answer to a question about this token. The worker has the trace, so it is not sent."""
        text, guess, at = self.trace.text, self.trace.guess, self.at
        return self.need(
            name, (text, guess, at, also), lambda r: [work(r, recent_trace(r, text, guess), at)]
        )

    def site(self, name: str, layer: int | None = None) -> Any:
        return self.trace.sites[f"{self.layer if layer is None else layer}.{name}"]

    def label(self, at: int) -> str:
        return token_label(self.trace.labels[at])

    def name_of(self, token: int) -> str:
        return token_label(self.trace.tokenizer.label(token))

    def moved(self, **changes: Any) -> Place:
        return replace(self.place, **changes)

    def stepped(self, by: int) -> Place:
        return self.moved(to_end=self.trace.to_end[clamp(self.at + by, len(self.trace))])

    def edit_value(self, kind: str, default: float) -> float:
        return next((edit.value for edit in self.edits if edit.kind == kind), default)


class View:
    name = ""
    title = ""
    keys: dict[str, str] = {}  # its own, for the footer and the help

    def fits(self, trace: Trace) -> bool:
        raise NotImplementedError

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        """The first line says in plain words what is shown."""
        raise NotImplementedError

    def values(self, scene: Scene) -> Any:
        """The same numbers, for JSON."""
        raise NotImplementedError

    def hints(self, scene: Scene) -> dict[str, str]:
        """In English, like `title` and `keys`: the page translates them."""
        return {"←→": later("token")} | self.keys

    def press(self, scene: Scene, key: str) -> Place | Edit | None:
        """Where a key leads, or the edit that it switches on or off."""
        if key in ACROSS:
            return scene.stepped(ACROSS[key])
        if key in LAYERS:
            return scene.moved(layer=(scene.layer + LAYERS[key]) % scene.trace.config.layers)
        return None


ACROSS = {"left": -1, "right": 1, "pageup": -10, "pagedown": 10, "home": -9999, "end": 9999}
DOWN = {"up": -1, "down": 1}
LAYERS = {"[": -1, "]": 1}
PARTS = {",": -1, ".": 1}


def working() -> list[Line]:
    return [[(_("measuring…"), "dim")]]


def clamp(index: int, count: int) -> int:
    return max(0, min(index, count - 1))


def sentence(
    scene: Scene,
    width: int,
    height: int,
    paint: Callable[[int], str] = lambda _: "",
    tag: Callable[[int], str] = lambda _: "",
) -> list[Line]:
    """The text, each token in the style `paint` gives it. The one in focus stands in brackets."""
    spans: list[Span] = [("…", "faint")] * bool(scene.trace.earlier)
    focus = len(spans) + scene.at
    for at, label in enumerate(scene.trace.labels):
        style, mark = (paint(at), tag(at)) if at < len(scene.trace) else ("", "")
        if at == scene.at:
            word = label.lstrip(" ") or token_label(label)
            spans.append((" " * label.startswith(" ") + f"[{word}]{mark}", f"{style} bold"))
        elif at == scene.at + 1:
            spans.append((label + mark, f"{style} underline"))
        else:
            spans.append((label + mark, style or "dim" * (at > scene.at or label == "<s>")))
    if height == 1 and width_of(spans[: focus + 2]) > width:  # end the one line at the guess
        widths = accumulate(cells(text) for text, _style in reversed(spans[: focus + 2]))
        first = min(focus, focus + 2 - sum(total < width for total in widths))
        return [[("…", "faint"), *spans[first : focus + 2]]]
    return flow_around(spans, focus, width, height)


def text_rows(height: int) -> int:
    return 2 if height < 22 else 5


def number(value: float, digits: int = 4) -> str:
    """With a fixed number of decimals, unless that would hide it."""
    return f"{value:.1e}" if 0 < abs(value) < 0.5 * 10**-digits else f"{value:.{digits}f}"
