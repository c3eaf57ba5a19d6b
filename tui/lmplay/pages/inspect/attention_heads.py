"""Every head at a glance, with what it does in general."""

import numpy as np

from lmcore.inference.reader import Reader
from lmcore.inspection.activations import HeadScores, score_heads
from lmcore.inspection.edits import Edit
from lmcore.language import _
from lmplay.drawing.lines import Line, beside, left, spread, window
from lmplay.engine.query import Query
from lmplay.pages.inspect.attention_matrix import head_title
from lmplay.pages.inspect.view import Scene
lazy from lmplay.drawing.theme import heat

SHADES = " ·░▒▓█"


class ScoreHeads(Query[HeadScores], frozen=True):
    def answer(self, reader: Reader) -> HeadScores:
        return score_heads(reader)


def thumbnail(weights: np.ndarray, rows: int, columns: int, family: str) -> list[Line]:
    """A cell is the most attention that one of its queries gives to all of its keys."""
    tokens = len(weights)
    row_starts, column_starts = (np.arange(n) * tokens // n for n in (rows, columns))
    by_keys = np.add.reduceat(weights, column_starts, axis=1)
    pooled = np.maximum.reduceat(by_keys, row_starts, axis=0)
    levels = np.ceil(pooled.clip(0, 1) * (len(SHADES) - 1) - 1e-6).astype(int)
    return [[("".join(SHADES[n] for n in row), f"{family} on:panel")] for row in levels.tolist()]


def draw_heads(scene: Scene, width: int, height: int) -> list[Line]:
    config, scores = scene.config, scene.ask(ScoreHeads())
    tables = [(_("prev"), scores.previous), (_("ind"), scores.induction)] if scores else []
    says = [(_("prev: looks one token back. ind: at what followed last time"), "dim")]
    heads = window(config.heads, scene.head, (width + 1) // 19)
    layers = window(config.layers, scene.layer, (height - 1) // 3)
    gap = height // len(layers) > 3
    tall = max(1, (height - 1 + gap) // len(layers) - gap)
    wide = min(width // len(heads), 2 * tall + 16) - 1
    lines = [spread(says, head_title(scene), width)]
    for layer in layers:
        blocks, weights = [], scene.site("attention", layer)
        for head in heads:
            here = (layer, head) == (scene.layer, scene.head)
            silenced = Edit("silence_head", layer, head) in scene.edits
            off = (" " + _("off")) * silenced
            name = f"{'▸' if here else ' '}{layer + 1}.{head + 1}{off} "
            facts: list[Line] = [[(name, "bold reverse" if here else "bad" * silenced)]]
            for label, table in tables:
                score = table[layer, head]
                style = heat(scene.family, score) + " dim" * bool(score < 0.2)
                facts.append([*left(label, 5, style), (f"{score:.2f}", style)])
            picture = thumbnail(weights[head], tall, max(1, wide - 11), scene.family)
            blocks.append((beside([(picture, wide - 11), (facts, 10)], gap=1), wide))
        lines += [*beside(blocks, gap=1), *[[]] * gap]
    return lines
