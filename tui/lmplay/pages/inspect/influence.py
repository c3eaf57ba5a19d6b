"""Influence: which earlier words the guess depends on."""

import math
from collections.abc import Iterator
from typing import Any

from lmcore.inference.candidates import next_words
from lmcore.inference.reader import Reader
from lmcore.inspection.influence import chance_of, influences
from lmcore.inspection.trace import Trace
from lmcore.inspection.vectors import gradient_by_distance
from lmcore.language import _, later
from lmplay.drawing.chart import Curve, draw_chart
from lmplay.drawing.lines import Line, bar, beside, left, right, window
from lmplay.drawing.plain import fine_percent
from lmplay.pages.inspect.view import DOWN, Scene, View, clamp, sentence, text_rows, working

TINIEST = 1e-12  # gradients below this are drawn at the bottom


def _measured(scene: Scene) -> Any:
    text, word = scene.trace.guess_after(scene.at)

    def work(reader: Reader) -> Iterator[Any]:
        before, guess = text, word
        if not guess:  # take the model's likeliest whole word
            for best in next_words(reader, text, quick=True).candidates[:1]:
                before, guess = (text + best.adds).removesuffix(best.word), best.word
        chance, found = chance_of(reader, before, guess) if guess else 0.0, []
        spaced = before.endswith(" ")  # then it is likelier than the token, which holds the space
        yield chance, (), guess, spaced
        for influence in influences(reader, before, guess) if guess else ():
            found.append(influence)
            yield chance, tuple(found), guess, spaced

    return scene.need("influence", (text, word), work)


def _gradients(scene: Scene) -> Any:
    if not scene.trace.has("embedding"):
        return None
    return scene.need_here("gradient", lambda *where: gradient_by_distance(*where).tolist())


class Influence(View):
    name = "influence"
    title = later("Influence")
    keys = {"↑↓": later("scroll")}

    def fits(self, trace: Trace) -> bool:
        return True

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        gradients, found = _gradients(scene), _measured(scene)
        guess = f"“{found[2]}” ({fine_percent(found[0])})" if found else _("the next")
        if found and found[3]:
            chance = fine_percent(found[0])
            guess = _("“{word}” ({chance} after a space)", word=found[2], chance=chance)
        says = _("How much each word adds to the log-probability of {guess}", guess=guess)
        lines = [[(says, "dim")], *sentence(scene, width, text_rows(height))]
        rows, half = height - len(lines), min(70, max(40, width // 2))
        table = self.table(scene, found[1], half, rows) if found else working()
        chart = self.chart(scene, gradients, width - half - 2, min(rows, 24)) if gradients else []
        return lines + beside([(table, half), (chart, width - half - 2)])

    def table(self, scene: Scene, found: Any, width: int, height: int) -> list[Line]:
        largest = max([1.0, *(abs(influence.nats or 0) for influence in found)])
        word, without, unit = _("word|without it|nats").split("|")
        lines = [[*left(word, 13, "dim"), *right(without, 10, "dim"), *right(unit, 7, "dim")]]
        for row in window(len(found), scene.place.back + (height - 1) // 2, height - 1):
            influence, nats = found[row], found[row].nats
            line = [*left(influence.word, 13), *right(fine_percent(influence.without), 10, "dim")]
            line += [*right("—" if nats is None else f"{nats:+.2f}", 7), (" ", "")]
            size = abs(round(nats or 0, 3)) / largest
            lines.append(
                [*line, bar(size, width - 31, scene.family if (nats or 0) > 0 else "rose")]
            )
        return lines

    def chart(self, scene: Scene, gradients: list[float], width: int, height: int) -> list[Line]:
        points = tuple((n, math.log10(max(size, TINIEST))) for n, size in enumerate(gradients))
        heights = [y for _x, y in points]
        bounds = max(1, len(points) - 1), min(-3.0, min(heights)), max(1.0, max(heights))
        labels = "0", _("{count} tokens back", count=len(points) - 1)
        chart = draw_chart((Curve(points, scene.family),), (), bounds, labels, width, height - 1)
        return [[(_("log₁₀ of the gradient's size"), "dim")], *chart]

    def values(self, scene: Scene) -> Any:
        chance, found, word, _spaced = _measured(scene)
        return {
            "word": word,
            "probability": chance,
            "earlier": found,
            "gradient": _gradients(scene),
        }

    def press(self, scene: Scene, key: str) -> Any:
        if key in DOWN and (found := _measured(scene)):
            return scene.moved(back=clamp(scene.place.back + DOWN[key], len(found[1])))
        return super().press(scene, key)
