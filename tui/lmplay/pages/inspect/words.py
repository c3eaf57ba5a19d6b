"""Words: a token's neighbours among the embeddings, and how context changes its vector."""

from lmcore.inference.reader import Reader
from lmcore.inspection.tracing import trace
from lmcore.inspection.vectors import Neighbour, likeness, neighbours
from lmcore.language import _, later
from lmplay.drawing.lines import Line, bar, beside, evenly, left, right, rule
from lmplay.drawing.plain import listed, quotable, token_label
from lmplay.drawing.scatter import draw_scatter
from lmplay.engine.query import Query
from lmplay.pages.inspect.view import Scene, TokenQuery, View, sentence, text_rows, working

LIST = 20


class Neighbours(Query[list[Neighbour]], frozen=True):
    token: int

    def answer(self, reader: Reader) -> list[Neighbour]:
        return neighbours(reader, self.token, 24)


class Likeness(TokenQuery[list[float]], frozen=True):
    """The token's cosines with itself in another sentence. Empty if that does not have it."""

    sentence: str

    def answer(self, reader: Reader) -> list[float]:
        mine, other = self.trace(reader), trace(reader, self.sentence, "")  # read to its end
        word = mine.labels[self.at].strip().casefold()
        found = [n for n, label in enumerate(other.labels[:-1]) if label.strip().casefold() == word]
        return likeness(mine, self.at, other, found[-1]) if found else []


def _neighbours(scene: Scene) -> list[Neighbour]:
    return scene.ask(Neighbours(scene.trace.tokens[scene.at])) or []


def _likeness(scene: Scene) -> list[float] | None:
    return scene.ask(Likeness(*scene.here, scene.place.other)) if scene.place.other else None


class Words(View):
    title = later("Words")
    needs = "embedding"
    keys = {"v": later("other sentence")}

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        if not (found := _neighbours(scene)):
            return working()
        label = scene.trace.tokenizer.label
        words = dict.fromkeys(f"“{quotable(label(n.token))}”" for n in found)
        nearest = listed(list(words)[1:4] or [*words])
        says = _("To this model, “{token}” is most like {others}.")
        told = _("By the cosine of their embeddings: 1 is the same direction, 0 is unrelated")
        lines = [
            [(says.format(token=scene.word(scene.at), others=nearest), "bold")],
            [(told, "dim")],
        ]
        lines += sentence(scene, width, text_rows(height) - 1)
        below = self.in_context(scene, width)
        rows = max(1, min(25, height - len(lines) - len(below)))
        names = [
            [*left(token_label(label(n.token)), LIST - 6), *right(f"{n.cosine:.2f}", 5, "dim")]
            for n in found[1 : rows + 1]
        ]
        wide = min(110, width - LIST - 2)
        spots = [
            (label(n.token).strip(" ") or "·", n.x, n.y, scene.family if at else "bold reverse")
            for at, n in enumerate(found)
        ]
        return lines + beside([(names, LIST), (draw_scatter(spots, wide, rows), wide)]) + below

    def in_context(self, scene: Scene, width: int) -> list[Line]:
        other, word = scene.place.other, scene.label(scene.at)
        if not other:
            hint = _("Press v to compare {word} here with {word} in another sentence", word=word)
            return [rule(hint, width)]
        title = rule(
            _("Cosine with {word} in “{sentence}”", word=word, sentence=other[-40:]), width
        )
        if (cosines := _likeness(scene)) is None:
            return [title, *working()]
        if not cosines:
            return [title, [(_("That sentence has no token {word}", word=word), "dim")]]
        names = [_("embedding"), *(_("layer {layer}", layer=n) for n in range(1, len(cosines)))]
        shown = evenly(len(cosines), (width + 2) // 12)
        names, cosines = [names[n] for n in shown], [cosines[n] for n in shown]
        wide = max(6, min(16, (width + 2) // len(cosines) - 2))
        blocks = [
            ([[(name, "dim")], [(f"{cosine:.2f} ", ""), bar(cosine, wide - 6, scene.family)]], wide)
            for name, cosine in zip(names, cosines, strict=True)
        ]
        return [title, *beside(blocks)]

    def values(self, scene: Scene) -> object:
        label = scene.trace.tokenizer.label
        found = [
            {"token": label(n.token), "cosine": n.cosine, "x": n.x, "y": n.y}
            for n in _neighbours(scene)
        ]
        return {"neighbours": found, "likeness": _likeness(scene)}
