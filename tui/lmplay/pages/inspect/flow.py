"""Flow: the model as a diagram, with one token's real numbers at each stop."""

from lmcore.inference.reader import Reader
from lmcore.inspection.flow import Stop, stops_of
from lmcore.inspection.trace import Trace
from lmcore.language import _, later
from lmcore.text.percent import fine_percent, percent
from lmplay.drawing.lines import Line, beside, left, right, window
from lmplay.drawing.plain import signed
from lmplay.pages.inspect.flow_stops import draw_stop, title_of
from lmplay.pages.inspect.view import DOWN, Action, Scene, TokenQuery, View, sentence, working

DIAGRAM = 39  # cells


class Stops(TokenQuery[list[Stop]], frozen=True):
    def answer(self, reader: Reader) -> list[Stop]:
        return stops_of(reader, self.trace(reader), self.at)


def stop_of(scene: Scene, layer: int) -> int:
    """The row of a layer's feed-forward network."""
    return 4 + ("position" in scene.trace.sites) + 2 * layer


def _answer(scene: Scene, stops: list[Stop]) -> str:
    most = max((stop for stop in stops if stop.push is not None), key=lambda stop: stop.push or 0)
    message = _("From “{token}” to “{word}” ({chance}): the largest push is from {part}.")
    if scene.trace.classes:
        message = _("From the text to “{word}” ({chance}): the largest push is from {part}.")
    return message.format(
        token=scene.word(scene.at),
        word=scene.word(scene.after),
        chance=fine_percent(stops[-1].chance or 0),
        part=_("the bias") if most.kind == "logits" else title_of(most),
    )


def _joint(stop: Stop) -> str:
    """A part adds to the stream that runs past it, or else takes the stream's place."""
    if stop.kind in ("text", "word"):
        return "┌─" if stop.kind == "text" else "└▶"
    adds = (len(stop.added) and stop.kind != "embedding") or (stop.kind == "order" and stop.layer)
    return "├+" if adds else "▼ "


def _row(scene: Scene, stop: Stop, chosen: bool) -> Line:
    name = left(" " + title_of(stop), 16, "bold reverse" * chosen)
    line = [(_joint(stop), scene.family), *name]
    line += [*right("" if stop.push is None else signed(stop.push), 6), (" ", "")]
    for token, chance in stop.guesses[:1]:
        style = f"bold {scene.family}" if token == scene.target else "dim"
        line += [*right(scene.word_of(token), 9, style), *right(percent(chance), 5, style)]
    return line


def _diagram(scene: Scene, stops: list[Stop], chosen: int, height: int) -> list[Line]:
    headings = [*right(_("push"), 6, "dim"), *right(_("guess so far"), 15, "dim")]
    rows = [_row(scene, stop, row == chosen) for row, stop in enumerate(stops)]
    if height > len(stops):
        pipe: list[Line] = [[("│", scene.family)]] * (height >= 2 * len(stops))
        return [left("", 18) + headings, rows[0], *(r for row in rows[1:] for r in (*pipe, row))]
    shown = window(len(stops), chosen, height)  # the text's own row has room for the headings
    first = left("⋮", 18, scene.family) if shown.start else rows[0][:3]
    return [first + headings, *rows[shown.start + 1 : shown.stop]]


class Flow(View):
    title, general, at_the_guess = later("Flow"), True, True
    keys = {"↑↓": later("walk"), "⏎": later("open")}

    def fits(self, trace: Trace) -> bool:
        return any(map(trace.has, ("embedding", "counted", "listed")))

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        if not (stops := scene.ask(Stops(*scene.here))):
            return working()
        gap: list[Line] = [[]] * (height >= 24)
        lines = [
            *gap,
            [(_answer(scene, stops), "bold")],
            *sentence(scene, width, 1, marked=not scene.trace.classes),
            *gap,
        ]
        chosen, rows = scene.row(len(stops)), height - len(lines)
        diagram, wide = _diagram(scene, stops, chosen, rows), 2 if width < 110 else 6
        room = min(100, width - DIAGRAM - wide)
        detail = draw_stop(scene, stops, chosen, room, rows)
        return lines + beside([(diagram, DIAGRAM), (detail, room)], wide)

    def values(self, scene: Scene) -> object:
        label = scene.trace.output_label
        return [
            {
                name: getattr(stop, name)
                for name in ("kind", "layer", "parameters", "push", "chance")
            }
            | {"size": len(stop.values), "guesses": [[label(t), p] for t, p in stop.guesses]}
            for stop in scene.ask(Stops(*scene.here)) or []
        ]

    def press(self, scene: Scene, key: str) -> Action:
        if not (stops := scene.ask(Stops(*scene.here))):
            return super().press(scene, key)
        if key in DOWN:
            return scene.next_row(DOWN[key], len(stops))
        stop = stops[scene.row(len(stops))]
        views = {"tokens": "tokenizer", "embedding": "words", "attention": "attention"}
        views |= {"experts": "router", "recurrent": "gates", "order": "counts", "word": "why"}
        if key == "enter" and stop.kind in views:
            return scene.moved(view=views[stop.kind], layer=stop.layer, item=0, zoom=0)
        return super().press(scene, key)
