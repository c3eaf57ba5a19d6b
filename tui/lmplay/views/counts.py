"""Counts: how an N-gram's probability is added up from its orders."""

from dataclasses import asdict
from typing import Any, NamedTuple

from lmcore.analysis.edits import Edit
from lmcore.analysis.interference import smoothings
from lmcore.analysis.reader import Reader
from lmcore.analysis.trace import Trace
from lmcore.models.ngram.explain import Term, explain
from lmcore.models.ngram.model import Ngram
from lmcore.models.shape import Smoothing
from lmplay.plain import plural
from lmplay.session import Place
from lmplay.views.view import DOWN, LAYERS, WORKING, Scene, View, clamp, number, sentence, text_rows
from lmplay.widgets.lines import Line, ending, flow, left, restyle, right, rule

HEADINGS = {"count": 9, "of": 11, "discount": 9, "back-off": 9, "reaches": 9, "adds": 9}


class Saved(NamedTuple):
    """What the model's counts allow."""

    order: int
    smoothings: tuple[Smoothing, ...]  # its own first
    pruned: bool


def _explain(reader: Reader, trace: Trace, at: int) -> tuple[list[Term], Saved]:
    model, saved = reader.model, reader.bundle.model
    assert isinstance(model, Ngram) and isinstance(saved, Ngram)
    terms = explain(model, trace.earlier[-6:] + trace.tokens[: at + 1], trace.tokens[at + 1])
    ring = tuple(dict.fromkeys([saved.shape.smoothing, *smoothings(saved)]))
    return terms, Saved(saved.shape.order, ring, saved.pruned)


def _terms(scene: Scene) -> tuple[list[Term], Saved] | None:
    return scene.need_here("terms", _explain)


class Counts(View):
    name = "counts"
    keys = {"↑↓": "row", "[ ]": "order", "s": "smoothing"}

    def fits(self, trace: Trace) -> bool:
        return trace.has("counted")

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        shape, found = scene.trace.shape, _terms(scene)
        says = f"Each order adds reaches × (count − discount) ÷ of. Smoothing: {shape.smoothing}"
        seen = len(found[0][0].context) if found else shape.order - 1

        def paint(at: int) -> str:
            return "ngram" if scene.at - seen < at <= scene.at else "faint"

        lines = [[(says, "dim")], *sentence(scene, width, text_rows(height) - 1, paint)]
        if not found:
            return lines + WORKING
        terms, wide = found[0], min(40, max(8, width - 3 - sum(HEADINGS.values())))
        chosen = terms[clamp(scene.place.item, len(terms) - 1)]
        heading = [span for name, cells in HEADINGS.items() for span in right(name, cells, "dim")]
        lines.append([("N  ", "dim"), *left("after", wide, "dim"), *heading])
        for term in terms:
            row = self.row(scene, term, wide, found[1].pruned)
            lines.append(restyle(row, "bold on:panel") if term is chosen else row)
            lines[-1][0] = (f"{term.order or '':<1}{'▸' if term is chosen else ' '} ", "ngram")
        total = f"P({scene.label(scene.at + 1)}) = {number(sum(term.adds for term in terms))}"
        note = "* counts different tokens seen before it" * any(t.continuation for t in terms)
        lines.append(
            [
                (note, "dim"),
                *right(total, 3 + wide + sum(HEADINGS.values()) - len(note), "bold ngram"),
            ]
        )
        return lines + self.followers(scene, chosen, found[1].pruned, width)

    def row(self, scene: Scene, term: Term, wide: int, pruned: bool) -> Line:
        context = "".join(scene.trace.tokenizer.labels(term.context)).lstrip(" ") or "(anything)"
        figures = ["", "", "", number(term.backoff), number(term.reaching), number(term.adds)]
        if not term.order:
            context, figures[3] = "(all alike)", ""
            figures[:2] = "1", f"V={scene.trace.shape.vocabulary - 1:,}"
        elif term.total:
            star = "*" if term.continuation else ""
            figures[:3] = f"{star}{term.count:,}", f"{term.total:,}", f"{term.discount:,.3f}"[:8]
        else:
            figures[:2] = "0", "not kept" if pruned else "unseen"
        if pruned and term.order > 1 and not term.count:
            figures[0] = "0 kept"  # it may have been seen, but too seldom
        cells = zip(figures, HEADINGS.values(), strict=True)
        return [
            ("   ", ""),
            *left(ending(context, wide), wide),
            *(s for f, w in cells for s in right(f, w)),
        ]

    def followers(self, scene: Scene, term: Term, pruned: bool, width: int) -> list[Line]:
        context = "".join(scene.trace.tokenizer.labels(term.context)).lstrip(" ")
        title = f"After “{context}”" if context else "Anywhere"
        if not term.total:
            return [rule(f"{title}: never seen{', or pruned as rare' * pruned}", width)]
        title += f": {plural(term.different_followers, 'different token')}{' kept' * pruned}"
        if term.continuation:
            title += f"; {scene.label(scene.at + 1)} came {plural(term.occurrences, 'time')}"
        target = scene.trace.tokens[scene.at + 1]
        spans = [
            (f"{scene.name_of(token)} {count:,}  ", "bold ngram" * (token == target))
            for token, count in term.followers
        ]
        return [rule(title, width), *(line for line, _ in flow(spans, width))]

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
        shape, found = scene.trace.shape, _terms(scene)
        if key in DOWN:
            orders = len(found[0]) - 1 if found else shape.order
            return scene.moved(item=clamp(clamp(scene.place.item, orders) + DOWN[key], orders))
        saved = found[1] if found else None
        if key in LAYERS and saved:
            order = 1 + clamp(shape.order - 1 + LAYERS[key], saved.order)
            if order == shape.order:
                return None
            # Going back to the saved value takes the edit off.
            return Edit("order", value=shape.order if order == saved.order else order)
        if key == "s" and saved:
            ring = saved.smoothings
            following = ring[(ring.index(shape.smoothing) + 1) % len(ring)]
            return Edit(
                "smoothing", smoothing=shape.smoothing if following == ring[0] else following
            )
        return super().press(scene, key)
