"""The one screen. It holds the session and the pages, and is their `Host`."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from msgspec.structs import replace
from textual import events, on
from textual.app import ComposeResult
from textual.screen import Screen

from lmcore import language, store
from lmcore.errors import LmError
from lmcore.guests import hub, is_guest
from lmcore.language import _
from lmplay.dialogs.basic import Hints, reporting
from lmplay.dialogs.models import ModelPicker
from lmplay.dialogs.saving import SaveAs
from lmplay.drawing.canvas import Canvas, key
from lmplay.drawing.lines import Line, as_text
from lmplay.engine.engine import Engine
from lmplay.pages.page import Page
from lmplay.shell import frame
from lmplay.shell.prompt import Prompt, draft_of
from lmplay.shell.tabs import TABS, page_keys
from lmplay.state import findings
from lmplay.state.session import Session
lazy from lmcore.inference.retrieval import Document
lazy from lmcore.training.events import Event
lazy from lmplay.dialogs.download import Download
lazy from lmplay.dialogs.texts import FilePicker
lazy from lmplay.engine.run import Run
lazy from lmplay.lessons import authoring, catalogue, slide
lazy from lmplay.lessons.guide import Guide
lazy from lmplay.lessons.question_page import QuestionPage
lazy from lmplay.lessons.questions import Question

STEP_KEYS = {"space": 1, "greater_than_sign": 1, "less_than_sign": -1, "0": 0}
MOVING_KEYS = "up", "down", "left", "right", "h", "j", "k", "l"


class Main(Screen[None], inherit_bindings=False):
    DEFAULT_CSS = """
    Main { overflow: hidden; background: $background; }
    Main > TopLine, Main > Footer { height: 1; padding: 0 1; }
    Main > Footer { dock: bottom; }
    Main > Banner { height: auto; }
    Main > Prompt { height: 3; padding: 0 1; border: round $faint; }
    Main > Prompt:focus { border: heavy $primary; }
    Main.tall > Prompt { height: 5; }
    Main > Page { height: 1fr; padding: 0 1; }
    """
    BLANK = True  # its parts cover it
    VERTICAL_BREAKPOINTS = [(0, "short"), (36, "tall")]
    BINDINGS = [
        *page_keys(TABS),
        key("i", "app.type", "", "", "Go back to the text (or Esc)"),
        key("u,ctrl+z", "app.undo", "", "", "Undo a change to the text (Ctrl+Z while typing)"),
        key("U,ctrl+y", "app.undo(True)", "", "", "Redo it (Ctrl+Y while typing)"),
        key("b", "app.scoreboard", "", "", "The scoreboard: sizes, speeds and scores"),
        key("X", "app.usual_models", "", "", "Bring back the usual four models"),
        key("c", "app.clear_edits", "", "", "Take off all edits to the models"),
        key("S", "save", "", "", "Save the view as a finding, a picture or text"),
        key("N", "add_step", "", "", "Add this screen to a lesson of your own"),
        key("ctrl+t", "tour", "", "", "Take the tour"),
        key("L", "app.switch_language", "", "", "English / 中文"),
        key("T", "app.switch_theme", "", "", "Switch between dark and light"),
        key("colon,ctrl+p", "app.commands", "", "", "Find a command by name (or Ctrl+P)"),
        key("question_mark,f1", "app.help", "", "", "This help"),
        key("q", "app.leave", "", "", "Quit (Ctrl+C anywhere)"),
    ]
    tabs = TABS
    lessons_folder: Path | None = None

    def __init__(
        self,
        session: Session,
        engine: Engine | None = None,
        opening: findings.Finding | str | None = None,  # a finding, or the name of a lesson
    ) -> None:
        super().__init__()
        self.session = session if session.page in self.tabs else replace(session, page="compare")
        self.engine, self.opening = engine or Engine(), opening
        self.document: Document | None = None
        self.guests = set(filter(is_guest, session.models))  # they stay in the picker
        self.voted: dict[str, bool] = {}  # by ballot
        self.painted = self.offers_tour = False
        self.has_moved = False  # the last key was an arrow, so in a lesson Enter is the page's
        self.top_line = frame.TopLine(self.tabs, self.open_page)
        self.prompt = Prompt(self, lambda: self.page.confirm())
        self.slide = frame.Banner(self.slide_lines)
        self.banner, self.footer = frame.Banner(self.banner_lines), frame.Footer(self.hints)
        self.pages: dict[str, Page[Any]] = {}
        self.pages[self.session.page] = self.tabs[self.session.page].page_class()(self)

    @property
    def page(self) -> Page[Any]:
        return self.pages[self.session.page]

    @property
    def typing(self) -> bool:
        """Keys can come before anything has the focus."""
        return self.focused is not self.page and self.shows_prompt()

    def compose(self) -> ComposeResult:
        self.page_changed()
        yield from (self.top_line, self.slide, self.prompt, self.page, self.banner, self.footer)

    async def on_mount(self) -> None:
        self.set_focus(self.prompt if self.session.page == "compare" else self.page)
        self.call_after_refresh(self.call_after_refresh, self.after_first_paint)

    async def after_first_paint(self) -> None:
        self.painted = True
        self.page.follow()
        self.redraw_frame()
        if isinstance(self.opening, str):
            await self.guide.start(self.opening)
        elif self.opening:
            self.page.take_up(self.opening)

    def on_unmount(self) -> None:
        self.engine.close()

    async def take(self, event: events.Key | events.Paste) -> bool:
        """Handle a key if it is typing, Esc or a lesson's. A paste is text, whatever has focus."""
        self.say("")
        if self.session.lesson and await self.take_in_lesson(event):
            return True
        if self.typing or isinstance(event, events.Paste):
            return self.prompt.take(event)
        if event.key == "escape":
            self.focus_prompt()
        return event.key == "escape"

    # What `Host` promises

    def change(self, **changes: Any) -> None:
        self.session = replace(self.session, **changes)
        self.page.follow()
        self.redraw_top()
        self.prompt.redraw()
        if self.session.lesson:  # a figure may follow the screen
            self.slide.redraw()

    def write(self, text: str, after: str | None = None) -> None:
        self.prompt.write(text, after)

    def say(self, text: str, style: str = "accent") -> None:
        self.footer.show([(text, style)] if text else [])

    def reporting(self) -> AbstractContextManager[None]:
        return reporting(self.say)

    def marks(self) -> list[str]:
        return self.guide.marks() if self.session.lesson else []

    def focus_prompt(self) -> None:
        if self.shows_prompt():
            self.set_focus(self.prompt)
            self.change(row=0)

    def focus_page(self) -> None:
        self.set_focus(self.page)
        self.redraw_frame()

    async def open_page(self, name: str) -> None:
        leaves_lesson = name == "lessons" and self.session.lesson
        session = self.guide.put_aside() if leaves_lesson else self.session
        self.offers_tour = False
        if name == "write" and session.page != "chat" and any(map(hub.chats, session.models)):
            name = "chat"
        await self.show(replace(session, page=name))
        if name == "chat" and not session.chat.turns:
            self.focus_prompt()
        else:
            self.focus_page()

    def page_changed(self) -> None:
        self.prompt.display = self.shows_prompt()
        self.redraw_top()
        if self.focused is not self.prompt:  # the prompt's keys are always the same
            self.footer.redraw()

    def show_model(self, name: str, swap: bool = False) -> bool:
        with self.reporting():
            self.session = self.session.with_model(name, swap)
        self.change()
        return name in self.session.models

    async def add_guest(self, name: str, swap: bool = False) -> None:
        def show(name: str) -> None:
            self.guests.add(name)
            self.show_model(name, swap)

        if hub.on_disk(name):
            show(name)
        elif hub.offered is not None:
            self.say(_("The teacher has not offered {name}", name=name), "bad")
        else:
            await self.app.push_screen(Download(name, show))

    def models_changed(self, renamed: Mapping[str, str | None] = {}) -> None:
        for page in self.pages.values():
            page.models_changed()
        self.session = self.session.renamed(renamed)
        self.change()
        self.redraw_frame()  # a lesson may cite a model that has just been trained

    async def pick_file(self, then: Callable[[str], Any], folders: bool = False) -> None:
        await self.app.push_screen(FilePicker(then, folders))

    def new_run(self, on_event: Callable[[Event | None], None]) -> Run:
        return Run(on_event)

    # The pages

    async def page_named(self, name: str) -> Page[Any]:
        if name not in self.pages:
            self.pages[name] = self.tabs[name].page_class()(self)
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

    async def action_save(self) -> None:
        lines = [*self.top_line.lines, *self.prompt.lines, *self.page.lines]
        contents: dict[str, bytes | LmError] = {
            ".svg": self.app.export_screenshot(title="lmplay").encode(),
            ".txt": as_text(lines, self.page.size.width).encode(),
        }
        try:
            contents[findings.ENDING] = findings.encode(self.finding())
        except LmError as refusal:
            contents[findings.ENDING] = refusal
        await self.app.push_screen(SaveAs(self.session.page, contents, self.say))

    async def action_pick_model(self, swap: bool) -> None:
        def then(name: str) -> Any:
            return self.add_guest(name, swap) if is_guest(name) else self.show_model(name, swap)

        names = store.own_names() + store.shipped_names() + hub.listed(self.guests)
        heading = _("Swap {model} for…", model=self.session.model) if swap else _("Add a column")
        picker = ModelPicker(
            heading, names, self.session.models, then, self.say, self.models_changed
        )
        picker.takes_any = hub.offered is None
        await self.app.push_screen(picker)

    # Lessons

    @cached_property
    def guide(self) -> Guide:
        return Guide(self, self.lessons_folder or catalogue.own_folder())

    async def take_in_lesson(self, event: events.Key | events.Paste) -> bool:
        pressed, page = getattr(event, "key", ""), self.session.page
        had_moved, self.has_moved = self.has_moved, pressed in MOVING_KEYS and page != "train"
        self.footer.redraw()
        if page == "question" and await cast("QuestionPage", self.page).take(event):
            return True
        if self.typing:
            if leaves := pressed == "enter" and page not in frame.SENDS_ON_ENTER:
                self.focus_page()
            return leaves
        by = (
            1
            if pressed == "enter" and not had_moved and page != "class"
            else STEP_KEYS.get(pressed)
        )
        if by is not None:
            await self.guide.turn(by)
        return by is not None

    async def put(self, question: Question, session: Session) -> None:
        await self.show(replace(session, page="question"))

    def predicted(self, question: Question, answer: str, right: str) -> None:
        """Alone, there is nobody to tell."""

    def remember(self, session: Session) -> None:
        """Let undo bring back this session's text."""
        self.prompt.history.record(draft_of(session))

    async def action_tour(self) -> None:
        self.offers_tour = False
        await self.guide.start(catalogue.twin("tour", language.current), 0)

    async def action_add_step(self) -> None:
        await authoring.offer_to_add(self)

    def action_vote(self, yes: bool) -> None:
        self.voted[self.session.ballot] = yes
        self.page.redraw()

    def votes(self) -> tuple[bool | None, int, int]:
        """This person's vote, and how many have said yes and no."""
        mine = self.voted.get(self.session.ballot)
        return mine, int(mine is True), int(mine is False)

    # What the frame shows

    def shows_prompt(self) -> bool:
        if self.session.page == "figure":
            step = self.guide.step
            return bool(step and step.session.text and not self.guide.missing)
        return self.session.page not in ("lessons", "question")

    def status(self) -> Line:
        return frame.usual_status(self.session, "".join(p.activity for p in self.pages.values()))

    def slide_lines(self, width: int) -> list[Line]:
        return slide.draw_slide(self.guide, width) if self.session.lesson else []

    def banner_lines(self, width: int) -> list[Line]:
        if self.offers_tour and not self.session.lesson:
            return [[(_("New here? Ctrl+T takes a one-minute tour."), "accent")]]
        return []

    def hints(self) -> tuple[Hints, Hints]:
        if self.focused is self.prompt:
            return frame.typing_hints(self.page)
        return frame.page_hints(self.page, self.shows_prompt(), self.has_moved)

    def redraw_top(self) -> None:
        place = slide.draw_place(self.guide) if self.session.lesson else []
        self.top_line.show(self.session.page, self.status(), place)

    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def redraw_frame(self) -> None:
        self.redraw_top()
        for part in self.slide, self.prompt, self.banner, self.footer:
            part.redraw()

    def redraw_all(self) -> None:
        self.redraw_frame()
        for canvas in self.query(Canvas):
            canvas.redraw()
