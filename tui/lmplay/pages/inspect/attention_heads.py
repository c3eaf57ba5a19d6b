"""Every head, named by its habit, and ordered by what it does for this guess."""

from dataclasses import replace

import numpy as np

from lmcore.inference.reader import Reader
from lmcore.inspection.activations import HeadScores, head_habits, score_heads
from lmcore.inspection.edits import Edit
from lmcore.language import _, later
from lmcore.models.protocol import Floats
from lmcore.text.percent import fine_percent, percent
from lmplay.drawing.lines import Line, beside, left, restyle, right, window
from lmplay.engine.query import Query
from lmplay.pages.inspect.attention_lines import draw_lines
from lmplay.pages.inspect.view import Scene, clamp, says
from lmplay.pages.inspect.why import Causes
from lmplay.state.session import Place

HABITS = {
    "induction": later("what came next last time"),
    "previous": later("the token before"),
    "itself": later("its own token"),
    "same": later("the same token, earlier"),
    "near": later("2 to 5 tokens back"),
    "far": later("tokens further back"),
    "next": later("the token after"),
    "ahead": later("tokens further on"),
    "start": later("the start"),
}
LEAST_HABIT = 0.25  # of its attention
LIST = 49  # cells

type Head = tuple[int, int]  # its layer and its index


class ScoreHeads(Query[HeadScores], frozen=True):
    def answer(self, reader: Reader) -> HeadScores:
        return score_heads(reader)


class Habits(Query[dict[str, Floats]], frozen=True):
    def answer(self, reader: Reader) -> dict[str, Floats]:
        return head_habits(reader)


def _without(scene: Scene) -> dict[Head, float | None]:
    """The guess's probability without each head, where that is known, the lowest first."""
    found = scene.ask(Causes(*scene.here)) if scene.trace.has("mix") else None
    heads = [cause for cause in (found.causes if found else ()) if cause.part.kind == "head"]
    known = {(cause.part.layer, cause.part.index): cause.probability for cause in heads}
    every = np.ndindex(scene.config.layers, scene.config.heads)
    return {head: known.get(head) for head in (*known, *((a, b) for a, b in every))}


def _habit(habits: dict[str, Floats], head: Head) -> Line:
    """Most tokens are far back, and an idle head rests on the start: other habits say more."""
    strong = [name for name in HABITS if habits[name][head] >= LEAST_HABIT]
    if not strong:
        return [(_("no one place"), "dim")]
    name = max(strong, key=lambda name: (name not in ("far", "ahead", "start"), habits[name][head]))
    return [*left(_(HABITS[name]), 25), *right(percent(habits[name][head]), 4, "dim")]


def next_head(scene: Scene, by: int) -> Place:
    heads = list(_without(scene))
    layer, head = heads[clamp(heads.index((scene.layer, scene.head)) + by, len(heads))]
    return scene.moved(layer=layer, head=head, item=1)


def at_the_strongest(scene: Scene) -> Scene:
    """Until a head is chosen, the list opens at its top."""
    if scene.place.item or scene.layer or scene.head:
        return scene
    layer, head = next(iter(_without(scene)))
    return replace(scene, place=scene.moved(layer=layer, head=head))


def _answer(scene: Scene, without: dict[Head, float | None]) -> str:
    (layer, head), chance = next(iter(without.items()))
    if chance is None:
        return _("This model has {count} heads, each with its own habit.", count=len(without))
    return _(
        "Of {count} heads, {layer}.{head} does most for “{word}”: without it, {chance}.",
        count=len(without),
        layer=layer + 1,
        head=head + 1,
        word=scene.word(scene.after),
        chance=fine_percent(chance),
    )


def draw_heads(scene: Scene, width: int, height: int) -> list[Line]:
    scene = at_the_strongest(scene)
    without, habits, here = _without(scene), scene.ask(Habits()), (scene.layer, scene.head)
    lines, heads = says(_answer(scene, without), width, rows=1), list(without)
    header = [
        *left("  " + _("head"), 8),
        *right(_("without it"), 10),
        ("  " + _("usually looks at"), ""),
    ]
    table = [restyle(header, "dim")]
    for row in window(len(heads), heads.index(here), height - len(lines) - 1):
        head, chance = heads[row], without[heads[row]]
        name = f"{'▸' if head == here else ' '} {head[0] + 1}.{head[1] + 1}"
        line = left(name, 8, "bold reverse" * (head == here))
        if Edit("silence_head", *head) in scene.edits:
            line += right(_("silenced"), 10, "bad")
        else:
            line += right("" if chance is None else fine_percent(chance), 10)
        table.append([*line, ("  ", ""), *(_habit(habits, head) if habits else [])])
    wide = min(60, width - LIST - 2)
    picture = draw_lines(scene, wide, height - len(lines)) if wide >= 24 else []
    return lines + beside([(table, LIST), (picture, wide)])
