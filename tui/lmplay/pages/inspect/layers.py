"""Layers: the best guess after each layer, known as the logit lens."""

from lmcore.inference.candidates import likeliest
from lmcore.inference.reader import Reader
from lmcore.inspection.trace import Trace
from lmcore.inspection.vectors import best_by_layer, lens
from lmcore.language import _, later
from lmcore.models.protocol import Floats
from lmcore.text.percent import fine_percent, percent
from lmplay.drawing.lines import Line, bar, evenly, fit, left, right, rule, window
from lmplay.pages.inspect.view import (
    Scene,
    TokenQuery,
    TraceQuery,
    View,
    sentence,
    text_rows,
    working,
)
lazy from lmplay.drawing.theme import heat


class LogitLens(TokenQuery[Floats], frozen=True):
    def answer(self, reader: Reader) -> Floats:
        return lens(reader, self.trace(reader), self.at)


class BestByLayer(TraceQuery[list[list[tuple[int, float]]]], frozen=True):
    def answer(self, reader: Reader) -> list[list[tuple[int, float]]]:
        return best_by_layer(reader, self.trace(reader))


def _answer(scene: Scene, guesses: Floats) -> str:
    word, leads = scene.word(scene.after), guesses.argmax(axis=1) == scene.target
    if not leads[-1]:
        rank = (guesses[-1] > guesses[-1, scene.target]).sum() + 1
        return _("After the last layer, “{word}” is guess number {rank:,}.", word=word, rank=rank)
    since = next(layer for layer in range(len(leads)) if leads[layer:].all())
    return _("“{word}” is the best guess from layer {layer} on.", word=word, layer=since + 1)


class Layers(View):
    title, at_the_guess = later("Layers"), True

    def fits(self, trace: Trace) -> bool:
        return "1.output" in trace.sites or trace.has("products")

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        if (guesses := scene.ask(LogitLens(*scene.here))) is None:
            return working()
        says = _("What the model would guess if it stopped after each layer (the logit lens)")
        lines = [[(_answer(scene, guesses), "bold")], [(says, "dim")]]
        lines += [*sentence(scene, width, text_rows(height), marked=not scene.trace.classes), []]
        target = fit([(scene.label(scene.after), "underline")], 26)
        lines.append([*left(_("layer"), 7, "dim"), *target, (" " + _("best guesses"), "dim")])
        for layer in evenly(len(guesses), height - len(lines)):
            chance = float(guesses[layer, scene.target])
            rank = (guesses[layer] > chance).sum() + 1
            line = [*left(f"{layer + 1:>3}", 7, "bold"), bar(chance, 8, scene.family)]
            line += right(fine_percent(chance), 9) + left(f" #{rank:,}", 9, "dim")
            for token in likeliest(guesses[layer], max(1, (width - 33) // 15)):
                style = f"bold {scene.family}" * (token == scene.target)
                line += [(" ", ""), *right(percent(guesses[layer, token]), 4, "dim"), (" ", "")]
                line += fit([(scene.name_of(token), style)], 9)
            lines.append(line)
        rows = 0 if scene.trace.deciding else height - len(lines) - 2
        return [*lines, [], *self.every_token(scene, width, rows)] if rows >= 3 else lines

    def every_token(self, scene: Scene, width: int, rows: int) -> list[Line]:
        found = scene.ask(BestByLayer(scene.trace.text, scene.trace.guess)) or []
        lines = [rule(_("Each layer's best guess after each token"), width)]
        shown = evenly(scene.config.layers, (width - 14) // 12)
        wide = min(18, (width - 14) // len(shown))
        if rows > 8:
            layers = (_("layer {layer}", layer=n + 1) for n in shown)
            lines.append([(" " * 14, ""), *(s for name in layers for s in left(name, wide, "dim"))])
        for at in window(len(found), scene.at, rows + 1 - len(lines)):
            line = left(scene.label(at), 13, "bold reverse" * (at == scene.at))
            for token, chance in (found[at][layer] for layer in shown):
                style = heat(scene.family, chance**0.5)
                came = " bold underline" * (token == scene.trace.tokens[at + 1])
                name = [(scene.name_of(token), style + came)]
                line += [(" ", ""), *fit(name, wide - 6, style), *right(percent(chance), 5, style)]
            lines.append(line)
        return lines

    def values(self, scene: Scene) -> object:
        label, guesses = scene.trace.output_label, scene.ask(LogitLens(*scene.here))
        rows = [] if guesses is None else list(guesses)
        return [[[label(t), float(row[t])] for t in likeliest(row, 10)] for row in rows]
