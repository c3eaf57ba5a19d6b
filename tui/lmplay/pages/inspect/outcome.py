"""The lines under every view: the guesses at this token, before and after any edits."""

from lmcore.inference.candidates import likeliest
from lmcore.language import _
from lmcore.models.protocol import Floats
from lmcore.text.percent import fine_percent
from lmplay.drawing.column import draw_guesses
from lmplay.drawing.lines import Line, left, restyle, shortened, spread, width_of
from lmplay.pages.inspect.view import Scene


def draw_outcome(scene: Scene, width: int) -> list[Line]:
    def row(title: str, style: str, probabilities: Floats) -> Line:
        figure = f" {fine_percent(float(probabilities[scene.target]))}".ljust(9)
        end = [
            (" │ ", "faint"),
            (
                shortened(
                    scene.name_of(scene.target)
                    if scene.trace.classes
                    else scene.label(scene.after),
                    24,
                ),
                "underline",
            ),
        ]
        end.append((figure, f"bold {scene.family}"))
        best = ((scene.name_of(t), float(probabilities[t])) for t in likeliest(probabilities, 12))
        start = left(title, 6, style) + draw_guesses(best, width - 7 - width_of(end))
        return restyle(spread(start, end, width), "on:panel")

    now, unedited = scene.trace.probabilities[scene.at], scene.trace.unedited
    if unedited is None:
        title = {"fill": _("gap"), "classify": _("label")}.get(scene.trace.task, _("next"))
        return [row(title, "dim", now)] * (scene.trace.task != "vectors")
    return [row(_("before"), "dim", unedited[scene.at]), row(_("after"), "bad", now)]
