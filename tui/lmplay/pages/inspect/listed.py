"""The Counts view of an imported N-gram, whose file lists probabilities and has no counts."""

from dataclasses import asdict
from typing import Any

from lmcore.inference.reader import Reader
from lmcore.inspection.edits import Edit
from lmcore.inspection.trace import Trace
from lmcore.language import _, later
from lmcore.models.ngram.explain import Lookup, look_up
from lmcore.models.ngram.listed import Listed
from lmplay.drawing.lines import Line, bar, beside, ending, left, restyle, right, rule, spread
from lmplay.drawing.plain import plural
from lmplay.pages.inspect.counts import Counts, order_edit
from lmplay.pages.inspect.view import (
    DOWN,
    LAYERS,
    Scene,
    View,
    clamp,
    number,
    sentence,
    text_rows,
    working,
)
from lmplay.state.session import Place

HEADING = later("after|listed|back-off|reaches|adds")
FIGURE, FOLLOWER = 11, 24  # widths


def _look_up(reader: Reader, trace: Trace, at: int) -> tuple[list[Lookup], int]:
    assert isinstance(reader.model, Listed)
    history = trace.earlier[-6:] + trace.tokens[: at + 1]
    return look_up(reader.model, history, trace.tokens[at + 1]), reader.bundle.card.config.order


def _steps(scene: Scene) -> tuple[list[Lookup], int]:
    """The lookups, none until they are ready, and the model's order before any edit."""
    return scene.need_here("lookups", _look_up) or ([], 0)


def _context(scene: Scene, step: Lookup) -> str:
    return "".join(scene.trace.tokenizer.labels(step.context)).lstrip(" ")


def _in_columns(texts: list[str], style: str = "") -> Line:
    return [span for text in texts for span in right(text, FIGURE, style)]


class Lists(View):
    name, title = Counts.name, Counts.title
    keys = {"↑↓": later("row"), "[ ]": later("order")}

    def fits(self, trace: Trace) -> bool:
        return trace.has("listed")

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        says = _("An ARPA file has no counts. The longest listed N-gram adds reaches × listed.")
        steps = _steps(scene)[0]
        seen = len(steps[0].context) if steps else 0

        def paint(at: int) -> str:
            return "ngram" if scene.at - seen < at <= scene.at else "faint"

        lines = [[(says, "dim")], *sentence(scene, width, text_rows(height) - 1, paint)]
        if not steps:
            return lines + working()
        wide = min(40, max(8, width - 3 - 4 * FIGURE))
        chosen = steps[clamp(scene.place.item, len(steps))]
        after, *names = _(HEADING).split("|")
        lines.append([("N  ", "dim"), *left(after, wide, "dim"), *_in_columns(names, "dim")])
        for step in steps:
            figures = [
                _("not listed") if step.listed is None else number(step.listed),
                number(step.backoff) if step.context else "",
                *((number(step.reaching), number(step.adds)) if step.reaching else ("", "")),
            ]
            context = ending(_context(scene, step) or _("(anything)"), wide)
            row = [*left(context, wide), *_in_columns(figures)]
            style = "bold on:panel" if step is chosen else "" if step.reaching else "dim"
            mark = f"{step.order}{'▸' if step is chosen else ' '} "
            lines.append([(mark, "ngram"), *restyle(row, style)])
        chance = sum(step.adds for step in steps)
        total = f"P({scene.label(scene.at + 1)}) = {number(chance, 4 if chance >= 0.001 else 6)}"
        lines.append(right(total, 3 + wide + 4 * FIGURE, "bold ngram"))
        for step in steps[steps.index(chosen) :]:  # down to the first that lists anything
            lines += self.followers(scene, step, width, max(1, height - len(lines) - 1))
            if step.followers:
                break
        return lines

    def followers(self, scene: Scene, step: Lookup, width: int, rows: int) -> list[Line]:
        context = _context(scene, step)
        title = _("After “{context}”", context=context) if context else _("Anywhere")
        count = plural(
            step.different_followers, "{count:,} token listed", "{count:,} tokens listed"
        )
        target, listed = scene.trace.tokens[scene.at + 1], []
        for token, chance in step.followers[: rows * ((width + 2) // (FOLLOWER + 2))]:
            name = [(scene.name_of(token), "bold ngram" * (token == target))]
            line = spread(name, [(f" {number(chance)} ", "dim")], FOLLOWER - 4)
            listed.append([*line, bar(chance / (step.followers[0][1] or 1), 4, "ngram")])
        columns = [(listed[at : at + rows], FOLLOWER) for at in range(0, len(listed), rows)]
        return [rule(f"{title}: {count}", width), *(beside(columns) if columns else [])]

    def values(self, scene: Scene) -> Any:
        label = scene.trace.tokenizer.label
        return [
            asdict(step)
            | {
                "adds": step.adds,
                "context": [label(token) for token in step.context],
                "followers": [[label(token), chance] for token, chance in step.followers],
            }
            for step in _steps(scene)[0]
        ]

    def press(self, scene: Scene, key: str) -> Place | Edit | None:
        steps, saved_order = _steps(scene)
        if key in DOWN:
            rows = len(steps) or scene.trace.config.order
            return scene.moved(item=clamp(clamp(scene.place.item, rows) + DOWN[key], rows))
        if key in LAYERS:
            return order_edit(scene, key, saved_order) if steps else None
        return super().press(scene, key)
