"""One head's attention: a row for each query, a column for each key."""

import numpy as np

from lmcore.inspection.edits import Edit
from lmcore.language import _
from lmplay.drawing.lines import Line, cells, left, right, spread, window
from lmplay.drawing.theme import heat
from lmplay.pages.inspect.view import Scene, clamp, sentence

MASKED = "░"


def head_of(scene: Scene) -> int:
    return clamp(scene.place.head, scene.trace.config.heads)


def key_of(scene: Scene) -> int:
    return max(0, scene.at - scene.place.back)


def head_title(scene: Scene) -> Line:
    config, head = scene.trace.config, head_of(scene)
    title = " " + _(
        "layer {layer}/{layers} head {head}/{heads}",
        layer=scene.layer + 1,
        layers=config.layers,
        head=head + 1,
        heads=config.heads,
    )
    silenced = Edit("silence_head", scene.layer, head) in scene.edits
    return [(title, f"bold {scene.family}"), ((" " + _("silenced")) * silenced, "bad")]


def draw_matrix(scene: Scene, width: int, height: int) -> list[Line]:
    weights, masked = scene.site("attention")[head_of(scene)], np.isinf(scene.site("mask"))
    tokens, query, key = len(scene.trace), scene.at, key_of(scene)
    margin = min(12, max(cells(scene.label(at)) for at in range(tokens)) + 1)
    cell = max(5, min(9, (width - margin) // tokens))
    rows = window(tokens, query, height - 3)
    # Right of the last row on show, everything is masked.
    columns = window(
        rows.stop if scene.trace.config.causal else tokens, key, (width - margin) // cell
    )

    says = [(_("How much each row's token looks at each column's, in %"), "dim")]
    header = left("◂" * bool(columns.start), margin, "accent")
    for at in columns:
        name = scene.trace.labels[at].strip(" ") or scene.label(at)
        header += [(" ", ""), *right(name, cell - 1, "bold underline" if at == key else "dim")]
    lines = [spread(says, head_title(scene), width), header]
    for row in rows:
        name = scene.trace.labels[row].strip(" ") or scene.label(row)
        line = [*right(name, margin - 1, "bold reverse" * (row == query)), (" ", "")]
        hidden = int(masked[row, columns.start : columns.stop].sum())  # always the last ones
        values = weights[row, columns.start : columns.stop - hidden].tolist()
        for column, weight in zip(columns, values, strict=False):
            style = heat(scene.family, weight**0.6) + " dim" * (weight < 0.005)
            if (row, column) == (query, key):
                style = "bold reverse"
            line.append((f"{100 * weight:.0f} ".rjust(cell), style))
        lines.append([*line, (MASKED * cell * hidden, "faint")])
    pair = _(
        "{query} gives {key} {weight:.4f}",
        query=scene.label(query),
        key=scene.label(key),
        weight=weights[query, key],
    )
    where = _(
        "{mark} masked   token {token} of {tokens}", mark=MASKED, token=query + 1, tokens=tokens
    )
    if scene.trace.earlier:
        where = _("{where}, after {count:,} unseen", where=where, count=len(scene.trace.earlier))
    lines += [spread([(pair, "")], [(where, "dim")], width), []]
    if height > len(lines):
        painted = sentence(
            scene,
            width,
            height - len(lines),
            lambda at: heat(scene.family, weights[query, at] ** 0.6),
        )
        lines += painted
    return lines
