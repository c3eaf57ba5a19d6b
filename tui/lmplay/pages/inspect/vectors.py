"""Words, for a skip-gram: a word's neighbours, sums of words, and what one vector cannot do."""

from typing import NamedTuple

from lmcore import store
from lmcore.errors import LmError
from lmcore.inference.reader import Reader
from lmcore.inference.similar import asked_about, nearest, terms_of, unit, unit_vectors
from lmcore.inspection.senses import Senses, senses
from lmcore.inspection.trace import Trace
from lmcore.inspection.vectors import flattened
from lmcore.language import _, later
from lmcore.text.lookup import TermTokenizer
from lmplay.drawing.lines import Line, bar, beside, left, right, rule, wrap
from lmplay.drawing.plain import listed
from lmplay.drawing.scatter import draw_scatter
from lmplay.engine.query import Query
from lmplay.pages.inspect.view import ACROSS, Action, Scene, TextRequest, View, clamp, says, working
from lmplay.state.session import language_of

LIST = 22


class Near(NamedTuple):
    asked: list[str]  # the words of the sum
    words: list[tuple[str, float]]  # the nearest, with their cosines
    places: list[list[float]]  # of all these on a map, in that order


class Nearest(Query[Near], frozen=True):
    expression: str

    def answer(self, reader: Reader) -> Near:
        terms, label = terms_of(reader, self.expression), reader.bundle.tokenizer.label
        found, asked = nearest(reader, terms, 24), [token for _sign, token in terms]
        places = flattened(unit(unit_vectors(reader)[[*asked, *found]])).tolist()
        words = [(label(token).strip(), cosine) for token, cosine in found.items()]
        return Near([label(token).strip() for token in asked], words, places)


class TwoSenses(Query[Senses], frozen=True):
    word: str
    sentences: tuple[str, str]

    def answer(self, reader: Reader) -> Senses:
        return senses(reader, self.word, *self.sentences)


def _choices(scene: Scene) -> list[str]:
    """A sum, or each word of a sentence."""
    words, last = TermTokenizer.split(scene.trace.text[-500:]), asked_about(scene.trace.text)
    return list(words) if last in words else [last]


def _asked(scene: Scene) -> str:
    choices = _choices(scene)
    return choices[-1 - clamp(scene.place.back, len(choices))]


def _senses(scene: Scene) -> Senses | None:
    encoder = f"{language_of(scene.trace.text) or 'en'}/encoder"
    if encoder not in store.shipped_names():
        raise LmError("no model is named {name}", name=encoder)
    return scene.ask(TwoSenses(_asked(scene), (scene.trace.text, scene.place.other)), encoder)


class WordVectors(View):
    title, has_tokens = later("Words"), False
    keys = {"←→": later("word"), "v": later("other sentence")}

    def fits(self, trace: Trace) -> bool:
        return trace.task == "vectors"

    def hints(self, scene: Scene) -> dict[str, str]:
        return self.keys

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        if not (near := scene.ask(Nearest(_asked(scene)))):
            return working()
        message = _("To this model, “{token}” is most like {others}.")
        if near.asked[1:]:
            message = _("The vector of {token} is nearest to {others}.")
        others = listed([f"“{word}”" for word, _cosine in near.words[:3]])
        lines = says(message.format(token=_asked(scene), others=others), width, rows=1)
        told = _("By cosine: 1 is the same direction. Try a sum, such as king - man + woman")
        lines.append([(told, "dim")])
        below = self.in_context(scene, width)
        rows, wide = max(1, min(24, height - len(lines) - len(below))), min(110, width - LIST - 2)
        names = [left(w, LIST - 6) + right(f"{c:.2f}", 5, "dim") for w, c in near.words[:rows]]
        styled = [(w, "bold reverse") for w in near.asked] + [
            (w, scene.family) for w, _ in near.words
        ]
        spots = [(w, x, y, style) for (w, style), (x, y) in zip(styled, near.places, strict=True)]
        return lines + beside([(names, LIST), (draw_scatter(spots, wide, rows), wide)]) + below

    def in_context(self, scene: Scene, width: int) -> list[Line]:
        word, other = _asked(scene), scene.place.other
        if not other:
            return [
                rule(
                    _(
                        "Press v to compare {word} here with {word} in another sentence",
                        word=f"“{word}”",
                    ),
                    width,
                )
            ]
        title = rule(
            _("Cosine with {word} in “{sentence}”", word=f"“{word}”", sentence=other[-40:]), width
        )
        try:
            if not (found := _senses(scene)):
                return [title, *working()]
        except LmError as error:
            return [title, *wrap(str(error), width, "dim")]

        def row(name: str, cosine: float, colour: str, told: str) -> Line:
            figure = [(f"{cosine:.2f} ", ""), bar(cosine, 10, colour)]
            return [*left(name, 11, colour), *figure, (" " + told, "")]

        here, there = (_(", ").join(words) for words in found.stand_ins)
        return [
            title,
            row("Skip-gram", 1.0, scene.family, _("one vector, whatever the sentence")),
            row(_("Encoder"), found.cosine, "encoder", _("a vector for each sentence")),
            [(" " * 11, ""), (_("here it could be: {words}", words=here), "dim")],
            [(" " * 11, ""), (_("there it could be: {words}", words=there), "dim")],
        ]

    def values(self, scene: Scene) -> object:
        near = scene.ask(Nearest(_asked(scene)))
        found = (
            [{"word": word, "similarity": cosine} for word, cosine in near.words] if near else []
        )
        return {"neighbours": found, "senses": _senses(scene) if scene.place.other else None}

    def press(self, scene: Scene, key: str) -> Action:
        if key in ACROSS:
            return scene.moved(back=clamp(scene.place.back - ACROSS[key], len(_choices(scene))))
        if key == "v":
            question = _("Another sentence with “{word}”, in another sense", word=_asked(scene))
            return TextRequest(question, "", lambda text: scene.moved(other=text.strip()[-2000:]))
        return None
