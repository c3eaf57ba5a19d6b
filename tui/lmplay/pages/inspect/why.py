"""Why: the parts and the words that a guess depends on, found by taking each out."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lmcore.inference.candidates import likeliest
from lmcore.inference.reader import Reader
from lmcore.inference.words import unfinished_word
from lmcore.inspection import causes
from lmcore.inspection.parts import Part
from lmcore.inspection.patching import Patched
from lmcore.inspection.why import Investigation
from lmcore.language import _, later
from lmcore.text.tokenizer import SPECIALS
from lmplay.drawing.lines import Line
from lmplay.pages.inspect.flow import stop_of
from lmplay.pages.inspect.view import (
    ACROSS,
    DOWN,
    Action,
    Scene,
    TextRequest,
    TokenQuery,
    View,
    clamp,
)
from lmplay.pages.inspect.why_picture import chosen_row, draw_why
from lmplay.state.session import Place


class WhyQuery[Answer](TokenQuery[Answer], frozen=True):
    versus: str | None = None
    other: str | None = None

    def investigation(self, reader: Reader) -> Investigation:
        """Of the unedited model, so that silencing a part does not move it in the list."""
        reader = reader.edited(())
        return Investigation(reader, self.trace(reader), self.versus, self.other, self.at)


class Causes(WhyQuery[causes.Why], frozen=True):
    def answers(self, reader: Reader) -> Iterator[causes.Why]:
        return self.investigation(reader).findings()


class Patching(WhyQuery[Patched], frozen=True):
    def answers(self, reader: Reader) -> Iterator[Patched]:
        return self.investigation(reader).patched()


def _found(scene: Scene) -> causes.Why | None:
    found = scene.ask(Causes(*scene.here, scene.place.versus, scene.place.patch or None))
    return replace(found, by_push=scene.place.by_push) if found else None


def _patched(scene: Scene) -> Patched | None:
    place, can = scene.place, scene.place.patch and scene.trace.has("embedding")
    return scene.ask(Patching(*scene.here, place.versus, place.patch)) if can else None


def as_json(found: causes.Why) -> dict[str, Any]:
    """What `lmplay why` and `lmplay inspect` print."""

    def cause(one: causes.Cause) -> dict[str, Any]:
        part = {"kind": one.part.kind, "layer": one.part.layer, "index": one.part.index}
        figures = {name: value for name, value in vars(one).items() if name != "part"}
        return part | figures | {"edit": one.part.edit, "general": one.spoils_everything}

    words = [vars(word) | {"places": list(word.places)} for word in found.words]
    whole = {
        name: value
        for name, value in vars(found).items()
        if name not in ("left", "by_push", "listed", "both_ways")
    }
    return whole | {"summary": found.summary, "causes": [*map(cause, found.causes)], "words": words}


def _adds(scene: Scene, word: str) -> str:
    """What a word would add to the text, were it a candidate beside the guess."""
    if scene.trace.deciding:
        return word
    text, begun = scene.trace.text, unfinished_word(scene.trace.text)
    read = scene.trace.tokenizer.decode(scene.trace.tokens[: scene.trace.guess_at + 1])
    if begun and not read.endswith(begun) and word.startswith(begun):
        return word.removeprefix(begun)
    return " " * bool(text[-1:].strip() and unfinished_word(word[:1])) + word


def _opened(scene: Scene, part: Part) -> Place:
    """The part in its own view."""
    here = {"layer": part.layer, "item": part.index, "back": 0}
    match part.kind:
        case "head":
            return scene.moved(**here, view="attention", head=part.index, zoom=1, lines=True)
        case "unit":
            return scene.moved(**here, view="gates", unit=part.index)
        case "expert":
            return scene.moved(**here, view="router")
        case "mlp":
            return scene.moved(view="flow", item=stop_of(scene, part.layer))
        case "order":
            longest = min(scene.config.order, len(scene.trace.earlier) + scene.at + 2)
            return scene.moved(view="counts", item=max(0, longest - 1 - part.index))


class Why(View):
    title, general, at_the_guess = later("Why"), True, True
    keys = {
        "↑↓": later("choose"),
        "⏎": later("open"),
        "x": later("silence"),
        "v": later("why not…"),
        "t": later("other text"),
        "s": later("sort"),
    }

    def hints(self, scene: Scene) -> dict[str, str]:
        return self.keys | ({} if scene.trace.deciding else {"←→": later("token")})

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        return draw_why(scene, _found(scene), _patched(scene), width, height)

    def values(self, scene: Scene) -> object:
        found = _found(scene)
        return found and as_json(found)

    def press(self, scene: Scene, key: str) -> Action:
        if (
            key in ACROSS and not scene.trace.deciding
        ):  # a rival and another text were about the guess's own place
            to_end = scene.stepped(ACROSS[key]).to_end
            return scene.moved(to_end=to_end, versus=None, patch="", item=0)
        if key == "s":
            return scene.moved(by_push=not scene.place.by_push, item=0)
        if key == "v":
            return self.ask_for_a_rival(scene)
        if key == "t":
            question = _("Change a word of the text, to see where the model carries the difference")
            offered = scene.place.patch or scene.trace.text[-2000:]
            return TextRequest(question, offered, lambda text: self.patched(scene, text), True)
        if not (found := _found(scene)) or not found.causes:
            return None
        row = chosen_row(scene, found)
        part = found.listed[row].part
        if key in DOWN:
            return scene.moved(item=1 + clamp(row + DOWN[key], len(found.causes)))
        if key == "x":
            return part.edit
        return _opened(scene, part) if key == "enter" else None

    def patched(self, scene: Scene, text: str) -> Place:
        """The same text, or none, ends the comparison."""
        typed = scene.trace.text
        other = typed[:-2000] + text.rstrip(" ") + " " * typed.endswith(" ")
        differs = text.strip() and other.rstrip(" ") != typed.rstrip(" ")
        return scene.moved(patch=other if differs else "", to_end=None, item=0)

    def ask_for_a_rival(self, scene: Scene) -> TextRequest:
        at = scene.trace.after(scene.trace.guess_at)
        best = likeliest(scene.trace.probabilities[scene.trace.guess_at], 6)
        first = 0 if scene.trace.classes else len(SPECIALS)
        rivals = [t for t in best if t != scene.trace.tokens[at] and t >= first]

        def then(word: str) -> Place:
            versus = _adds(scene, word.strip()[:100]) if word.strip() else None
            return scene.moved(versus=versus, to_end=None, item=0)

        question = _("Why “{word}”, and not…? (Leave it empty for none.)", word=scene.word(at))
        offered = scene.word_of(rivals[0]) if rivals and scene.place.versus is None else ""
        return TextRequest(question, offered, then)
