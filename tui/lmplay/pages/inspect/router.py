"""Router: which experts a token goes to, and why."""

from dataclasses import asdict
from typing import Any

import numpy as np

from lmcore.inspection.activations import ExpertUsage, expert_usage, stories
from lmcore.inspection.edits import Edit
from lmcore.inspection.trace import Trace
from lmcore.language import _, later
from lmplay.drawing.lines import Line, bar, left, restyle, right, rule, spread, window
from lmplay.drawing.plain import percent
from lmplay.drawing.theme import series
from lmplay.pages.inspect.view import DOWN, Scene, View, clamp, sentence, text_rows
from lmplay.state.session import Place

TEMPERATURES = (0.1, 0.5, 2.0, 10.0)
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def _habits(scene: Scene) -> list[list[ExpertUsage]] | None:
    return scene.need("experts", None, lambda r: [expert_usage(r, stories(r.bundle.tokenizer))])


def _heading(bar_width: int) -> Line:
    first, *names, last = _(
        "expert|logit|softmax|weight|load|chance|commonest in the stories"
    ).split("|")
    line = left(first, 6)
    for name, width in zip(names, (7, 9, bar_width + 8, 6, 7), strict=True):
        line += right(name, width)
    return restyle([*line, ("  " + last, "")], "dim")


class Router(View):
    name = "router"
    title = later("Router")
    keys = {
        "[ ]": later("layer"),
        "↑↓": later("expert"),
        "x": later("ban"),
        "f": later("force"),
        "t": later("temperature"),
        "n": later("top-k"),
    }

    def fits(self, trace: Trace) -> bool:
        return trace.has("gates")

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        config, at = scene.trace.config, scene.at
        chosen, weights = scene.site("chosen")[at].tolist(), scene.site("weights")[at].tolist()
        says = _(
            "A token goes to its top {count} experts; its number is its first choice",
            count=len(chosen),
        )
        title = [
            (
                " " + _("layer {layer}/{layers}", layer=scene.layer + 1, layers=config.layers),
                "bold moe",
            )
        ]
        lines = [spread([(says, "dim")], title, width)]
        lines += self.routed(scene, scene.layer, width, text_rows(height))
        wide, habits = 6 if width < 120 else 24, _habits(scene)
        lines.append(_heading(wide))
        current = clamp(scene.place.item, config.experts)
        for expert in window(config.experts, current, height - len(lines) - 2):
            logit, gate = scene.site("router_logits")[at, expert], scene.site("gates")[at, expert]
            weight = weights[chosen.index(expert)] if expert in chosen else None
            style = "bold" if weight else "dim"
            line = left(
                f"{'▸' if expert == current else ' '} {expert + 1}", 5, f"bold {series(expert)}"
            )
            line += right(_("barred") if logit < -50 and not gate else f"{logit:.2f}", 8, style)
            line += [*right(f"{gate:.4f}", 9, style), (" ", ""), bar(gate, wide, series(expert))]
            line += right("" if weight is None else f"{weight:.4f}", 7, style)
            if habits:
                habit = habits[scene.layer][expert]
                line += [
                    *right(percent(habit.load), 6, "dim"),
                    *right(percent(habit.chance), 7, "dim"),
                    (" ", ""),
                ]
                for token, share in habit.tokens:
                    line += [(" " + scene.name_of(token), ""), (f" {percent(share)}", "dim")]
            lines.append(line)
        lines += [self.mix(scene) if scene.trace.has("answers") else [], self.path(scene)]
        rows = min(5, (height - len(lines)) // config.layers - 2)
        for layer in range(config.layers) if rows > 0 else ():  # where there is room, every layer
            lines += [
                [],
                rule(_("Layer {layer}", layer=layer + 1), width),
                *self.routed(scene, layer, width, rows),
            ]
        return lines

    def routed(self, scene: Scene, layer: int, width: int, height: int) -> list[Line]:
        first = scene.site("chosen", layer)[:, 0].tolist()
        return sentence(
            scene,
            width,
            height,
            lambda token: series(first[token]),
            lambda token: str(first[token] + 1).translate(_RAISED),
        )

    def mix(self, scene: Scene) -> Line:
        at, line = scene.at, left(_("mix"), 6, "dim")
        sizes = np.linalg.norm(scene.site("answers")[at], axis=-1)
        for rank, expert in enumerate(scene.site("chosen")[at].tolist()):
            term = _(
                "{weight:.3f} × expert {expert}",
                weight=scene.site("weights")[at, rank],
                expert=expert + 1,
            )
            line += [
                (" + " * bool(rank), "dim"),
                (term, series(expert)),
                (" " + _("({length:.1f} long)", length=sizes[rank]), "dim"),
            ]
        mixed = _("→ {length:.1f} long", length=np.linalg.norm(scene.site("mixed")[at]))
        return [*line, (" " + mixed, "dim")]

    def path(self, scene: Scene) -> Line:
        line = left(_("path"), 6, "dim")
        for layer in range(scene.trace.config.layers):
            line.append(
                (
                    " → " * bool(layer) + _("layer {layer}:", layer=layer + 1),
                    "bold" if layer == scene.layer else "dim",
                )
            )
            line += [
                (f" {e + 1}", series(e)) for e in scene.site("chosen", layer)[scene.at].tolist()
            ]
        return line

    def values(self, scene: Scene) -> Any:
        label, names = scene.trace.tokenizer.label, ("router_logits", "gates", "chosen", "weights")
        return [
            {name: scene.site(name, layer).tolist() for name in names}
            | {
                "experts": [
                    asdict(e) | {"tokens": [[label(t), s] for t, s in e.tokens]} for e in experts
                ]
            }
            for layer, experts in enumerate(_habits(scene) or [])
        ]

    def press(self, scene: Scene, key: str) -> Place | Edit | None:
        config = scene.trace.config
        expert = clamp(scene.place.item, config.experts)
        if key in DOWN:
            return scene.moved(item=clamp(expert + DOWN[key], config.experts))
        if not scene.trace.has("answers"):  # a guest cannot be edited
            return super().press(scene, key)
        if key == "x":
            ban = Edit("ban_expert", scene.layer, expert)
            last = scene.site("gates")[:, expert].min() == 1 and ban not in scene.edits
            return None if last else ban  # a token must go somewhere
        if key == "f":
            return Edit("force_expert", scene.layer, expert)
        # These two go round their values; giving the last again takes the edit off.
        if key == "t":
            now = scene.edit_value("temperature", 0)
            return Edit("temperature", value=next((t for t in TEMPERATURES if t > now), now))
        if key == "n":
            now, ring = scene.edit_value("top_k", 0), {1, 2, 4, config.experts} - {config.top_k}
            return Edit(
                "top_k", value=min((k for k in ring if now < k <= config.experts), default=now)
            )
        return super().press(scene, key)
