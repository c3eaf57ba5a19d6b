"""Compare: every model's candidates for the next word, side by side."""

from functools import cache

from textual import events

from lmcore.language import _, later
from lmcore.models.registry import MAIN_FAMILIES
from lmcore.paths import ASSETS
from lmcore.text.gaps import around_gaps, filled
from lmcore.text.normal import nfc
from lmplay.dialogs.basic import Ask, Hints
from lmplay.drawing.canvas import key
from lmplay.drawing.column import Column
from lmplay.drawing.lines import Line
from lmplay.pages.columns import Columns
from lmplay.pages.compare.picture import Example, Grid, draw_comparison
from lmplay.pages.documents import toggle_document
from lmplay.pages.host import Host
from lmplay.pages.page import MODEL_KEYS, Page
from lmplay.state.session import MAX_PINS, language_of, languages_of
lazy from lmcore.inference.candidates import Candidate
lazy from lmcore.inference.words import is_one_word


@cache
def examples() -> list[Example]:
    """Prompts for the empty screen."""
    lines = (ASSETS / "texts" / "examples.tsv").read_text().splitlines()
    return [Example(*line.split("\t")) for line in lines]


def examples_for(models: tuple[str, ...]) -> list[Example]:
    """Those in the models' language, and one in the other."""
    spoken = [*languages_of(models), "en"][0]
    own = [example for example in examples() if language_of(example.prompt) == spoken]
    return own + [example for example in examples() if example not in own][:1]


class Compare(Page):
    about = later(
        "Each column is one model's guess at what comes after the caret. A candidate is a whole "
        "word, a mark, or the end of the text; ti+me finishes a word that is begun. “other” is all "
        "that is not listed. The bars share one scale."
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

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.columns = Columns(host.engine, self.redraw)

    @property
    def grid(self) -> Grid:
        session, (width, height) = self.session, self.size
        is_empty = not session.text and not session.after and height >= 16
        return Grid(session, width, height, examples_for(session.models) if is_empty else [])

    def follow(self) -> None:
        self.columns.show(self.session.models)
        if self.host.painted and self.size.width:
            grid = self.grid
            for index in reversed(grid.shown):  # the slowest families stand last
                if index not in (self.mirrored or {}):
                    self.columns.ask(self.session.models[index], self.session, grid.rows)
        self.columns.changed()

    def models_changed(self) -> None:
        self.columns.forget()

    def column(self, index: int) -> Column:
        self.columns.show(self.session.models)  # they may have changed on another page
        return (self.mirrored or {}).get(index) or self.columns.by_name[self.session.models[index]]

    def share(self) -> dict[int, Column]:
        """So that thirty screens need not each work out the same candidates."""
        return {index: self.column(index) for index in self.grid.shown}

    def draw(self, width: int, height: int) -> list[Line]:
        grid, session = self.grid, self.session
        columns = {index: self.column(index) for index in grid.shown}
        behind = []
        if self.columns.slow and not self.mirrored:
            behind = [n for n in columns if not self.columns.is_fresh(session.models[n], session)]
        return draw_comparison(grid, columns, behind, self.in_focus)

    def hints(self, usual: Hints) -> Hints:
        if len(self.session.models) < len(MAIN_FAMILIES):
            return [*usual[:2], ("X", _("usual models")), *usual[2:]]
        return usual

    def prompt_hints(self) -> Hints:
        return [("↓", _("choose")), ("⏎", _("accept"))]

    # Keys

    async def fresh_candidate(self) -> Candidate | None:
        column = await self.columns.fresh(self.session.model, self.session)
        return self.grid.candidate_in(column)

    def action_move(self, across: int, down: int) -> None:
        grid, session, row = self.grid, self.session, self.session.row
        if not grid.examples and self.columns.is_fresh(session.model, session):
            row = grid.row_in(self.column(session.column))
        if row + down < 0:
            self.host.focus_prompt()
        else:
            index = (session.column + across) % len(session.models)
            self.host.change(column=index, row=min(row + down, grid.choices - 1))

    async def action_accept(self) -> None:
        if (offered := self.grid.examples) and self.in_focus:
            self.host.write(offered[min(self.session.row, len(offered) - 1)].prompt)
        elif candidate := await self.fresh_candidate():
            if not candidate.adds:
                self.host.say(_("There is nothing to add for {word}", word=candidate.word))
                return
            self.host.write(self.accepted(candidate))
        self.host.focus_prompt()

    def accepted(self, candidate: Candidate) -> str:
        """The text with the candidate at its end, or in its first gap."""
        text = self.session.text
        if self.column(self.session.column).task == "fill":
            return filled(text, candidate.adds)
        left = around_gaps(text)[0]
        return left + candidate.adds + filled(text[len(left) :], "")

    async def confirm(self) -> None:
        await self.action_accept()

    async def action_why(self) -> None:
        chosen = None if self.grid.examples else await self.fresh_candidate()
        guess = chosen.adds if chosen and (chosen.adds or chosen.word == "</s>") else None
        if chosen and self.column(self.session.column).task != "next-token":
            guess = chosen.word
        self.host.change(place=self.session.asking_why(guess, not self.session.raw))
        await self.host.open_page("inspect")

    async def action_pin(self) -> None:
        candidate = None if self.grid.examples else await self.fresh_candidate()
        offered = candidate.word.strip() if candidate and candidate.adds else ""
        question = _("Pin a word (or unpin one that is pinned)")
        await self.app.push_screen(Ask(question, self.toggle_pin, offered))

    def toggle_pin(self, word: str) -> None:
        word, pins = nfc(word.strip()), self.session.pins
        if word in pins:
            self.host.change(pins=tuple(pin for pin in pins if pin != word))
        elif not is_one_word(word) or len(word) > 40:
            self.host.say(_("Pin one word, one mark or one Chinese character"), "bad")
        else:
            self.host.change(pins=(*pins, word)[-MAX_PINS:])

    async def action_document(self) -> None:
        await toggle_document(self.host)

    def action_weigh(self, by: float) -> None:
        if self.session.document:
            self.host.change(weight=min(1.0, max(0.0, round(self.session.weight + by, 1))))

    def action_unpin(self) -> None:
        self.host.change(pins=())

    def action_raw(self) -> None:
        self.host.change(raw=not self.session.raw, row=0)

    def action_remove(self) -> None:
        models = tuple(name for name in self.session.models if name != self.session.model)
        if models:
            column = min(self.session.column, len(models) - 1)
            self.host.change(models=models, column=column, follow_language=False)
        else:
            self.host.say(_("The last column stays; s swaps it"))

    def on_click(self, event: events.Click) -> None:
        if cell := self.grid.cell_at(event.x, event.y):
            self.host.change(column=cell[0], row=cell[1])
            if event.chain == 2:
                self.call_later(self.action_accept)
