"""Layers: the best guess after each layer, known as the logit lens."""

from typing import Any

from lmcore.inference.candidates import likeliest
from lmcore.inspection.trace import Trace
from lmcore.inspection.vectors import best_by_layer, lens
from lmcore.language import _, later
from lmplay.drawing.lines import Line, bar, fit, left, right, rule, window
from lmplay.drawing.plain import fine_percent, percent
from lmplay.drawing.theme import heat
from lmplay.pages.inspect.view import Scene, View, recent_trace, sentence, text_rows, working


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
                (" " + _("best guesses"), "dim"),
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
                name = fit([(scene.name_of(token), f"bold {scene.family}" * (token == target))], 9)
                line += [(" ", ""), *right(percent(guesses[layer, token]), 4, "dim"), (" ", "")]
                line += name
            lines.append(line)
        rows = height - len(lines) - 2
        return [*lines, [], *self.every_token(scene, width, rows)] if rows >= 3 else lines

    def every_token(self, scene: Scene, width: int, rows: int) -> list[Line]:
        text, guess = scene.trace.text, scene.trace.guess
        found = scene.need(
            "best", (text, guess), lambda r: [best_by_layer(r, recent_trace(r, text, guess))]
        )
        lines = [rule(_("Each layer's best guess after each token"), width)]
        wide = max(12, min(18, (width - 14) // scene.trace.config.layers))
        if rows > 8:
            layers = (_("layer {layer}", layer=n + 1) for n in range(scene.trace.config.layers))
            lines.append([(" " * 14, ""), *(s for name in layers for s in left(name, wide, "dim"))])
        for at in window(len(found or ()), scene.at, rows + 1 - len(lines)):
            line = left(scene.label(at), 13, "bold reverse" * (at == scene.at))
            for token, chance in found[at]:
                style = heat(scene.family, chance**0.5)
                came = " bold underline" * (token == scene.trace.tokens[at + 1])
                name = [(scene.name_of(token), style + came)]
                line += [(" ", ""), *fit(name, wide - 6, style), *right(percent(chance), 5, style)]
            lines.append(line)
        return lines

    def values(self, scene: Scene) -> Any:
        label = scene.trace.tokenizer.label
        return [[[label(t), float(row[t])] for t in likeliest(row, 10)] for row in _guesses(scene)]
