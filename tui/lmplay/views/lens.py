"""Layers: the best guess after each layer, known as the logit lens."""

from typing import Any

from lmcore.analysis.candidates import likeliest
from lmcore.analysis.trace import Trace
from lmcore.analysis.vectors import lens
from lmcore.language import _, later
from lmplay.plain import fine_percent, percent
from lmplay.views.view import Scene, View, sentence, text_rows, working
from lmplay.widgets.lines import Line, bar, fit, left, right, window


def _guesses(scene: Scene) -> Any:
    return scene.need_here("lens", lens)


class Lens(View):
    name = "layers"
    title = later("Layers")

    def fits(self, trace: Trace) -> bool:
        return "1.output" in trace.sites or trace.has("products")

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        says = _("What the model would guess if it stopped after each layer (the logit lens)")
        lines = [[(says, "dim")], *sentence(scene, width, text_rows(height)), []]
        if (guesses := _guesses(scene)) is None:
            return lines + working()
        target = scene.trace.tokens[scene.at + 1]
        lines.append(
            [
                *left(_("layer"), 7, "dim"),
                *fit([(scene.label(scene.at + 1), "underline")], 26),
                (_("best guesses"), "dim"),
            ]
        )
        for layer in window(len(guesses), scene.layer, height - len(lines)):
            chance = float(guesses[layer, target])
            line = [*left(f"{layer + 1:>3}", 7, "bold"), bar(chance, 8, scene.family)]
            line += [
                *right(fine_percent(chance), 9),
                *left(f" #{(guesses[layer] > chance).sum() + 1:,}", 9, "dim"),
            ]
            for token in likeliest(guesses[layer], max(1, (width - 33) // 15)):
                line += left(scene.name_of(token), 9, f"bold {scene.family}" * (token == target))
                line += [*right(percent(guesses[layer, token]), 5, "dim"), (" ", "")]
            lines.append(line[:-1])
        return lines

    def values(self, scene: Scene) -> Any:
        label = scene.trace.tokenizer.label
        return [[[label(t), float(row[t])] for t in likeliest(row, 10)] for row in _guesses(scene)]
