"""Counts: how an N-gram's probability is added up from its orders."""

from dataclasses import asdict
from typing import Any, NamedTuple

from lmcore.inference.reader import Reader
from lmcore.inspection.ablation import smoothings
from lmcore.inspection.edits import Edit
from lmcore.inspection.trace import Trace
from lmcore.language import _, later
from lmcore.models.config import Smoothing
from lmcore.models.ngram.counted import Counted
from lmcore.models.ngram.explain import Term, explain
from lmplay.drawing.lines import (
    Line,
    bar,
    beside,
    cells,
    ending,
    left,
    restyle,
    right,
    rule,
    spread,
)
from lmplay.drawing.plain import plural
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

HEADING = later("after|count|of|discount|back-off|reaches|adds")
WIDTHS = (9, 11, 9, 9, 9, 9)  # of the figures


class Saved(NamedTuple):
    """What the model's counts allow."""

    order: int
    smoothings: tuple[Smoothing, ...]  # its own first
    pruned: bool


def _explain(reader: Reader, trace: Trace, at: int) -> tuple[list[Term], Saved]:
    model, saved = reader.model, reader.bundle.model
    assert isinstance(model, Counted) and isinstance(saved, Counted)
    terms = explain(model, trace.earlier[-6:] + trace.tokens[: at + 1], trace.tokens[at + 1])
    ring = tuple(dict.fromkeys([saved.config.smoothing, *smoothings(saved)]))
    return terms, Saved(saved.config.order, ring, saved.pruned)


def _terms(scene: Scene) -> tuple[list[Term], Saved] | None:
    return scene.need_here("terms", _explain)


def _in_columns(texts: list[str], style: str = "") -> Line:
    return [s for text, width in zip(texts, WIDTHS, strict=True) for s in right(text, width, style)]


def order_edit(scene: Scene, key: str, saved: int) -> Edit | None:
    now = scene.trace.config.order
    order = 1 + clamp(now - 1 + LAYERS[key], saved)
    # Going back to the saved value takes the edit off.
    return None if order == now else Edit("order", value=now if order == saved else order)


class Counts(View):
    name = "counts"
    title = later("Counts")
    keys = {"↑↓": later("row"), "[ ]": later("order"), "s": later("smoothing")}

    def fits(self, trace: Trace) -> bool:
        return trace.has("counted")

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        config, found = scene.trace.config, _terms(scene)
        says = _(
            "Each order adds reaches × (count − discount) ÷ of. Smoothing: {smoothing}",
            smoothing=_(config.smoothing),
        )
        seen = len(found[0][0].context) if found else config.order - 1

        def paint(at: int) -> str:
            return "ngram" if scene.at - seen < at <= scene.at else "faint"

        lines = [[(says, "dim")], *sentence(scene, width, text_rows(height) - 1, paint)]
        if not found:
            return lines + working()
        terms, wide = found[0], min(40, max(8, width - 3 - sum(WIDTHS)))
        chosen = terms[clamp(scene.place.item, len(terms) - 1)]
        after, *names = _(HEADING).split("|")
        lines.append([("N  ", "dim"), *left(after, wide, "dim"), *_in_columns(names, "dim")])
        for term in terms:
            row = self.row(scene, term, wide, found[1].pruned)
            lines.append(restyle(row, "bold on:panel") if term is chosen else row)
            lines[-1][0] = (f"{term.order or '':<1}{'▸' if term is chosen else ' '} ", "ngram")
        chance = sum(term.adds for term in terms)
        total = f"P({scene.label(scene.at + 1)}) = {number(chance, 4 if chance >= 0.001 else 6)}"
        note = _("* counts different tokens seen before it") * any(t.continuation for t in terms)
        lines.append(
            [
                (note, "dim"),
                *right(total, 3 + wide + sum(WIDTHS) - cells(note), "bold ngram"),
            ]
        )
        # The chosen order's followers; and those of lower orders if it has none, or there is room.
        orders, pruned = terms[terms.index(chosen) : -1], found[1].pruned
        while len(orders) > 1 and not orders[0].followers:
            lines += self.followers(scene, orders.pop(0), pruned, width, 0)
        orders = orders[: max(1, width // 56)]
        each, rows = (width + 4) // len(orders) - 4, height - len(lines) - 1
        blocks = [(self.followers(scene, term, pruned, each, rows), each) for term in orders]
        return lines + beside(blocks, gap=4)

    def row(self, scene: Scene, term: Term, wide: int, pruned: bool) -> Line:
        context = "".join(scene.trace.tokenizer.labels(term.context)).lstrip(" ") or _("(anything)")
        figures = ["", "", "", number(term.backoff), number(term.reaching), number(term.adds)]
        if not term.order:
            context, figures[3] = _("(all alike)"), ""
            figures[:2] = "1", f"V={scene.trace.config.vocabulary - 1:,}"
        elif term.total:
            star = "*" if term.continuation else ""
            figures[:3] = f"{star}{term.count:,}", f"{term.total:,}", f"{term.discount:,.3f}"[:8]
        else:
            figures[:2] = "0", _("not kept") if pruned else _("unseen")
        if pruned and term.order > 1 and not term.count:
            figures[0] = _("0 kept")  # it may have been seen, but too seldom
        return [("   ", ""), *left(ending(context, wide), wide), *_in_columns(figures)]

    def followers(
        self, scene: Scene, term: Term, pruned: bool, width: int, rows: int
    ) -> list[Line]:
        context = "".join(scene.trace.tokenizer.labels(term.context)).lstrip(" ")
        title = _("After “{context}”", context=context) if context else _("Anywhere")
        if not term.total:
            never = _("never seen, or pruned as rare") if pruned else _("never seen")
            return [rule(f"{title}: {never}", width)]
        kinds = term.different_followers
        if pruned:
            title += ": " + plural(
                kinds, "{count:,} different token kept", "{count:,} different tokens kept"
            )
        else:
            title += ": " + plural(kinds, "{count:,} different token", "{count:,} different tokens")
        if term.continuation:
            came = plural(
                term.occurrences,
                "; {token} came {count:,} time",
                "; {token} came {count:,} times",
                token=scene.label(scene.at + 1),
            )
            title += came * (cells(title + came) < width)
        target = scene.trace.tokens[scene.at + 1]
        wide, rows = 18 if rows < 16 else min(width, 40), max(1, rows)
        most, listed = max((count for _token, count in term.followers), default=1), []
        for token, count in term.followers[: rows * ((width + 2) // (wide + 2))]:
            name, figure = scene.name_of(token), f" {'*' * term.continuation}{count:,} "
            line = spread([(name, "bold ngram" * (token == target))], [(figure, "dim")], 18)
            listed.append([*line, bar(count / most, wide - 18, "ngram")])
        columns = [(listed[first : first + rows], wide) for first in range(0, len(listed), rows)]
        return [rule(title, width), *beside(columns)]

    def values(self, scene: Scene) -> Any:
        found, label = _terms(scene), scene.trace.tokenizer.label
        return [
            asdict(term)
            | {
                "adds": term.adds,
                "context": [label(token) for token in term.context],
                "followers": [[label(token), count] for token, count in term.followers],
            }
            for term in (found[0] if found else [])
        ]

    def press(self, scene: Scene, key: str) -> Place | Edit | None:
        config, found = scene.trace.config, _terms(scene)
        if key in DOWN:
            orders = len(found[0]) - 1 if found else config.order
            return scene.moved(item=clamp(clamp(scene.place.item, orders) + DOWN[key], orders))
        saved = found[1] if found else None
        if key in LAYERS and saved:
            return order_edit(scene, key, saved.order)
        if key == "s" and saved:
            ring = saved.smoothings
            following = ring[(ring.index(config.smoothing) + 1) % len(ring)]
            return Edit(
                "smoothing", smoothing=config.smoothing if following == ring[0] else following
            )
        return super().press(scene, key)
