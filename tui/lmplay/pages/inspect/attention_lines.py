"""One head's attention as lines between words, as in BertViz (Vig 2019)."""

import numpy as np

from lmcore.language import _
from lmcore.text.percent import percent
from lmplay.drawing.braille import Stroke, draw_strokes
from lmplay.drawing.lines import Line, cells, left, right, spread
from lmplay.pages.inspect.attention_matrix import gives, head_title
from lmplay.pages.inspect.view import Scene

FAINTEST = 0.04  # of the chosen token's lines
STRONG = 0.2
OTHERS = 0.5  # of any other token's


def _rows(scene: Scene, height: int) -> list[int]:
    """The tokens that it looks at most, and then its neighbours."""
    weights = scene.site("attention")[scene.head, scene.at]
    heavy = [key for key in np.argsort(-weights)[:5].tolist() if weights[key] >= FAINTEST]
    near = sorted(
        range(len(scene.trace)), key=lambda n: abs(n - scene.at) * (1 + 2 * (n > scene.at))
    )
    return sorted(list(dict.fromkeys([scene.at, *heavy, *near]))[: max(1, height)])


def draw_lines(scene: Scene, width: int, height: int) -> list[Line]:
    """Each token on the left looks at some on the right. The chosen one's lines stand out."""
    weights, at, shown = scene.site("attention")[scene.head], scene.at, _rows(scene, height - 1)
    names = ["…" * (n > 0 and n - 1 not in shown) + scene.word(n) for n in shown]
    margin, spacing = (
        min(max(map(cells, names)), 12, (width - 12) // 2),
        1 + (height > 2 * len(shown)),
    )
    strokes = []
    for start, end in np.ndindex(len(shown), len(shown)):
        weight, chosen = float(weights[shown[start], shown[end]]), shown[start] == at
        if weight >= (FAINTEST if chosen else OTHERS) and (chosen or width >= 40):
            style = "faint" if not chosen else f"bold {scene.family}" if weight >= STRONG else "dim"
            thick = chosen and weight >= STRONG
            strokes.append(Stroke(start * spacing, end * spacing, style, weight + chosen, thick))
    between = draw_strokes(strokes, width - 2 * margin - 7, spacing * len(shown))
    lines = [spread([(_("this token"), "dim")], [(_("looks at"), "dim"), (" " * 5, "")], width)]
    for row, (n, name) in enumerate(zip(shown, names, strict=True)):
        weight = float(weights[at, n])
        style = f"bold {scene.family}" if weight >= STRONG else "" if weight >= FAINTEST else "dim"
        line = [*right(name, margin, "bold reverse" if n == at else "dim"), (" ", "")]
        line += [*between[row * spacing], (" ", ""), *left(name, margin, style)]
        lines.append(line + right(percent(weight) if weight >= 0.01 else "", 5, style))
        lines += [[(" " * (margin + 1), ""), *between[row * spacing + 1]]] if spacing > 1 else []
    return lines


def draw_one_head(scene: Scene, width: int, height: int) -> list[Line]:
    key = int(scene.site("attention")[scene.head, scene.at].argmax())
    title = spread([(gives(scene, key), "bold")], head_title(scene), width)
    return [title, *draw_lines(scene, min(width, 2 * height + 26), height - 1)]
