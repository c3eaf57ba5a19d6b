"""Attention, at three zoom levels: every head, one head's lines or grid, and one row's sums."""

from lmcore.inspection.edits import Edit
from lmcore.language import later
from lmplay.drawing.lines import Line
from lmplay.pages.inspect.attention_heads import ScoreHeads, at_the_strongest, draw_heads, next_head
from lmplay.pages.inspect.attention_lines import draw_one_head
from lmplay.pages.inspect.attention_matrix import draw_matrix, key_of
from lmplay.pages.inspect.attention_row import STAGES, draw_row, stage_of
from lmplay.pages.inspect.view import ACROSS, DOWN, PARTS, Action, Scene, View, clamp

HEADS, MATRIX, ROW = range(3)


def _zoom(scene: Scene) -> int:
    """A guest reports its weights, but not the arithmetic behind them."""
    return min(scene.place.zoom, ROW if scene.trace.has("products") else MATRIX)


class Attention(View):
    title = later("Attention")
    needs = "attention"
    keys = {
        "⏎ ⌫": later("zoom"),
        "g": later("as a grid"),
        "x": later("silence"),
        "[ ]": later("layer"),
        ", .": later("head"),
        "d": later("drop √d"),
    }

    def hints(self, scene: Scene) -> dict[str, str]:
        arrows = [
            {"↑↓": later("head"), "←→": later("token")},
            {"↑↓": later("token")} | ({} if scene.place.lines else {"←→": later("key")}),
            {"↑↓": later("step"), "←→": later("query")},
        ]
        idle = "xd" * (not scene.trace.has("mix")) + "g" * (_zoom(scene) != MATRIX)
        keys = self.keys | ({} if scene.place.lines else {"g": later("as lines")})
        return arrows[_zoom(scene)] | {key: does for key, does in keys.items() if key not in idle}

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        one_head = draw_one_head if scene.place.lines else draw_matrix
        return (draw_heads, one_head, draw_row)[_zoom(scene)](scene, width, height)

    def values(self, scene: Scene) -> object:
        scores, layers = scene.ask(ScoreHeads()), range(scene.config.layers)
        rows = filter(scene.trace.has, ("queries", "products", "scores", "mix"))
        return {
            "weights": [scene.site("attention", layer).tolist() for layer in layers],
            **{name: [scene.site(name, n)[:, scene.at].tolist() for n in layers] for name in rows},
            "previous_token": scores and scores.previous.tolist(),
            "induction": scores and scores.induction.tolist(),
        }

    def press(self, scene: Scene, key: str) -> Action:
        zoom = _zoom(scene)
        scene = at_the_strongest(scene) if zoom == HEADS else scene
        if zoom == HEADS and key in DOWN:
            return next_head(scene, DOWN[key])
        if key == "g":
            return scene.moved(zoom=MATRIX, lines=zoom != MATRIX or not scene.place.lines)
        if key in PARTS:
            return scene.moved(head=(scene.head + PARTS[key]) % scene.config.heads, item=1)
        if key in ("enter", "backspace"):
            return scene.moved(zoom=clamp(zoom + (1 if key == "enter" else -1), 3))
        if key == "x" and scene.trace.has("mix"):
            return Edit("silence_head", scene.layer, scene.head)
        if key == "d" and scene.trace.has("mix"):
            return Edit("unscaled")
        if zoom == MATRIX and key in DOWN:
            return scene.stepped(DOWN[key])
        if zoom == MATRIX and not scene.place.lines and key in ("left", "right", "home", "end"):
            back = scene.at - clamp(key_of(scene) + ACROSS[key], scene.after)
            return scene.moved(back=back % len(scene.trace))
        if zoom == ROW and key in DOWN:
            return scene.moved(stage=clamp(stage_of(scene) + DOWN[key], len(STAGES)))
        return super().press(scene, key)
