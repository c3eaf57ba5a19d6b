"""Router: which experts a token goes to, and why."""

from dataclasses import asdict

import numpy as np

from lmcore.inference.reader import Reader
from lmcore.inspection.activations import ExpertUsage, expert_usage, stories
from lmcore.inspection.edits import Edit
from lmcore.language import _, later
from lmcore.text.percent import percent
from lmplay.drawing.lines import Line, Span, bar, left, restyle, right, rule, spread, window
from lmplay.drawing.plain import listed
from lmplay.engine.query import Query
from lmplay.pages.inspect.view import (
    DOWN,
    Action,
    Scene,
    View,
    sentence,
    text_rows,
)
lazy from lmplay.drawing.theme import series

NARROW = 6  # cells of a bar, in a window that has no room for each token's share
TEMPERATURES = (0.1, 0.5, 2.0, 10.0)


class Usage(Query[list[list[ExpertUsage]]], frozen=True):
    """By layer and expert, over the built-in stories."""

    def answer(self, reader: Reader) -> list[list[ExpertUsage]]:
        return expert_usage(reader, stories(reader.bundle.tokenizer))


def _edited_value(scene: Scene, kind: str) -> float:
    return next((edit.value for edit in scene.edits if edit.kind == kind), 0)


def _heading(bar_width: int) -> Line:
    heading = _("expert|logit|softmax|weight|load|chance|commonest in the stories")
    first, *names, last = heading.split("|")
    line = left(first, 6)
    for name, width in zip(names, (7, 9, bar_width + 8, 6, 7 * (bar_width > NARROW)), strict=True):
        line += right(name, width)
    return restyle([*line, ("  " + last, "")], "dim")


class Router(View):
    title = later("Router")
    needs = "gates"
    keys = {
        "[ ]": later("layer"),
        "↑↓": later("expert"),
        "x": later("ban"),
        "f": later("force"),
        "t": later("temperature"),
        "n": later("top-k"),
    }

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        config = scene.config
        chosen, weights = (scene.site(name)[scene.at].tolist() for name in ("chosen", "weights"))
        shares = [
            _("expert {expert} ({share})", expert=expert + 1, share=percent(weight))
            for expert, weight in zip(chosen, weights, strict=True)
        ]
        says = _("“{token}” goes to {experts}.", token=scene.word(scene.at), experts=listed(shares))
        title = " " + _("layer {layer}/{layers}", layer=scene.layer + 1, layers=config.layers)
        lines = [spread([(says, "bold")], [(title, "bold moe")], width)]
        lines.append([(_("Under each token is the number of its first expert"), "dim")])
        lines += self.routed(scene, scene.layer, width, text_rows(height))
        wide = NARROW if width < 120 else 24
        lines.append(_heading(wide))
        experts = window(config.experts, scene.row(config.experts), height - len(lines) - 2)
        lines += [self.expert(scene, expert, wide) for expert in experts]
        lines += [self.mix(scene) if scene.trace.has("answers") else [], self.path(scene)]
        rows = min(5, (height - len(lines)) // config.layers - 2)
        for layer in range(config.layers) if rows > 1 else ():  # where there is room, every layer
            lines += [[], rule(_("Layer {layer}", layer=layer + 1), width)]
            lines += self.routed(scene, layer, width, rows)
        return lines

    def routed(self, scene: Scene, layer: int, width: int, height: int) -> list[Line]:
        first = scene.site("chosen", layer)[:, 0].tolist()

        def under(at: int, cells: int) -> Span:
            number = str(first[at] + 1)
            return number.ljust(cells, "─") if len(number) <= cells else "+", series(first[at])

        return sentence(scene, width, height, lambda at: series(first[at]), under)

    def expert(self, scene: Scene, expert: int, bar_width: int) -> Line:
        logit, gate = (scene.site(name)[scene.at, expert] for name in ("router_logits", "gates"))
        chosen, weights = (scene.site(name)[scene.at].tolist() for name in ("chosen", "weights"))
        weight = weights[chosen.index(expert)] if expert in chosen else None
        mark = "▸" if expert == scene.row(scene.config.experts) else " "
        style, colour = "bold" if weight else "dim", series(expert)
        line = left(f"{mark} {expert + 1}", 5, f"bold {colour}")
        line += right(_("barred") if logit < -50 and not gate else f"{logit:.2f}", 8, style)
        line += [*right(f"{gate:.4f}", 9, style), (" ", ""), bar(gate, bar_width, colour)]
        line += right("" if weight is None else f"{weight:.4f}", 7, style)
        if layers := scene.ask(Usage()):
            usage = layers[scene.layer][expert]
            roomy = bar_width > NARROW
            line += right(percent(usage.load), 6, "dim")
            line += [*right(percent(usage.chance), 7 * roomy, "dim"), (" ", "")]
            for token, share in usage.tokens:
                line += [(" " + scene.name_of(token), ""), (f" {percent(share)}" * roomy, "dim")]
        return line

    def mix(self, scene: Scene) -> Line:
        at, line = scene.at, left(_("mix"), 6, "dim")
        weights, sizes = (
            scene.site("weights")[at],
            np.linalg.norm(scene.site("answers")[at], axis=-1),
        )
        for rank, expert in enumerate(scene.site("chosen")[at].tolist()):
            term = _("{weight:.3f} × expert {expert}", weight=weights[rank], expert=expert + 1)
            size = _("({length:.1f} long)", length=sizes[rank])
            line += [(" + " * bool(rank), "dim"), (term, series(expert)), (" " + size, "dim")]
        mixed = _("→ {length:.1f} long", length=np.linalg.norm(scene.site("mixed")[at]))
        return [*line, (" " + mixed, "dim")]

    def path(self, scene: Scene) -> Line:
        line = left(_("path"), 6, "dim")
        for layer in range(scene.config.layers):
            name = " → " * bool(layer) + _("layer {layer}:", layer=layer + 1)
            chosen = scene.site("chosen", layer)[scene.at].tolist()
            line.append((name, "bold" if layer == scene.layer else "dim"))
            line += [(f" {expert + 1}", series(expert)) for expert in chosen]
        return line

    def values(self, scene: Scene) -> object:
        label, names = scene.trace.tokenizer.label, ("router_logits", "gates", "chosen", "weights")
        found = []
        for layer, usage in enumerate(scene.ask(Usage()) or []):
            experts = [asdict(e) | {"tokens": [[label(t), s] for t, s in e.tokens]} for e in usage]
            found.append({n: scene.site(n, layer).tolist() for n in names} | {"experts": experts})
        return found

    def press(self, scene: Scene, key: str) -> Action:
        config, expert = scene.config, scene.row(scene.config.experts)
        if key in DOWN:
            return scene.next_row(DOWN[key], config.experts)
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
            now = _edited_value(scene, "temperature")
            return Edit("temperature", value=next((t for t in TEMPERATURES if t > now), now))
        if key == "n":
            now, ring = _edited_value(scene, "top_k"), {1, 2, 4, config.experts} - {config.top_k}
            more = (k for k in ring if now < k <= config.experts)
            return Edit("top_k", value=min(more, default=now))
        return super().press(scene, key)
