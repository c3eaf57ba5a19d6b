"""Read: how surprised each model is by each word of a text."""

from contextlib import suppress
from pathlib import Path

from lmcore.errors import LmError
from lmcore.evaluation.scoring import cut_alike
from lmcore.evaluation.surprisal import Word
from lmcore.inference.candidates import Candidate
from lmcore.language import _, later
from lmcore.limits import MAX_PROMPT
from lmcore.store import card_of
from lmcore.text.normal import nfc
from lmcore.text.reading import read_file
from lmplay.dialogs.basic import Ask
from lmplay.drawing.canvas import key
from lmplay.drawing.heading import heading_of
from lmplay.drawing.lines import Line, rule, window
from lmplay.engine.answers import Answers
from lmplay.engine.query import Query
from lmplay.pages.host import Host
from lmplay.pages.page import MODEL_KEYS, Page
from lmplay.pages.read import picture
from lmplay.pages.read.queries import Expected, Reading, ReadPair, ReadText

MOST_MODELS = 6


class Read(Page):
    about = later(
        "Surprisal is −log₂ of a word's probability: 1 bit is a coin toss, 10 bits is one chance "
        "in a thousand. The words add up to the total. Perplexity is per token, so it can only be "
        "compared between models with one tokenizer; bits per byte can always be."
    )
    BINDINGS = [
        key("left,h", "move(-1)", "word", "←→", "Choose a word (PgUp and PgDn: further)"),
        key("right,l", "move(1)", "", ""),
        key("pageup", "move(-50)", "", ""),
        key("pagedown", "move(50)", "", ""),
        *MODEL_KEYS,
        key("up,k", "model(-1)", "", ""),
        key("down,j", "model(1)", "", ""),
        key(
            "d",
            "disagree",
            "disagree",
            help="Jump to where the models disagree most, then next most",
        ),
        key("w,enter", "why", "why?", help="Open the model at this word"),
        key("o", "open", "open", help="Open a file"),
        key("v", "versus", "versus", help="Compare the text with a second sentence"),
    ]

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.answers = Answers(host.engine, self.redraw)
        self.expecting = Answers(host.engine, self.redraw)  # apart, so that no key waits for them
        self.expectations: dict[str, tuple[Candidate, ...]] = {}  # the last, by model
        self.jumped_to = (-1, 0)  # the word, and of how many

    @property
    def whole(self) -> str:
        """Without a trailing space, which only says that the next word is not typed yet."""
        return nfc(self.session.text + self.session.after).rstrip(" ")

    @property
    def with_end(self) -> bool:
        """The end of the text is scored only where that is the same test for every model."""
        cards = []
        for name in self.session.models:
            with suppress(LmError):
                cards.append(card_of(name))
        return cut_alike(cards)

    def models_changed(self) -> None:
        self.answers.forget()
        self.expecting.forget()

    def ask[Answer](self, name: str, query: Query[Answer]) -> Answer | LmError | None:
        try:
            return self.answers.get(name, self.session.edits_of(name), (name, type(query)), query)
        except LmError as error:
            return error

    def results(self) -> dict[str, Reading | LmError | None]:
        """By model; None while it reads."""
        models, query = self.session.models, ReadText(self.whole, self.with_end)
        shown = window(len(models), self.session.column, MOST_MODELS)
        return {models[index]: self.ask(models[index], query) for index in shown}

    def readings(self) -> dict[str, Reading]:
        return {name: one for name, one in self.results().items() if isinstance(one, Reading)}

    def words(self) -> picture.Rows:
        surprisals = tuple(reading.surprisal for reading in self.readings().values())
        return picture.break_rows(self.whole, surprisals, self.size.width)

    def draw(self, width: int, height: int) -> list[Line]:
        lines: list[Line] = [[(_("How surprised each model is by each word, in bits"), "dim")]]
        if not self.whole.strip():
            advice = _("Type or paste a text, or press Esc and then o to open a file.")
            return [*lines, [], [(advice, "")]]
        readings, rows = self.readings(), self.words()
        alike = len({reading.tokenizer for reading in readings.values()}) == 1
        if rows.words and (current := self.session.model) in readings:
            title = heading_of(current, self.session.models).title
            lines[0] = [(picture.most_surprising(rows, [*readings].index(current), title), "bold")]
        for name, found in self.results().items():
            lines.append(self.label(name) + picture.draw_total(found, alike))
        if versus := self.session.versus:
            lines.append(rule(_("A is the text above; B is “{sentence}”", sentence=versus), width))
            for name in readings:
                if pair := self.ask(name, ReadPair((self.whole, versus), self.with_end)):
                    lines.append(self.label(name) + picture.draw_pair(pair))
        if not rows.words:
            return lines
        models = [heading_of(name, self.session.models) for name in readings]
        focus, room = min(self.session.word, len(rows.words) - 1), height - len(lines) - 1
        below = []
        if room - len(rows.firsts) * (len(models) + 2) > len(models) or height >= 30:
            below = self.expected(list(readings), rows.words[focus], width)
            room -= len(below) + 1
        legend = _("Each word's surprise in bits: 1 is a coin toss, 10 is one in a thousand")
        return [*lines, rule(legend, width), *picture.draw_words(rows, models, focus, room), *below]

    def label(self, name: str) -> Line:
        return picture.draw_label(heading_of(name, self.session.models), name == self.session.model)

    def expected(self, names: list[str], word: Word, width: int) -> list[Line]:
        """Why a word is a surprise: the tokens that each model thought likelier."""
        title = _("What each model expected in place of {word}", word=picture.shown(word))
        lines, query = [rule(title, width)], Expected(self.whole[: word.start])
        for name in names:
            found = None
            with suppress(LmError):
                found = self.expecting.get(name, self.session.edits_of(name), name, query)
            # The last word's stay, faint, for the moment that a pass takes.
            tokens = self.expectations[name] = found or self.expectations.get(name, ())
            lines.append(self.label(name) + picture.draw_expected(tokens, width, not found))
        return lines

    # Keys

    async def fresh_words(self) -> list[Word]:
        if not self.whole.strip():
            return []
        self.results()
        await self.answers.settled(patience=1.0)  # a long text goes on with what is there
        return self.words().words

    async def action_move(self, by: int) -> None:
        last = len(await self.fresh_words()) - 1
        self.host.change(word=max(0, min(min(self.session.word, last) + by, last)))

    async def action_disagree(self) -> None:
        words = await self.fresh_words()

        def gap(index: int) -> float:
            bits = [min(one, 99.0) for one in words[index].bits]
            return max(bits) - min(bits)

        # Not the end of the text: it is often only where the typing has got to.
        ranked = sorted((n for n, word in enumerate(words) if word.text), key=gap, reverse=True)
        if not ranked:
            return
        here = self.session.word
        again = self.jumped_to == (here, len(words)) and here in ranked
        place = (ranked.index(here) + 1) % len(ranked) if again else 0
        self.jumped_to, bits = (ranked[place], len(words)), gap(ranked[place])
        self.host.change(word=ranked[place])
        message = later("Disagreement {place}: {bits:.1f} bits between the models")
        self.host.say(_(message, place=place + 1, bits=bits))

    async def action_why(self) -> None:
        if words := await self.fresh_words():
            session, word = self.session, words[min(self.session.word, len(words) - 1)]
            whole = nfc(session.text + session.after)
            place = session.asking_why(word.text)
            self.host.change(text=whole[: word.start], after=whole[word.start :], place=place)
            await self.host.open_page("inspect")

    async def action_open(self) -> None:
        def opened(path: str) -> None:
            with self.host.reporting():
                text, name = read_file(Path(path)), Path(path).name
                if len(text.content) > MAX_PROMPT:
                    raise LmError(
                        "it has over {limit:,} characters; `lmplay score` takes longer texts",
                        limit=MAX_PROMPT,
                    )
                self.host.write(text.content, "")
                self.host.change(word=0)
                self.host.say(_("Read {name} as {encoding}", name=name, encoding=text.encoding))

        await self.host.pick_file(opened)

    async def action_versus(self) -> None:
        def compare(sentence: str) -> None:
            self.host.change(versus=sentence.strip()[:2000])

        question = _("A second sentence to compare with (← to edit this one; empty for none)")
        await self.app.push_screen(Ask(question, compare, self.session.versus or self.whole[-200:]))
