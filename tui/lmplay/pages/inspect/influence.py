"""Influence: which earlier words the guess depends on."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from lmcore.inference.candidates import next_words
from lmcore.inference.reader import Reader
from lmcore.inspection.influence import Influence as WordInfluence
from lmcore.inspection.influence import chance_of, influences
from lmcore.inspection.trace import Trace
from lmcore.inspection.vectors import gradient_by_distance
from lmcore.language import _, later
from lmcore.text.percent import fine_percent
from lmplay.drawing.lines import Line, bar, beside, left, right, window
from lmplay.engine.query import Query
from lmplay.pages.inspect.view import (
    DOWN,
    Action,
    Scene,
    TokenQuery,
    View,
    clamp,
    says,
    sentence,
    text_rows,
    working,
)
lazy from lmplay.drawing.chart import Curve, draw_chart

TINIEST = 1e-12  # gradients below this are drawn at the bottom


class Measured(NamedTuple):
    word: str  # the guess
    probability: float
    earlier: tuple[WordInfluence, ...] = ()  # nearest first, as far as they are measured
    spaced: bool = False  # the probability takes a space before the word as given


class LeaveOneOut(Query[Measured], frozen=True):
    text: str
    word: str  # "" for the model's likeliest whole word

    def answers(self, reader: Reader) -> Iterator[Measured]:
        text, word = self.text, self.word
        if not word:
            for best in next_words(reader, text, quick=True).candidates[:1]:
                text, word = (text + best.adds).removesuffix(best.word), best.word
        found = Measured(word, chance_of(reader, text, word) if word else 0.0, (), text[-1:] == " ")
        yield found
        for influence in influences(reader, text, word) if word else ():
            found = found._replace(earlier=(*found.earlier, influence))
            yield found


class Gradients(TokenQuery[list[float]], frozen=True):
    def answer(self, reader: Reader) -> list[float]:
        return list(map(float, gradient_by_distance(reader, self.trace(reader), self.at)))


def _measured(scene: Scene) -> Measured | None:
    return scene.ask(LeaveOneOut(*scene.trace.guess_after(scene.at)))


def _gradients(scene: Scene) -> list[float] | None:
    return scene.ask(Gradients(*scene.here)) if scene.trace.has("embedding") else None


def _answer(found: Measured | None) -> str:
    if not found or not found.earlier:
        return ""
    most = min(found.earlier, key=lambda influence: influence.without)
    message = _("The word “{word}” has {chance}, and needs “{most}” most: without it, {without}.")
    if most.without >= found.probability:
        message = _("The word “{word}” has {chance}, and no earlier word helps it.")
    figures = {"chance": fine_percent(found.probability), "without": fine_percent(most.without)}
    if found.spaced:
        figures["chance"] = _("{chance} after a space", chance=figures["chance"])
    return message.format(word=found.word, most=most.word, **figures)


class Influence(View):
    title = later("Influence")
    keys = {"↑↓": later("scroll")}

    def fits(self, trace: Trace) -> bool:
        return not trace.deciding

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        gradients, found = _gradients(scene), _measured(scene)
        told = _("How many bits each word is worth to the guess: 1 bit doubles its probability")
        lines = [*says(_answer(found), width), [(told, "dim")]]
        lines += sentence(scene, width, text_rows(height))
        rows, half = height - len(lines), min(70, max(40, width // 2))
        table = self.table(scene, found, half, rows) if found else working()
        chart = self.chart(scene, gradients, width - half - 2, min(rows, 24)) if gradients else []
        return lines + beside([(table, half), (chart, width - half - 2)])

    def table(self, scene: Scene, found: Measured, width: int, height: int) -> list[Line]:
        largest = max([1.0, *(abs(influence.bits or 0) for influence in found.earlier)])
        word, without, unit = _("word|without it|bits").split("|")
        lines = [[*left(word, 13, "dim"), *right(without, 10, "dim"), *right(unit, 7, "dim")]]
        for row in window(len(found.earlier), scene.place.back + (height - 1) // 2, height - 1):
            influence, bits = found.earlier[row], found.earlier[row].bits or 0
            line = [*left(influence.word, 13), *right(fine_percent(influence.without), 10, "dim")]
            line += [*right("—" if influence.bits is None else f"{bits:+.2f}", 7), (" ", "")]
            style = scene.family if bits > 0 else "rose"
            lines.append([*line, bar(abs(round(bits, 3)) / largest, width - 31, style)])
        return lines

    def chart(self, scene: Scene, gradients: list[float], width: int, height: int) -> list[Line]:
        points = tuple((n, math.log10(max(size, TINIEST))) for n, size in enumerate(gradients))
        heights = [y for _x, y in points]
        bounds = max(1, len(points) - 1), min(-3.0, min(heights)), max(1.0, max(heights))
        labels = "0", _("{count} tokens back", count=len(points) - 1)
        chart = draw_chart((Curve(points, scene.family),), (), bounds, labels, width, height - 1)
        return [[(_("The gradient's size, in powers of 10"), "dim")], *chart]

    def values(self, scene: Scene) -> object:
        word, chance, earlier, _spaced = _measured(scene) or Measured("", 0.0)
        return {
            "word": word,
            "probability": chance,
            "earlier": earlier,
            "gradient": _gradients(scene),
        }

    def press(self, scene: Scene, key: str) -> Action:
        if key in DOWN and (found := _measured(scene)):
            return scene.moved(back=clamp(scene.place.back + DOWN[key], len(found.earlier)))
        return super().press(scene, key)
