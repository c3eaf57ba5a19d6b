"""Why, for a bag of words: the text's vector, and each word's weight."""

from lmcore.inference.reader import Reader
from lmcore.inspection.bag import Bag, Entry, bag
from lmcore.inspection.trace import Trace
from lmcore.language import _, later
from lmcore.text.percent import fine_percent
from lmplay.drawing.lines import Line, bar, left, restyle, right, window, wrap
from lmplay.drawing.plain import signed
from lmplay.engine.query import Query
from lmplay.pages.inspect.view import DOWN, Action, Scene, TextRequest, View, working


class Bags(Query[list[Bag]], frozen=True):
    texts: tuple[str, ...]
    label: str

    def answer(self, reader: Reader) -> list[Bag]:
        first = bag(reader, self.texts[0], self.label)
        return [first, *(bag(reader, text, first.label, first.rival) for text in self.texts[1:])]


def _bags(scene: Scene) -> list[Bag] | None:
    texts = scene.trace.text, *[scene.place.other] * bool(scene.place.other)
    return scene.ask(Bags(texts, scene.trace.labels[-1]))


def as_json(found: Bag) -> dict[str, object]:
    words = [vars(word) | {"direct": word.push} for word in found.words]
    return vars(found) | {"summary": found.summary, "words": words, "causes": []}


def _beside(found: Bag, other: Bag, text: str) -> str:
    if other.words == found.words:
        return _(
            "“{text}” is the very same vector: a bag forgets the order of the words.", text=text
        )
    chance = fine_percent(other.probability)
    return _("“{text}” is another vector, and gets {chance}.", text=text, chance=chance)


class BagOfWords(View):
    title, has_tokens = later("Why"), False
    keys = {"↑↓": later("scroll"), "v": later("other sentence")}

    def fits(self, trace: Trace) -> bool:
        return trace.task == "classify" and not trace.has("pixels")

    def hints(self, scene: Scene) -> dict[str, str]:
        return self.keys

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        if not (bags := _bags(scene)):
            return working()
        found, names = bags[0], {"word": bags[0].label, "chance": fine_percent(bags[0].probability)}
        lines = [[(_("Why does it give “{word}” {chance}?", **names), f"bold {scene.family}")]]
        lines += wrap(found.summary, width)
        told = _("Try v with the same words in another order.")
        if bags[1:]:
            told = _beside(found, bags[1], scene.place.other[-100:])
        lines += [*wrap(told, width, "accent" if bags[1:] else "dim"), []]
        others = {entry.word: entry.value for entry in bags[-1].words} if bags[1:] else None
        word, count, value, other, weight, push = _("word|times|value|other|weight|push").split("|")
        header = (
            left(word, 14) + right(count, 6) + right(value, 7) + right(other, 7 * len(bags[1:]))
        )
        wide = min(40, width - 52)
        sides = [*right(f"◂ {found.rival} ", wide // 2 + 1), (f"│ {found.label} ▸", "")]
        lines.append(restyle([*header, *right(weight, 8), *right(push, 7), *sides], "dim"))
        longest, rows = (
            max([1e-9, *(abs(entry.push) for entry in found.words)]),
            height - len(lines) - 1,
        )
        for row in window(len(found.words), scene.place.back + rows // 2, rows):
            lines.append(self.row(scene, found.words[row], others, longest, wide))
        total = found.bias + sum(entry.push for entry in found.words)
        sums = {"bias": signed(found.bias, 2), "total": signed(total, 2)}
        told = _("push = value × weight. With the bias, {bias}, they add up to {total}.", **sums)
        return [*lines, [(told, "dim")]]

    def row(
        self, scene: Scene, entry: Entry, others: dict[str, float] | None, longest: float, wide: int
    ) -> Line:
        line = left(entry.word, 14) + right(str(entry.count), 6) + right(f"{entry.value:.2f}", 7)
        line += right(f"{others.get(entry.word, 0):.2f}", 7, "accent") if others else []
        if not entry.value:
            return restyle([*line, ("    " + _("not in its vocabulary"), "")], "dim")
        line += right(signed(entry.weight, 2), 8) + right(signed(entry.push, 2), 7)
        against = "█" * round(max(0, -entry.push) / longest * (wide // 2))
        drawn = [(against.rjust(wide // 2 + 1), "rose"), ("│", "faint")]
        return [*line, *drawn, bar(entry.push / longest, wide // 2, scene.family)]

    def values(self, scene: Scene) -> object:
        return next(map(as_json, _bags(scene) or []), None)

    def press(self, scene: Scene, key: str) -> Action:
        if key in DOWN and (bags := _bags(scene)):
            return scene.moved(back=max(0, min(scene.place.back + DOWN[key], len(bags[0].words))))
        if key == "v":
            question = _("Another text, to set its vector beside this one (empty for none)")
            return TextRequest(question, "", lambda text: scene.moved(other=text.strip()[-2000:]))
        return None
