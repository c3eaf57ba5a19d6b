"""Counts: how an N-gram's probability is added up from its orders.

A model that was counted here shows its counts and discounts. An imported ARPA file has only the
probabilities and back-off weights that were made from them.
"""

from dataclasses import asdict
from typing import Any, NamedTuple

from lmcore.inference.reader import Reader
from lmcore.inspection.edits import Edit, smoothings
from lmcore.language import _, later
from lmcore.models.config import Smoothing
from lmcore.models.ngram.counted import Counted
from lmcore.models.ngram.explain import Lookup, Term, explain, look_up
from lmcore.models.ngram.listed import Listed
from lmcore.text.percent import fine_percent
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
from lmplay.pages.inspect import view
from lmplay.pages.inspect.view import DOWN, LAYERS, Action, Scene, TokenQuery, View, clamp


class Breakdown[Row: Term | Lookup](NamedTuple):
    rows: list[Row]  # from the longest context down
    order: int  # the model's own, before any edit
    smoothings: tuple[Smoothing, ...] = ()  # those that its counts allow, its own first
    pruned: bool = False

    def from_chosen(self, scene: Scene) -> list[Row]:
        """The chosen order and the lower ones, without the uniform distribution of order 0."""
        orders = [row for row in self.rows if row.order]
        return orders[scene.row(len(orders)) :]


class Orders[Row: Term | Lookup](TokenQuery[Breakdown[Row]], frozen=True):
    """Each order's part in the guess: a counted model's `Term`, or an imported one's `Lookup`."""

    def answer(self, reader: Reader) -> Breakdown[Any]:
        trace, model, saved = self.trace(reader), reader.model, reader.bundle.model
        history, token = trace.earlier[-6:] + trace.tokens[: self.at + 1], trace.tokens[self.at + 1]
        if isinstance(model, Listed):
            return Breakdown(look_up(model, history, token), saved.config.order)
        assert isinstance(model, Counted) and isinstance(saved, Counted)
        allowed = tuple(dict.fromkeys([saved.config.smoothing, *smoothings(saved)]))
        return Breakdown(explain(model, history, token), saved.config.order, allowed, saved.pruned)


def _number(value: float, digits: int = 4) -> str:
    """With a fixed number of decimals, unless that would hide it."""
    return f"{value:.1e}" if 0 < abs(value) < 0.5 * 10**-digits else f"{value:.{digits}f}"


def _context(scene: Scene, row: Term | Lookup) -> str:
    return "".join(scene.trace.tokenizer.labels(row.context)).lstrip(" ")


def _after(scene: Scene, row: Term | Lookup) -> str:
    context = _context(scene, row)
    return _("After “{context}”", context=context) if context else _("Anywhere")


def _figures_of(scene: Scene, row: Term | Lookup) -> dict[str, object]:
    shares = {"given": row.reaching, "adds": row.adds, "backoff": min(1.0, row.backoff)}
    names = {"after": _after(scene, row), "context": _context(scene, row)}
    names["word"] = scene.word(scene.at + 1)
    return {**names, **{name: fine_percent(share) for name, share in shares.items()}}


def _followers(
    scene: Scene, found: list[tuple[int, str, float]], text: int, wide: int, width: int, rows: int
) -> list[Line]:
    """(token, figure, size) in columns. Of a column's `wide` cells, what `text` leaves is a bar."""
    most, listed = max((size for *_named, size in found), default=0) or 1, []
    for token, figure, size in found[: rows * ((width + 2) // (wide + 2))]:
        name = [(scene.name_of(token), "bold ngram" * (token == scene.target))]
        line = spread(name, [(f" {figure} ", "dim")], text)
        listed.append([*line, bar(size / most, wide - text, "ngram")])
    return beside([(listed[first : first + rows], wide) for first in range(0, len(listed), rows)])


class Counts[Row: Term | Lookup](View):
    """A table with a row for each order, and under it the tokens that follow the chosen context."""

    title = later("Counts")
    keys = {"↑↓": later("row"), "[ ]": later("order")}
    heading: str
    widths: tuple[int, ...]  # of the figures

    def caption(self, scene: Scene, row: Row, pruned: bool) -> str:
        """The chosen row, as one would read it aloud."""
        raise NotImplementedError

    def figures(self, scene: Scene, row: Row, pruned: bool) -> list[str]:
        raise NotImplementedError

    def below(self, scene: Scene, found: Breakdown[Row], width: int, height: int) -> list[Line]:
        """What follows the chosen context."""
        raise NotImplementedError

    def breakdown(self, scene: Scene) -> Breakdown[Row] | None:
        return scene.ask(Orders[Row](*scene.here))

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        if not (found := self.breakdown(scene)):
            return view.working()
        seen = len(found.rows[0].context)

        def paint(at: int) -> str:
            return "ngram" if scene.at - seen < at <= scene.at else "faint"

        lines = view.says(self.caption(scene, found.from_chosen(scene)[0], found.pruned), width)
        lines += view.sentence(scene, width, view.text_rows(height) - 1, paint)
        lines += self.table(scene, found, width)
        return lines + self.below(scene, found, width, height - len(lines) - 1)

    def table(self, scene: Scene, found: Breakdown[Row], width: int) -> list[Line]:
        wide, chosen = min(40, max(8, width - 3 - sum(self.widths))), found.from_chosen(scene)[0]

        def in_columns(style: str, context: str, *figures: str) -> Line:
            line = left(ending(context, wide), wide)
            for figure, size in zip(figures, self.widths, strict=True):
                line += right(figure, size)
            return restyle(line, style)

        lines = [[("N  ", "dim"), *in_columns("dim", *_(self.heading).split("|"))]]
        for row in found.rows:
            context = (_context(scene, row) or _("(anything)")) if row.order else _("(all alike)")
            unused = isinstance(row, Lookup) and not row.reaching
            style = "bold on:panel" if row is chosen else "dim" * unused
            mark = f"{row.order or ' '}{'▸' if row is chosen else ' '} "
            figures = self.figures(scene, row, found.pruned)
            lines.append([(mark, "ngram"), *in_columns(style, context, *figures)])
        chance = sum(row.adds for row in found.rows)
        total = f"P({scene.word(scene.at + 1)}) = {_number(chance, 4 if chance >= 0.001 else 6)}"
        starred = any(isinstance(row, Term) and row.continuation for row in found.rows)
        note = _("{smoothing} smoothing", smoothing=_(scene.config.smoothing))
        note = note * isinstance(chosen, Term) + _("; * counts different contexts") * starred
        room = 3 + wide + sum(self.widths) - cells(note)
        return [*lines, [(note, "dim"), *right(total, room, "bold ngram")]]

    def values(self, scene: Scene) -> object:
        found, label = self.breakdown(scene), scene.trace.tokenizer.label
        return [
            asdict(row)
            | {
                "adds": row.adds,
                "context": [label(token) for token in row.context],
                "followers": [[label(token), size] for token, size in row.followers],
            }
            for row in (found.rows if found else [])
        ]

    def press(self, scene: Scene, key: str) -> Action:
        config, found = scene.config, self.breakdown(scene)
        if key in DOWN:
            return scene.next_row(DOWN[key], found.rows[0].order if found else config.order)
        # Going back to the model's own value takes the edit off.
        if key in LAYERS and found:
            order = 1 + clamp(config.order - 1 + LAYERS[key], found.order)
            edit = Edit("order", value=config.order if order == found.order else order)
            return None if order == config.order else edit
        if key == "s" and found and (ring := found.smoothings):
            following = min(ring.index(config.smoothing) + 1, len(ring) - 1)
            return Edit("smoothing", smoothing=ring[following])
        return super().press(scene, key)


class CountedNgram(Counts[Term]):
    needs = "counted"
    keys = Counts.keys | {"s": later("smoothing")}
    heading = later("after|it came|out of|discount|passes on|is given|adds")
    widths = 9, 11, 10, 11, 10, 9

    def caption(self, scene: Scene, row: Term, pruned: bool) -> str:
        if not row.total:
            count = _("The model has no counts for “{context}”.")
        elif pruned and row.order > 1 and not row.count:
            count = _("{after}, “{word}” came too seldom to be kept, or never.")
        elif row.continuation:
            count = _("{after}, “{word}” came in {count:,} of {total:,} different contexts.")
        else:
            count = _("{after}, “{word}” came {count:,} of {total:,} times.")
        if not row.share:
            adds = _("So this row adds nothing, and passes {backoff} of its part to the next.")
        elif row.reaching < 1:
            adds = _("Less a discount, that is {share} of the {given} left for this row: {adds}.")
        elif row.discount:
            adds = _("Less a discount, which is saved for rarer words, that gives it {adds}.")
        else:
            adds = _("That gives it {adds}.")
        values = _figures_of(scene, row) | {"count": row.count, "total": row.total}
        told = _("{first} {second}", first=count, second=adds)
        return told.format(**values, share=fine_percent(row.share))

    def figures(self, scene: Scene, row: Term, pruned: bool) -> list[str]:
        backoff, reaching, adds = map(_number, (row.backoff, row.reaching, row.adds))
        if not row.order:
            return ["1", f"V={scene.config.vocabulary - 1:,}", "", "", reaching, adds]
        count, total, discount = "0", _("not kept") if pruned else _("unseen"), ""
        if row.total:
            count, total = f"{'*' * row.continuation}{row.count:,}", f"{row.total:,}"
            discount = f"{row.discount:,.3f}"[:8]
        if pruned and row.order > 1 and not row.count:
            count = _("0 kept")  # it may have been seen, but too seldom
        return [count, total, discount, backoff, reaching, adds]

    def below(self, scene: Scene, found: Breakdown[Term], width: int, height: int) -> list[Line]:
        """Lower orders are shown too if the chosen one has no followers, or there is room."""
        rows, pruned, lines = found.from_chosen(scene), found.pruned, []
        while len(rows) > 1 and not rows[0].followers:
            lines += self.followers(scene, rows.pop(0), pruned, width, 0)
        rows = rows[: max(1, width // 56)]
        each, height = (width + 4) // len(rows) - 4, height - len(lines)
        blocks = [(self.followers(scene, term, pruned, each, height), each) for term in rows]
        return lines + beside(blocks, gap=4)

    def followers(
        self, scene: Scene, term: Term, pruned: bool, width: int, rows: int
    ) -> list[Line]:
        title, kinds = _after(scene, term) + ": ", term.different_followers
        if not term.total:
            never = _("never seen, or pruned as rare") if pruned else _("never seen")
            return [rule(title + never, width)]
        if pruned:
            title += plural(
                kinds, "{count:,} different token kept", "{count:,} different tokens kept"
            )
        else:
            title += plural(kinds, "{count:,} different token", "{count:,} different tokens")
        if term.continuation:
            came = plural(
                term.occurrences,
                "; {token} came {count:,} time",
                "; {token} came {count:,} times",
                token=scene.label(scene.at + 1),
            )
            title += came * (cells(title + came) < width)
        counts = [
            (token, f"{'*' * term.continuation}{n:,}", float(n)) for token, n in term.followers
        ]
        wide = 18 if rows < 16 else min(width, 40)
        return [rule(title, width), *_followers(scene, counts, 18, wide, width, max(1, rows))]


class ImportedNgram(Counts[Lookup]):
    needs = "listed"
    heading = later("after|listed|passes on|is given|adds")
    widths = 11, 11, 11, 11

    def caption(self, scene: Scene, row: Lookup, pruned: bool) -> str:
        if row.listed is None:
            message = _("{after}, the file does not list “{word}”, so the next row is asked.")
        elif row.reaching:
            message = _(
                "{after}, the file lists “{word}”. With any back-off, that gives it {adds}."
            )
        else:
            message = _("A longer context lists “{word}” already, so this row is not used.")
        return message.format_map(_figures_of(scene, row))

    def figures(self, scene: Scene, row: Lookup, pruned: bool) -> list[str]:
        listed = _("not listed") if row.listed is None else _number(row.listed)
        adds = [_number(row.reaching), _number(row.adds)] if row.reaching else ["", ""]
        return [listed, _number(row.backoff) if row.context else "", *adds]

    def below(self, scene: Scene, found: Breakdown[Lookup], width: int, height: int) -> list[Line]:
        """Down to the first order that lists anything."""
        lines: list[Line] = []
        for row in found.from_chosen(scene):
            kinds = row.different_followers
            count = plural(kinds, "{count:,} token listed", "{count:,} tokens listed")
            room = max(1, height - len(lines))
            lines.append(rule(f"{_after(scene, row)}: {count}", width))
            if chances := [(token, _number(chance), chance) for token, chance in row.followers]:
                return lines + _followers(scene, chances, 20, 24, width, room)
        return lines
