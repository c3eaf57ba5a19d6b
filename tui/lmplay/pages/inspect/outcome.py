"""The lines under every view: the guesses at this token, before and after any edits."""

from lmcore.inference.candidates import likeliest
from lmcore.language import _
from lmcore.models.protocol import Floats
from lmplay.drawing.lines import Line, cells, left, spread
from lmplay.drawing.plain import fine_percent, percent
from lmplay.pages.inspect.view import Scene


def draw_outcome(scene: Scene, width: int) -> list[Line]:
    trace = scene.trace
    if trace.unedited is None:
        return [_guesses(scene, _("next"), trace.probabilities[scene.at], width)]
    return [
        _guesses(scene, _("before"), trace.unedited[scene.at], width),
        _guesses(scene, _("after"), trace.probabilities[scene.at], width, "bad"),
    ]


def _guesses(
    scene: Scene, title: str, probabilities: Floats, width: int, style: str = "dim"
) -> Line:
    target = scene.trace.tokens[scene.at + 1]
    figure = f" {fine_percent(float(probabilities[target]))}"
    end = [
        (" │ ", "faint"),
        (scene.label(scene.at + 1), "underline"),
        (figure.ljust(9), f"bold {scene.family}"),
    ]
    line, room = (
        left(title, 7, style),
        width - 7 - sum(cells(t) for t, _ in end),
    )
    for token in likeliest(probabilities, 12):
        name, chance = scene.name_of(token), f" {percent(float(probabilities[token]))}  "
        if (room := room - cells(name) - len(chance)) >= 0:
            line += [(name, ""), (chance, "dim")]
    return [(text, f"{style} on:panel") for text, style in spread(line, end, width)]
