"""The one screen: it holds the session, and the page that draws it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unicodedata import normalize

from msgspec.structs import replace
from textual import events
from textual.app import ComposeResult
from textual.screen import Screen
from textual.timer import Timer

from lmcore import store
from lmcore.errors import LmError, explain
from lmcore.guests import is_guest
from lmcore.language import _
from lmcore.limits import MAX_PROMPT
from lmplay.dialogs.basic import Sheet
from lmplay.dialogs.models import ModelPicker
from lmplay.dialogs.saving import offer_to_save
from lmplay.drawing.canvas import Canvas, key
from lmplay.drawing.editing import Draft, History, edit
from lmplay.drawing.lines import Line, Span
from lmplay.engine.engine import Engine
from lmplay.pages.page import Page
from lmplay.shell.frame import Banner, Footer, Hints, Prompt, Tabs, usual_hints, usual_status
from lmplay.shell.help import help_lines
from lmplay.shell.tabs import PAGES, TITLES, digits_of, page_keys
from lmplay.state import findings, preferences
from lmplay.state.session import Session, in_language, language_of, new_session
lazy from lmcore.inference.candidates import Candidate
lazy from lmcore.inference.retrieval import Document
lazy from lmcore.training.events import Event
lazy from lmplay.dialogs.scoreboard import Scoreboard
lazy from lmplay.dialogs.texts import FilePicker
lazy from lmplay.engine.run import Run
lazy from lmplay.lessons import catalogue
lazy from lmplay.lessons.guide import Guide

STEP_KEYS = {"space": 1, "greater_than_sign": 1, "less_than_sign": -1, "0": 0}


class Main(Screen[None], inherit_bindings=False):
    DEFAULT_CSS = """
    Main { overflow: hidden; background: $background; }
    Main > Tabs, Main > Footer { height: 1; padding: 0 1; }
    Main > Footer { dock: bottom; }
    Main > Banner { height: auto; }
    Main > Prompt { height: 3; padding: 0 1; border: round $faint; }
    Main > Prompt:focus { border: round $primary; }
    Main.tall > Prompt { height: 5; }
    Main > Page { height: 1fr; padding: 0 1; }
    """
    BLANK = True  # its parts cover it
    VERTICAL_BREAKPOINTS = [(0, "short"), (36, "tall")]
    BINDINGS = [
        *page_keys(PAGES),
        key("i", "type", "type", "", "Go back to the text (or Esc)"),
        key("u,ctrl+z", "undo", "undo", "", "Undo a change to the text (Ctrl+Z while typing)"),
        key("U,ctrl+y", "redo", "redo", "", "Redo it (Ctrl+Y while typing)"),
        key("b", "scoreboard", "scoreboard", "", "The scoreboard: sizes, speeds and scores"),
        key("X", "usual_models", "usual models", "", "Bring back the usual four models"),
        key("c", "clear_edits", "clear edits", "", "Take off all edits to the models"),
        key("S", "save", "save", "", "Save the view as a finding, a picture or text"),
        key("N", "add_step", "step", "", "Add this screen to a lesson of your own"),
        key("ctrl+t", "tour", "tour", "", "Take the tour"),
        key("L", "switch_language", "language", "", "English / 中文"),
        key("T", "app.switch_theme", "theme", "", "Switch between dark and light"),
        key("colon,ctrl+p", "app.commands", "commands", "", "Find a command by name (or Ctrl+P)"),
        key("question_mark,f1", "help", "help", "", "This help"),
        key("q", "app.leave", "quit", "", "Quit (Ctrl+C anywhere)"),
    ]
    page_classes = PAGES
    lessons_folder: Path | None = None

    def __init__(self, session: Session, engine: Engine | None = None) -> None:
        super().__init__()
        self.session = (
            session if session.page in self.page_classes else replace(session, page="compare")
        )
        self.engine, self.digits = engine or Engine(), digits_of(self.page_classes)
        self.tabs, self.prompt, self.footer = Tabs(self), Prompt(self), Footer(self)
        self.banner = Banner(self)
        first = self.session.page
        self.pages: dict[str, Page] = {first: resolve_name(self.page_classes[first])(self)}
        self.history = History()
        self.message: Span | None = None
        self.message_timer: Timer | None = None
        self.guests = set(filter(is_guest, session.models))  # they stay in the picker
        self.document: Document | None = None
        self.activity = ""  # of a training run, for the top line
        self.offers_tour, self.first_lesson = False, ""
        self.first_finding: findings.Finding | None = None
        self.voted: dict[str, bool] = {}  # by lesson and step
        self.painted = False  # the models are not loaded until there is something to look at

    @property
    def page(self) -> Page:
        return self.pages[self.session.page]

    @property
    def typing(self) -> bool:
        """Keys can come before anything has the focus."""
        return self.focused is not self.page and self.shows_prompt()

    def compose(self) -> ComposeResult:
        yield from (self.tabs, self.prompt, self.page, self.banner, self.footer)

    async def on_mount(self) -> None:
        self.set_focus(self.prompt if self.session.page == "compare" else self.page)
        self.looks_different()
        self.call_after_refresh(self.call_after_refresh, self.begin)

    async def begin(self) -> None:
        self.painted = True
        self.page.follow()
        self.banner.redraw()
        if self.first_finding:
            self.page.take_up(self.first_finding)
        if self.first_lesson:
            await self.guide.start(self.first_lesson)

    def on_unmount(self) -> None:
        self.engine.close()

    # The session

    def change(self, **changes: Any) -> None:
        self.session = replace(self.session, **changes)
        self.page.follow()
        self.tabs.redraw()
        self.prompt.redraw()

    async def take(self, event: events.Key | events.Paste) -> bool:
        """Handle a key if it is typing or Esc. A paste is text wherever the focus is."""
        self.say("")
        if self.typing or isinstance(event, events.Paste):
            old = Draft(self.session.text, self.session.after)
            if (draft := edit(old, event)) is not None:
                # Letters that carry on a word are undone with it.
                carries_on = draft.before[:-1] == old.before and draft.before[-2:].isalnum()
                self.write(*draft, new_step=not (carries_on and old.before))
                return True
        elif event.key == "escape":
            self.action_type()
            return True
        elif event.key in STEP_KEYS and self.session.lesson:
            await self.guide.turn(STEP_KEYS[event.key])
            return True
        return False

    def write(self, text: str, after: str | None = None, new_step: bool = True) -> None:
        old = Draft(self.session.text, self.session.after)
        new = Draft(normalize("NFC", text), old.after if after is None else after)
        if len(new.text) > MAX_PROMPT:
            self.say(
                _("That would be over the limit of {most:,} characters", most=MAX_PROMPT), "bad"
            )
            return
        if new.text != old.text:
            self.history.record(old, new_step)
        self.show_draft(new)

    def show_draft(self, draft: Draft) -> None:
        models, language = self.session.models, language_of(draft.before)
        if self.session.follow_language and language:
            models = in_language(models, language)
        place = replace(self.session.place, guess=None, to_end=None)
        # A finding brings its passages but not their document, so they go when its text changes.
        passages = self.document.search(draft.before) if self.document else ()
        self.session = replace(
            self.session, document=self.session.document if self.document else ""
        )
        self.change(
            text=draft.before,
            after=draft.after,
            models=models,
            column=min(self.session.column, len(models) - 1),
            row=0,
            place=place,
            passages=passages,
        )

    def remember(self, session: Session) -> None:
        """Let undo bring back this session's text."""
        self.history.record(Draft(session.text, session.after))

    def action_undo(self) -> None:
        if draft := self.history.undo(Draft(self.session.text, self.session.after)):
            self.show_draft(draft)

    def action_redo(self) -> None:
        if draft := self.history.redo(Draft(self.session.text, self.session.after)):
            self.show_draft(draft)

    # The models on show

    def show_model(self, name: str, swap: bool = False) -> bool:
        """False if there is no room for it."""
        with self.reporting():
            self.session = self.session.with_model(name, swap)
        self.change()
        return name in self.session.models

    def action_usual_models(self) -> None:
        models = in_language(new_session().models, language_of(self.session.text) or "")
        self.change(models=models, column=0, follow_language=True)

    async def action_pick_model(self, swap: bool) -> None:
        names = store.own_names() + store.shipped_names() + sorted(self.guests)
        heading = _("Swap {model} for…", model=self.session.model) if swap else _("Add a column")
        picker = ModelPicker(self, heading, names, lambda name: self.show_model(name, swap))
        await self.app.push_screen(picker)

    def models_changed(self, renamed: dict[str, str | None] | None = None) -> None:
        for page in self.pages.values():
            page.models_changed()
        self.session = self.session.renamed(renamed or {})
        self.change()

    # Moving about

    async def action_page(self, name: str) -> None:
        puts_aside = name == "lessons" and self.session.lesson
        self.offers_tour = False
        await self.show(replace(self.guide.put_aside() if puts_aside else self.session, page=name))
        self.action_keys()

    async def page_named(self, name: str) -> Page:
        if name not in self.pages:
            self.pages[name] = resolve_name(self.page_classes[name])(self)
            self.pages[name].display = False
            await self.mount(self.pages[name], after=self.prompt)
        return self.pages[name]

    async def show(self, session: Session) -> None:
        """Take a whole session, with its page."""
        page = await self.page_named(session.page)
        self.page.display, page.display = False, True
        self.session = session
        self.change()
        self.redraw_frame()

    def finding(self) -> findings.Finding:
        return self.page.add_to(findings.of(self.session))

    async def explain(self, candidate: Candidate | None) -> None:
        guess = (
            candidate.adds if candidate and (candidate.adds or candidate.word == "</s>") else None
        )
        self.change(
            place=replace(self.session.place, view="", guess=guess, to_end=None, item=0, back=0)
        )
        await self.action_page("inspect")

    async def action_scoreboard(self) -> None:
        await self.app.push_screen(Scoreboard(self))

    def action_clear_edits(self) -> None:
        self.change(edits=())

    async def action_save(self) -> None:
        await offer_to_save(self)

    def focus_prompt(self) -> None:
        self.action_type()

    def focus_page(self) -> None:
        self.action_keys()

    async def open_page(self, name: str) -> None:
        await self.action_page(name)

    def page_changed(self) -> None:
        self.looks_different()

    def action_keys(self) -> None:
        self.set_focus(self.page)
        self.redraw_frame()

    def action_type(self) -> None:
        if self.shows_prompt():
            self.set_focus(self.prompt)
            self.change(row=0)

    async def action_confirm(self) -> None:
        await self.page.confirm()

    async def action_help(self) -> None:
        heading = _(TITLES[self.session.page])
        await self.app.push_screen(Sheet(heading, lambda width: help_lines(self, width)))

    def action_switch_language(self) -> None:
        preferences.switch_language()
        self.models_changed()  # their answers have words in them
        self.redraw_all()

    # Lessons

    @cached_property
    def guide(self) -> Guide:
        return Guide(self, self.lessons_folder or catalogue.own_folder())

    async def action_tour(self) -> None:
        self.offers_tour = False
        await self.guide.start("tour", 0)

    async def action_add_step(self) -> None:
        await self.guide.offer_to_add()

    # What a classroom does differently

    def new_run(self, on_event: Callable[[Event | None], None]) -> Run:
        return Run(on_event)

    async def pick_file(self, then: Callable[[str], Any], folders: bool = False) -> None:
        await self.app.push_screen(FilePicker(then, folders))

    def looks_different(self) -> None:
        """The page is about to be drawn again."""
        self.prompt.display = self.shows_prompt()

    def shows_prompt(self) -> bool:
        if self.session.page == "figure":
            return bool(self.guide.step and self.guide.step.session.text)
        return self.session.page != "lessons"

    @property
    def ballot(self) -> str:
        return f"{self.session.lesson} {self.session.step}"

    def action_vote(self, yes: bool) -> None:
        self.voted[self.ballot] = yes
        self.page.redraw()

    def votes(self) -> tuple[bool | None, int, int]:
        """This person's vote, and how many have said yes and no."""
        mine = self.voted.get(self.ballot)
        return mine, int(mine is True), int(mine is False)

    # The top and bottom lines

    def banner_lines(self, width: int) -> list[Line]:
        if self.session.lesson:
            return self.guide.lines(width)
        if self.offers_tour:
            return [[(_("New here? Ctrl+T takes a one-minute tour."), "accent")]]
        return []

    def status(self) -> Line:
        return usual_status(self)

    def hints(self) -> tuple[Hints, Hints]:
        """The keys that work now, and those of them that must stay when room is short."""
        return usual_hints(self)

    def redraw_frame(self) -> None:
        for part in self.tabs, self.prompt, self.banner, self.footer:
            part.redraw()

    def redraw_all(self) -> None:
        for canvas in self.query(Canvas):
            canvas.redraw()

    def say(self, text: str, style: str = "accent") -> None:
        """Show a message in the footer, until the next key or for a few seconds."""
        if text or self.message:
            self.message = (text, style) if text else None
            self.footer.redraw()
            if self.message_timer:
                self.message_timer.stop()
            self.message_timer = self.set_timer(8, lambda: self.say("")) if text else None

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn a failure that a person can mend into a message."""
        try:
            yield
        except (LmError, OSError) as error:
            self.say(explain(error), "bad")
