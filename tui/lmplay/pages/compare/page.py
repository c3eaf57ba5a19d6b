"""Compare: every model's candidates for the next word, side by side."""

import asyncio
from functools import cache
from pathlib import Path
from unicodedata import normalize

from textual import events

from lmcore.files import ASSETS
from lmcore.language import _, later
from lmplay.dialogs.basic import Ask
from lmplay.drawing.canvas import key
from lmplay.drawing.column import ONE_LINE_PINS, Column, draw_column, draw_pin
from lmplay.drawing.lines import (
    Line,
    beside,
    cells,
    ending,
    left,
    pad,
    restyle,
    rule,
    spread,
    window,
    wrap,
)
from lmplay.pages.columns import FIRST_ROWS, Columns
from lmplay.pages.page import MODEL_KEYS, Page
from lmplay.state.session import MAX_PINS, language_of, languages_of
lazy from lmcore.inference.candidates import Candidate
lazy from lmcore.inference.retrieval import Document
lazy from lmcore.inference.words import is_one_word
lazy from lmcore.text.reading import read_file
lazy from lmplay.shell.main import Main

NARROWEST, WIDEST = 18, 56
MOST_ROWS = 30


@cache
def examples() -> list[tuple[str, str]]:
    """Prompts for the empty screen, each with what to look for."""
    lines = (ASSETS / "texts" / "examples.tsv").read_text().splitlines()
    return [(line.split("\t")[0], line.split("\t")[1]) for line in lines]


class Compare(Page):
    about = later(
        "Each column is one model's guess at what comes after the caret. A candidate is a whole "
        "word, a mark, or the end of the text; dim letters are already typed. “other” is all that "
        "is not listed. The bars share one scale."
    )
    BINDINGS = [
        key("up,k", "move(0, -1)", "choose", "↑↓←→", "Choose a candidate (or h j k l)"),
        key("down,j", "move(0, 1)", "", ""),
        key("left,h", "move(-1, 0)", "", ""),
        key("right,l", "move(1, 0)", "", ""),
        key("enter", "accept", "accept", "⏎", "Add the candidate to the text"),
        key("w", "why", "why?", help="Open the model at this guess"),
        key("p", "pin", "pin", help="Follow any word's probability and rank"),
        key("t", "raw", "tokens", help="Switch between whole words and raw tokens"),
        key("s", "screen.pick_model(True)", "swap", help="Put another model in this column"),
        key("a", "screen.pick_model(False)", "add", help="Add a column"),
        key("o", "document", "document", help="Attach a document to retrieve from, or take it off"),
        key("left_square_bracket", "weigh(-0.1)", "", "", "Give its N-gram less weight (]: more)"),
        key("right_square_bracket", "weigh(0.1)", "", ""),
        key("x", "remove", "remove", "", "Remove this column"),
        key("P", "unpin", "unpin", "", "Remove all pins"),
        *MODEL_KEYS,
    ]

    def __init__(self, main: Main) -> None:
        super().__init__(main)
        self.columns = Columns(main.engine, self.redraw)

    # Layout

    def shown(self) -> range:
        fitting = max(1, (self.size.width + 2) // (NARROWEST + 2))
        return window(len(self.session.models), self.session.column, fitting)

    @property
    def gap(self) -> int:
        return 2 if self.size.width < 110 else 4

    @property
    def column_width(self) -> int:
        return min(WIDEST, (self.size.width + self.gap) // len(self.shown()) - self.gap)

    @property
    def offers_examples(self) -> bool:
        return not self.session.text and not self.session.after and self.size.height >= 16

    @property
    def rows(self) -> int:
        pins = len(self.session.pins) * (1 if self.column_width >= ONE_LINE_PINS else 2)
        below = len(self.examples) + 2 if self.offers_examples else len(self.below())
        room = self.size.height - 4 - self.airy - pins - bool(pins) - below
        return max(1, min(room, MOST_ROWS if room >= 18 else FIRST_ROWS))

    @property
    def airy(self) -> bool:
        """Whether there is room for an empty line under the caption."""
        return not self.session.document and self.size.height >= (
            30 if self.offers_examples else 15 + 3 * len(self.session.pins)
        )

    @property
    def examples(self) -> list[tuple[str, str]]:
        """Those in the models' language, and one in the other."""
        spoken = [*languages_of(self.session.models), "en"][0]
        own = [example for example in examples() if language_of(example[0]) == spoken]
        return own + [example for example in examples() if example not in own][:1]

    def follow(self) -> None:
        self.columns.show(self.session.models)
        if self.main.painted and self.size.width:
            rows = self.rows
            for index in reversed(self.shown()):  # the slowest families stand last
                if index not in (self.mirrored or {}):
                    self.columns.ask(self.session.models[index], self.session, rows)
        self.columns.changed()

    def models_changed(self) -> None:
        self.columns.forget()

    def column(self, index: int) -> Column:
        self.columns.show(self.session.models)  # they may have changed on another page
        return (self.mirrored or {}).get(index) or self.columns.by_name[self.session.models[index]]

    def share(self) -> dict[int, Column]:
        """So that thirty screens need not each work out the same candidates."""
        return {index: self.column(index) for index in self.shown()}

    # Drawing

    def draw(self, width: int, height: int) -> list[Line]:
        session, rows, each = self.session, self.rows, self.column_width
        columns = [self.column(index) for index in self.shown()]
        tops = [c.prediction.candidates[:1] for c in columns if c.prediction]
        longest = max((top[0].probability for top in tops if top), default=1.0)
        choosing = self.in_focus and not self.offers_examples
        here = self.column(session.models.index(session.model))
        lit = self.candidate(here) if session.text else None
        blocks = []
        for index, column in zip(self.shown(), columns, strict=True):
            current = index == session.column
            chosen = self.row_in(column) if current and choosing else None
            block = draw_column(column, each, rows, longest, chosen, lit, current)
            behind = self.columns.slow and not self.columns.is_fresh(session.models[index], session)
            if column.prediction and behind and not self.mirrored:
                block[1:] = [
                    [(_("working…"), "dim")],
                    *(restyle(line, "faint") for line in block[2:]),
                ]
            block += [rule(_("pinned"), each)] * bool(session.pins)
            for word in session.pins:
                block += draw_pin(column, word, each)
            blocks.append((block, each))
        below = self.draw_examples(width) if self.offers_examples else self.below()
        return [self.caption(width), *[[]] * self.airy, *beside(blocks, self.gap), *below]

    def caption(self, width: int) -> Line:
        session, shown = self.session, self.shown()
        says = _("The next word, and how likely each model finds it")
        if session.raw:
            says = _("The next token: each model's softmax, given what is typed (· is a space)")
        elif session.passages:
            says = _("The next word: without → with the retrieved passages")
        elif not session.text:
            says = _("How each model would begin a text")
        hidden = shown.start, len(session.models) - shown.stop
        more = " " + _("◂ {count} more", count=hidden[0]) if hidden[0] else ""
        more += " " + _("{count} more ▸", count=hidden[1]) if hidden[1] else ""
        return spread([(says, "dim")], [(more, "accent")], width)

    def below(self) -> list[Line]:
        session, width = self.session, self.size.width
        if not session.document:
            return self.sights()
        title = _(
            "From {document}, whose N-gram has weight {weight:.0%} ([ ] change it)",
            document=session.document,
            weight=session.weight,
        )
        lines = [rule(title, width)]
        for passage in session.passages or [_("No passage shares a word with the text yet")]:
            lines += wrap(passage, width)
        return pad(lines, max(3, self.size.height - 14))

    def sights(self) -> list[Line]:
        """Where there is room: the text as each model sees it, with the rest faint."""
        if self.size.height < 30:
            return []
        width, text = self.size.width, self.session.text.removesuffix(" ")
        lines = [[], rule(_("What each model sees"), width)]
        for index in self.shown():
            column = self.column(index)
            shown = ending(text, width - 16)
            unseen = max(0, len(shown) - len(column.prediction.seen if column.prediction else ""))
            title = left(column.title, 16, column.family)
            lines.append([*title, (shown[:unseen], "faint"), (shown[unseen:], "")])
        return lines

    def draw_examples(self, width: int) -> list[Line]:
        lines = [[], rule(_("Type anything, or press ↓ and try one of these"), width)]
        longest = max(cells(prompt) for prompt, _lesson in self.examples) + 2
        for row, (prompt, lesson) in enumerate(self.examples):
            chosen = self.in_focus and row == self.session.row
            lines.append(
                [*left(prompt, longest, "bold reverse" * chosen), (" " + _(lesson), "dim")]
            )
        return lines

    # Keys

    def row_in(self, column: Column) -> int:
        listed = len(column.prediction.candidates) if column.prediction else 0
        return max(0, min(self.session.row, listed - 1, self.rows - 1))

    def candidate(self, column: Column) -> Candidate | None:
        candidates = column.prediction.candidates if column.prediction else ()
        return candidates[self.row_in(column)] if candidates else None

    async def fresh_candidate(self) -> Candidate | None:
        return self.candidate(await self.columns.fresh(self.session.model, self.session))

    async def action_move(self, across: int, down: int) -> None:
        session = self.session
        row, last = session.row, len(self.examples) - 1
        if not self.offers_examples:
            column = self.column(session.column)
            row = self.row_in(column) if self.columns.is_fresh(session.model, session) else row
            last = self.rows - 1
        if row + down < 0:
            self.main.focus_prompt()
        else:
            index = (session.column + across) % len(session.models)
            self.main.change(column=index, row=min(row + down, last))

    async def action_accept(self) -> None:
        if self.offers_examples and self.in_focus:
            self.main.write(self.examples[min(self.session.row, len(self.examples) - 1)][0])
        elif candidate := await self.fresh_candidate():
            if not candidate.adds:
                self.main.say(_("There is nothing to add for {word}", word=candidate.word))
                return
            self.main.write(self.session.text + candidate.adds)
        self.main.focus_prompt()

    async def confirm(self) -> None:
        await self.action_accept()

    async def action_why(self) -> None:
        await self.main.explain(None if self.offers_examples else await self.fresh_candidate())

    async def action_pin(self) -> None:
        candidate = None if self.offers_examples else await self.fresh_candidate()
        offered = candidate.word.strip() if candidate and candidate.adds else ""
        question = _("Pin a word (or unpin one that is pinned)")
        await self.app.push_screen(Ask(question, self.toggle_pin, offered))

    def toggle_pin(self, word: str) -> None:
        word, pins = normalize("NFC", word.strip()), self.session.pins
        if word in pins:
            self.main.change(pins=tuple(pin for pin in pins if pin != word))
        elif not is_one_word(word) or len(word) > 40:
            self.main.say(_("Pin one word, one mark or one Chinese character"), "bad")
        else:
            self.main.change(pins=(*pins, word)[-MAX_PINS:])

    async def action_document(self) -> None:
        async def attach(path: str) -> None:
            with self.main.reporting():
                document = await asyncio.to_thread(lambda: Document(read_file(Path(path)).content))
                self.main.document = document
                self.main.change(
                    document=Path(path).name, passages=document.search(self.session.text)
                )

        if self.session.document:
            self.main.document = None
            self.main.change(document="", passages=())
        else:
            await self.main.pick_file(attach)

    def action_weigh(self, by: float) -> None:
        if self.session.document:
            self.main.change(weight=min(1.0, max(0.0, round(self.session.weight + by, 1))))

    def action_unpin(self) -> None:
        self.main.change(pins=())

    def action_raw(self) -> None:
        self.main.change(raw=not self.session.raw, row=0)

    def action_remove(self) -> None:
        models = tuple(name for name in self.session.models if name != self.session.model)
        if models:
            column = min(self.session.column, len(models) - 1)
            self.main.change(models=models, column=column, follow_language=False)
        else:
            self.main.say(_("The last column stays; s swaps it"))

    def on_click(self, event: events.Click) -> None:
        index = self.shown().start + max(0, event.x - 1) // (self.column_width + self.gap)
        row = event.y - self.airy - (self.rows + 6 if self.offers_examples else 3)
        if index in self.shown() and 0 <= row < (
            len(self.examples) if self.offers_examples else self.rows
        ):
            self.main.change(column=index, row=row)
            if event.chain == 2:
                self.call_later(self.action_accept)
