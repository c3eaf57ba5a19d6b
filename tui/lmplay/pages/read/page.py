"""Read: how surprised each model is by each word of a text."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from zlib import crc32

from lmcore.errors import LmError
from lmcore.evaluation.accuracy import log_probabilities, unknown_tokens
from lmcore.evaluation.scoring import cut_alike
from lmcore.evaluation.surprisal import Word, line_up, surprisal
from lmcore.inference.candidates import Candidate, next_tokens
from lmcore.inference.reader import Reader
from lmcore.language import _, later
from lmcore.limits import MAX_PROMPT
from lmcore.store import card_of
from lmcore.text.normal import nfc
from lmcore.text.reading import read_file
from lmplay.dialogs.basic import Ask
from lmplay.drawing.canvas import key
from lmplay.drawing.lines import Line, left, restyle, right, rule, shortened, window
from lmplay.drawing.plain import plural
from lmplay.engine.answers import Answers
from lmplay.pages.columns import blank_column
from lmplay.pages.page import MODEL_KEYS, Page
from lmplay.pages.read.picture import MARGIN, break_rows, draw_expected, draw_words, shown, verdict
from lmplay.state.session import Place
lazy from lmplay.shell.main import Main

MOST_MODELS = 6


def _weigh(
    pair: tuple[str, str], with_end: bool, reader: Reader
) -> Iterator[tuple[float, float, str]]:
    a, b = (-nats / math.log(2) for nats in log_probabilities(reader, pair, with_end))
    yield a, b, reader.bundle.card.caveat(unknown_tokens(reader, pair))


def _expect(before: str, reader: Reader) -> list[tuple[Candidate, ...]]:
    return [next_tokens(reader, before, 12).candidates]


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

    def __init__(self, main: Main) -> None:
        super().__init__(main)
        self.answers = Answers(main.engine, self.redraw)
        self.lined_up: tuple[Any, list[Word], list[int]] = (None, [], [])
        self.jumped_to = (-1, 0)  # the word, and of how many
        self.expecting = Answers(main.engine, self.redraw)  # apart, so that no key waits for them
        self.expectations: dict[str, tuple[Candidate, ...]] = {}  # the last, by model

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

    def results(self) -> dict[str, Any]:
        """By model: (surprisal, caveat, tokenizer's checksum), an error, or None while it reads."""
        question, session, found = (self.whole, self.with_end), self.session, dict[str, Any]()

        def work(reader: Reader) -> Iterator[Any]:
            result = surprisal(reader, *question)
            yield (
                result,
                reader.bundle.card.caveat(result.score.unknown),
                crc32(b"\0".join(reader.bundle.tokenizer.pieces)),
            )

        for index in window(len(session.models), session.column, MOST_MODELS):
            name = session.models[index]
            try:
                found[name] = self.answers.need(name, session.edits_of(name), name, question, work)
            except LmError as error:
                found[name] = error
        return found

    def words(self) -> tuple[list[str], list[Word], list[int]]:
        """The models that have answered, the words, and where the rows break."""
        ready = {
            name: found[0] for name, found in self.results().items() if isinstance(found, tuple)
        }
        question = tuple(ready.values()), self.size.width
        if self.lined_up[0] != question:
            words = line_up(self.whole, list(ready.values())) if ready else []
            self.lined_up = question, words, break_rows(words, self.size.width)
        return list(ready), *self.lined_up[1:]

    def draw(self, width: int, height: int) -> list[Line]:
        lines: list[Line] = [[(_("How surprised each model is by each word, in bits"), "dim")]]
        if not self.whole.strip():
            return [
                *lines,
                [],
                [(_("Type or paste a text, or press Esc and then o to open a file."), "")],
            ]
        lines += [self.total(name, found) for name, found in self.results().items()]
        if self.session.versus:
            lines += self.versus(width)
        names, words, firsts = self.words()
        models = [blank_column(name, self.session.models) for name in names]
        focus = min(self.session.word, len(words) - 1)
        if not words:
            return lines
        spare = height - len(lines) - 1 - (len(firsts) - 1) * (len(models) + 2)
        roomy = spare > len(names) or height >= 30
        below = self.expected(names, words[focus], width) if roomy else []
        rows = draw_words(
            words, firsts, models, focus, height - len(lines) - len(below) - 1 - bool(below)
        )
        return [*lines, [], *rows, *below]

    def expected(self, names: list[str], word: Word, width: int) -> list[Line]:
        """Why a word is a surprise: the tokens that each model thought likelier."""
        title = _("What each model expected in place of {word}", word=shown(word))
        lines, before = [rule(title, width)], self.whole[: word.start]
        for name in names:
            found, edits, work = None, self.session.edits_of(name), partial(_expect, before)
            with suppress(LmError):
                found = self.expecting.need(name, edits, name, before, work)
            # The last word's stay, faint, for the moment that a pass takes.
            tokens = self.expectations[name] = found or self.expectations.get(name, ())
            line = draw_expected(tokens, width - MARGIN)
            lines.append(self.heading(name) + (line if found else restyle(line, "faint")))
        return lines

    def heading(self, name: str) -> Line:
        model = blank_column(name, self.session.models)
        mark = "▸" if name == self.session.model else " "
        return left(mark + shortened(model.title, MARGIN - 1), MARGIN, f"bold {model.family}")

    def total(self, name: str, found: Any) -> Line:
        if not isinstance(found, tuple):
            return [
                *self.heading(name),
                (f" {found}", "bad") if found else (" " + _("reading…"), "dim"),
            ]
        score, problem = found[0].score, found[1]
        if score.bits_per_byte is None:
            return [
                *self.heading(name),
                (" " + _("no chance for {token}", token=score.impossible), "bad"),
            ]
        line = [
            *self.heading(name),
            *right(f"{score.bits_per_byte:.3f}", 6, "bold"),
            (" " + _("bits per byte") + "  ", "dim"),
        ]
        if problem:
            return [*line, (_("not comparable: {problem}", problem=problem), "bad")]
        tokenizers = {other[2] for other in self.results().values() if isinstance(other, tuple)}
        if len(tokenizers) > 1:
            own = plural(
                score.tokens,
                "{count:,} token of its own tokenizer",
                "{count:,} tokens of its own tokenizer",
            )
            return [*line, (own, "dim")]
        figure = right(f"{score.perplexity or math.inf:,.1f}", 8)
        over = plural(score.tokens, "over {count:,} token", "over {count:,} tokens")
        return [*line, (_("perplexity"), "dim"), *figure, (" " + over, "dim")]

    def versus(self, width: int) -> list[Line]:
        pair, lines = (
            (self.whole, self.session.versus),
            [
                rule(
                    _("A is the text above; B is “{sentence}”", sentence=self.session.versus), width
                )
            ],
        )
        question = pair, self.with_end
        for name in [name for name, found in self.results().items() if isinstance(found, tuple)]:
            edits, work = self.session.edits_of(name), partial(_weigh, *question)
            try:
                found = self.answers.need(name, edits, (name, "versus"), question, work)
            except LmError as error:
                lines.append([*self.heading(name), (f" {error}", "bad")])
                continue
            if found:
                a, b, problem = found
                bits = _("A {a:5.1f}  B {b:5.1f} bits", a=a, b=b)
                figures = f" {bits}  ".replace("inf", "  ∞")
                judged = (problem, "bad") if problem else (verdict(a, b), "")
                lines.append([*self.heading(name), (figures, "dim"), judged])
        return lines

    async def fresh_words(self) -> list[Word]:
        if self.whole.strip():
            self.results()
            await self.answers.settled(patience=1.0)  # a long text goes on with what is there
        return self.words()[1] if self.whole.strip() else []

    async def action_move(self, by: int) -> None:
        last = len(await self.fresh_words()) - 1
        self.main.change(word=max(0, min(min(self.session.word, last) + by, last)))

    async def action_disagree(self) -> None:
        words = await self.fresh_words()

        def gap(index: int) -> float:
            bits = [min(one, 99.0) for one in words[index].bits]
            return max(bits) - min(bits)

        # Not the end of the text: it is often only where the typing has got to.
        if ranked := sorted(
            (n for n, word in enumerate(words) if word.text), key=gap, reverse=True
        ):
            again = (
                self.jumped_to == (self.session.word, len(words)) and self.session.word in ranked
            )
            place = (ranked.index(self.session.word) + 1) % len(ranked) if again else 0
            self.jumped_to = ranked[place], len(words)
            self.main.change(word=ranked[place])
            self.main.say(
                _(
                    "Disagreement {place}: {bits:.1f} bits between the models",
                    place=place + 1,
                    bits=gap(ranked[place]),
                )
            )

    async def action_why(self) -> None:
        if words := await self.fresh_words():
            word = words[min(self.session.word, len(words) - 1)]
            whole = nfc(self.session.text + self.session.after)
            place = Place(
                guess=word.text, layer=self.session.place.layer, head=self.session.place.head
            )
            self.main.change(text=whole[: word.start], after=whole[word.start :], place=place)
            await self.main.open_page("inspect")

    async def action_open(self) -> None:
        def opened(path: str) -> None:
            with self.main.reporting():
                text = read_file(Path(path))
                if len(text.content) > MAX_PROMPT:
                    raise LmError(
                        "it has over {limit:,} characters; `lmplay score` takes longer texts",
                        limit=MAX_PROMPT,
                    )
                self.main.write(text.content, "")
                self.main.change(word=0)
                self.main.say(
                    _("Read {name} as {encoding}", name=Path(path).name, encoding=text.encoding)
                )

        await self.main.pick_file(opened)

    async def action_versus(self) -> None:
        offered = self.session.versus or self.whole[-200:]
        question = _("A second sentence to compare with (← to edit this one; empty for none)")
        await self.app.push_screen(
            Ask(question, lambda text: self.main.change(versus=text.strip()[:2000]), offered)
        )
