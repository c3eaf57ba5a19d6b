"""One head's attention: a row for each query, a column for each key."""

import numpy as np

from lmcore.inspection.edits import Edit
from lmcore.language import _
from lmcore.text.percent import percent
from lmcore.text.tokenizer import START
from lmplay.drawing.lines import Line, cells, left, right, spread, window
from lmplay.pages.inspect.view import Scene, sentence
lazy from lmplay.drawing.theme import heat

MASKED = "░"


def key_of(scene: Scene) -> int:
    """Past the first token, it comes round to the last of those that can be seen."""
    key = scene.at - scene.place.back
    return key % len(scene.trace) if scene.trace.deciding else max(0, key)


def head_title(scene: Scene) -> Line:
    place = {"layer": scene.layer + 1, "head": scene.head + 1}
    sizes = {"layers": scene.config.layers, "heads": scene.config.heads}
    title = " " + _("layer {layer}/{layers} head {head}/{heads}", **place, **sizes)
    silenced = Edit("silence_head", scene.layer, scene.head) in scene.edits
    return [(title, f"bold {scene.family}"), ((" " + _("silenced")) * silenced, "bad")]


def gives(scene: Scene, key: int) -> str:
    share = percent(scene.site("attention")[scene.head, scene.at, key])
    if key == scene.at:
        message = _("“{query}” keeps {share} of its attention for itself.")
    elif scene.trace.tokens[key] == START:
        message = _("“{query}” rests {share} of its attention on the start.")
    else:
        message = _("“{query}” gives {share} of its attention to “{key}”.")
    return message.format(query=scene.word(scene.at), key=scene.word(key), share=share)


def draw_matrix(scene: Scene, width: int, height: int) -> list[Line]:
    weights, masked = scene.site("attention")[scene.head], np.isinf(scene.site("mask"))
    tokens, query, key = len(scene.trace), scene.at, key_of(scene)
    margin = min(12, max(cells(scene.label(at)) for at in range(tokens)) + 1)
    cell = max(5, min(9, (width - margin) // tokens))
    rows = window(tokens, query, height - 3)
    # Right of the last row on show, everything is masked.
    columns = window(rows.stop if scene.config.causal else tokens, key, (width - margin) // cell)

    def name(at: int) -> str:
        return scene.trace.labels[at].strip(" ") or scene.label(at)

    header = left("◂" * bool(columns.start), margin, "accent")
    for at in columns:
        header += [(" ", ""), *right(name(at), cell - 1, "bold underline" if at == key else "dim")]
    lines = [spread([(gives(scene, key), "bold")], head_title(scene), width), header]
    for row in rows:
        line = [*right(name(row), margin - 1, "bold reverse" * (row == query)), (" ", "")]
        hidden = int(masked[row, columns.start : columns.stop].sum())  # always the last ones
        values = weights[row, columns.start : columns.stop - hidden].tolist()
        for column, weight in zip(columns, values, strict=False):
            style = heat(scene.family, weight**0.6) + " dim" * (weight < 0.005)
            if (row, column) == (query, key):
                style = "bold reverse"
            line.append((f"{100 * weight:.0f} ".rjust(cell), style))
        lines.append([*line, (MASKED * cell * hidden, "faint")])
    legend = _("Each row shares out 100%; {mark} is hidden", mark=MASKED)
    legend = legend if masked.any() else _("Each row shares out 100%; nothing is hidden")
    where = _("token {token} of {tokens}", token=query + 1, tokens=tokens)
    if scene.trace.earlier:
        where = _("{where}, after {count:,} unseen", where=where, count=len(scene.trace.earlier))
    lines += [spread([(legend, "dim")], [(where, "dim")], width), []]
    if (room := height - len(lines)) > 0:
        strengths = weights[query] ** 0.6
        lines += sentence(scene, width, room, lambda at: heat(scene.family, strengths[at]))
    return lines
