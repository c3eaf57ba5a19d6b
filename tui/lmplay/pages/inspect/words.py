"""Words: a token's neighbours among the embeddings, and how context changes its vector."""

from lmcore.inference.reader import Reader
from lmcore.inspection.trace import trace
from lmcore.inspection.vectors import Neighbour, likeness, neighbours
from lmcore.language import _, later
from lmplay.drawing.lines import Line, bar, beside, cells, evenly, left, right, rule
from lmplay.drawing.plain import listed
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
        words = dict.fromkeys(f"“{scene.word_of(n.token)}”" for n in found)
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
            [*left(scene.name_of(n.token), LIST - 6), *right(f"{n.cosine:.2f}", 5, "dim")]
            for n in found[1 : rows + 1]
        ]
        wide = min(110, width - LIST - 2)
        return lines + beside([(names, LIST), (self.map(scene, found, wide, rows), wide)]) + below

    def map(self, scene: Scene, found: list[Neighbour], width: int, height: int) -> list[Line]:
        """Names at their places, nearest first. One that would cover another is left out."""
        xs, ys = [n.x for n in found], [n.y for n in found]
        rows: list[list[tuple[int, str, str]]] = [[] for _ in range(height)]
        for number, neighbour in enumerate(found):
            name = "•" + (scene.trace.tokenizer.label(neighbour.token).strip(" ") or "·")[:12]
            column = round((neighbour.x - min(xs)) / (max(xs) - min(xs) or 1) * max(0, width - 14))
            row = rows[round((max(ys) - neighbour.y) / (max(ys) - min(ys) or 1) * (height - 1))]
            if all(column > at + cells(other) or at > column + cells(name) for at, other, _ in row):
                row.append((column, name, "bold reverse" if not number else scene.family))
        lines = []
        for row in rows:
            line, used = [("│", "faint")], 0
            for column, name, style in sorted(row):
                line += [(" " * (column - used), ""), (name, style)]
                used = column + cells(name)
            lines.append(line)
        return lines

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
