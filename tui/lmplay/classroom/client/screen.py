"""The playground of someone in a class: it can follow or lead, and it reaches no server file."""

import asyncio
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, cast

from msgspec.structs import replace
from textual import events

from lmcore.language import _, later
from lmcore.training.events import Event
from lmplay.classroom import messages
from lmplay.classroom.client import challenges, kept, polling
from lmplay.classroom.client.connection import QueuedRun
from lmplay.classroom.client.following import Follower, showing
from lmplay.classroom.client.page import ClassPage
from lmplay.classroom.messages import Asking, Board, Message
from lmplay.classroom.people import TEACHER, Arrival
from lmplay.dialogs.basic import Ask, Choice, Hints, Pick, Sheet
from lmplay.drawing.canvas import key
from lmplay.drawing.editing import Draft
from lmplay.drawing.lines import Line, wrap
from lmplay.engine.child import Link
from lmplay.engine.engine import Engine
from lmplay.lessons.measure import in_language
from lmplay.lessons.questions import Question
from lmplay.pages.train.page import Train
from lmplay.shell.main import Main
from lmplay.shell.tabs import TABS, Tab, page_keys
from lmplay.state import findings
from lmplay.state.session import PageName, Session

SAVE_AFTER = 5.0  # seconds; leaving saves too, so this is for a crash
SHOW_AFTER = 0.08  # seconds between the teacher's screens
SENT = later("The teacher sent this text; Ctrl+Z brings back yours")


class Throttle:
    """An action that is done once after a delay, however often it is asked for meanwhile."""

    def __init__(self, seconds: float, action: Callable[[], Any]) -> None:
        self.seconds, self.action, self.is_due = seconds, action, False

    def __call__(self) -> None:
        if not self.is_due:
            self.is_due = True
            asyncio.get_running_loop().call_later(self.seconds, self.act)

    def act(self) -> None:
        self.is_due = False
        self.action()


class ClassMain(Main, inherit_bindings=False):
    tabs = TABS | {"class": Tab(later("Class"), lambda: ClassPage)}
    BINDINGS = [
        *(binding for binding in Main.BINDINGS if getattr(binding, "key", "") != "S"),
        key("S", "save", "", "", "Hand in this view to the teacher"),
        page_keys(tabs)[-1],
        key("F,ctrl+f", "follow", "", "", "Follow; as the teacher, call all (Ctrl+F anywhere)"),
        key("Q", "ask", "", "", "As the teacher, put a question or set a challenge"),
        key("C", "challenge", "", "", "Enter the challenge"),
    ]

    def __init__(self, last: kept.Kept, engine: Engine, me: Arrival, server: Link) -> None:
        self.me, self.server, self.board = me, server, Board()
        self.is_teacher, self.lessons_folder = me.number == TEACHER, me.provided.lessons
        self.shows_code, self.follower = me.is_new, Follower(self, server)
        self.run: QueuedRun | None = None
        self.reported_run = 0  # the number of the run that the server's reports are of
        self.place = ""  # in a lesson, as the server last heard it
        self.is_putting = False  # a question is on its way to the server
        self.interrupted: tuple[PageName, bool] = "compare", False  # the page, and if following
        self.keeping = threading.Lock()
        self.keep_soon = Throttle(SAVE_AFTER, lambda: threading.Thread(target=self.keep).start())
        self.lead_soon = Throttle(SHOW_AFTER, lambda: server.send(showing(self)))
        super().__init__(last.session, engine)
        self.prompt.history.past, self.prompt.borrowed = last.earlier, last.borrowed
        self.guide.before = (last.before_lesson, None) if last.before_lesson else None

    async def on_mount(self) -> None:
        self.run_worker(self.listen())
        if self.prompt.borrowed == self.prompt.draft:
            self.say(_(SENT))

    @property
    def round_is_open(self) -> bool:
        turn, asking = self.board.turn, self.board.asking
        return not asking.revealed if asking else bool(turn and not turn.word)

    @property
    def shows_game(self) -> bool:
        return self.session.page == "class" and bool(self.board.turn or self.board.asking)

    # What is kept

    def change(self, **changes: Any) -> None:
        super().change(**changes)
        self.keep_soon()
        if (place := self.place_in_lesson()) != self.place:
            self.place = place
            self.server.send(messages.At(place))

    def place_in_lesson(self) -> str:
        if not self.session.lesson or self.follower.own or not (lesson := self.guide.lesson):
            return ""
        return f"{in_language(lesson.title)[:40]} {self.guide.number + 1}/{len(lesson.steps)}"

    def keep(self) -> None:
        with self.keeping, suppress(OSError):
            session, before = self.follower.own or self.session, self.guide.before
            if isinstance(page := self.pages.get("class"), ClassPage):
                session = replace(session, after=session.after or page.quiz.hidden())
            kept.write(session, self.prompt, before[0] if before else None)

    def hang_up(self, status: int = 0) -> NoReturn:
        """At once: with the terminal gone, an orderly exit could wait for it for ever."""
        self.keep()
        os._exit(status)

    # News from the server

    async def listen(self) -> None:
        if self.me.has_job:
            cast(Train, await self.page_named("train")).attend()
        async for message in self.server.receive(messages.ToPerson):
            self.app.call_later(self.hear, message)  # in turn with the keys
        self.hang_up()

    async def hear(self, message: Message) -> None:
        run = self.run if self.run and self.run.active else None
        is_reported = run and run.number in (None, self.reported_run)
        match message:
            case Board():
                await self.take_board(message)
            case messages.Notice(text, good):
                self.say(_(text), "good" if good else "bad")
            case messages.Began(number):
                self.reported_run = number
            case messages.Reported(event) if run and is_reported:
                run.record(event)
            case messages.Ended(error) if run and is_reported:
                run.end(_(error))
            case messages.Showing() if self.follower.own and not self.round_is_open:
                await self.follower.mirror(message)
            case messages.Gather():
                await self.close_dialog()
                self.follow_teacher()
            case messages.SendPrompt(text) if not self.round_is_open:
                self.follower.explore(has_run=run is not None)
                self.prompt.set_aside(self.session, Draft(text))
                self.prompt.show(Draft(text), is_own=False)
                await self.open_page("compare")
                self.focus_prompt()
                self.say(_(SENT))

    async def close_dialog(self) -> None:
        if isinstance(dialog := self.app.screen, Pick | Sheet):  # not one with typed words
            await dialog.close()

    async def take_board(self, board: Board) -> None:
        was_open, before, self.board = self.round_is_open, self.board, board
        if self.round_is_open and not was_open:
            follows = self.follower.own is not None
            await self.follower.go_back()
            if not self.is_teacher:
                await self.close_dialog()
            if self.session.page != "class":
                self.interrupted = self.session.page, follows
            await self.show(replace(self.session, page="class"))
            self.focus_page()
        if board.asking:
            self.is_putting = False
        elif before.asking and self.session.page == "class":
            await self.carry_on_after(before.asking)
        if board.followers > before.followers:
            self.lead_soon()
        for ahead, job in enumerate(board.queue):
            if job.number == self.me.number and not job.running and self.run:
                self.run.doing = _("waiting in the queue, with {ahead} ahead", ahead=ahead)
                self.pages["train"].redraw()
        if self.session.page in ("class", "figure"):
            self.change()
        is_news = board.standings != before.standings
        if self.session.page == "class" or self.follower.own or self.is_teacher or is_news:
            self.redraw_frame()

    # Questions and challenges

    async def action_ask(self) -> None:
        if not self.is_teacher:
            self.say(_("Only the teacher asks the class"))
        elif not self.round_is_open:
            await polling.offer(self)

    async def put(self, question: Question, session: Session) -> None:
        """The step of a teacher who is followed asks the whole class."""
        if self.is_teacher and self.board.followers:
            await self.show(replace(session, page="class"))
            self.ask_class(messages.Put(question, session.ballot))
        else:
            await super().put(question, session)

    def ask_class(self, put: messages.Put) -> None:
        self.is_putting = True
        self.server.send(put)

    async def carry_on_after(self, asked: Asking) -> None:
        (page, follows), self.interrupted = self.interrupted, ("compare", False)
        if self.is_teacher and asked.source == self.session.ballot:
            await self.guide.reveal("")
        else:
            await self.show(replace(self.session, page=page))
            self.focus_page()
        if follows:
            self.follow_teacher()

    def predicted(self, question: Question, answer: str, right: str) -> None:
        self.server.send(messages.Predicted(self.session.ballot, question, answer, right))

    async def action_challenge(self) -> None:
        await challenges.enter(self)

    # Following and leading

    def action_follow(self) -> None:
        if self.is_teacher:
            self.server.send(messages.Gather())
            self.say(_("Everyone is following you"), "good")
        else:
            self.follow_teacher()

    def follow_teacher(self) -> None:
        if not self.follower.own and not self.round_is_open:
            self.shows_code = False
            self.follower.start()

    async def present(self, finding: findings.Finding) -> None:
        self.remember(self.session)
        await self.show(finding.session)
        self.page.take_up(finding)
        self.focus_page()
        self.action_follow()

    def page_changed(self) -> None:
        if self.board.followers:
            self.lead_soon()
        if self.session.page == "class" and not self.shows_game:  # the page itself shows it
            self.shows_code = False
        super().page_changed()

    # Keys that act differently

    async def take(self, event: events.Key | events.Paste) -> bool:
        pressed = event.key if isinstance(event, events.Key) else ""
        if pressed in ("ctrl+c", "ctrl+q", "ctrl+f"):
            return False
        if self.is_putting or (
            pressed == "F" and self.follower.own
        ):  # even where the teacher's caret is in the text
            return True
        if self.shows_game:
            self.say("")
            return await cast(ClassPage, self.page).take(event)
        is_vote = self.session.page == "figure" and pressed in ("y", "n")
        if self.follower.own and not is_vote:
            self.follower.explore(has_run=bool(self.run and self.run.active))
            if pressed == "escape":
                return True
        return await super().take(event)

    async def open_page(self, name: str) -> None:
        if self.round_is_open:
            self.say(_("The candidates are hidden until the word is revealed"))
        else:
            await super().open_page(name)
            self.interrupted = self.session.page, False  # the end of a question leaves them here

    async def action_tour(self) -> None:
        if not self.round_is_open:
            await super().action_tour()

    def action_vote(self, yes: bool) -> None:
        super().action_vote(yes)
        about = self.guide.filled(self.guide.step.say) if self.guide.step else ""
        self.server.send(messages.Vote(self.session.ballot, yes, about))

    def votes(self) -> tuple[bool | None, int, int]:
        ballot = self.session.ballot
        return self.voted.get(ballot), *self.board.votes.get(ballot, (0, 0))

    async def action_add_step(self) -> None:
        if self.is_teacher:
            await super().action_add_step()
        else:
            self.say(_("In class, only the teacher adds to the lessons"))

    # In place of the machine's own files and processes

    def new_run(self, on_event: Callable[[Event | None], None]) -> QueuedRun:
        self.run = QueuedRun(on_event, self.server)
        return self.run

    async def pick_file(self, then: Callable[[str], Any], folders: bool = False) -> None:
        texts = self.me.provided.texts
        if choices := [Choice(str(file), [(name, "")]) for file, name in texts.items()]:
            await self.app.push_screen(Pick(_("The teacher's texts"), choices, then))
        else:
            self.say(_("The teacher has provided no texts"), "bad")

    async def action_save(self) -> None:
        if self.session.page == "class":
            self.say(_("Press S on the screen that you want to hand in"))
            return
        with self.reporting():
            finding, question = self.finding(), _("Hand in this view. What did you find?")
            ask = Ask(question, lambda note: self.server.send(messages.HandIn(note, finding)))
            await self.app.push_screen(ask)

    # What the frame shows

    def shows_prompt(self) -> bool:
        return super().shows_prompt() and not self.shows_game

    def status(self) -> Line:
        if self.follower.own and not self.session.edits:
            return [(f" {_('following')} ", "bold reverse good")]
        is_busy = self.session.edits or any(page.activity for page in self.pages.values())
        if self.board.followers and not is_busy:
            return [(_("{count} following", count=self.board.followers), "good")]
        return super().status()

    def slide_lines(self, width: int) -> list[Line]:
        return super().slide_lines(width) if self.session.page != "class" else []

    def banner_lines(self, width: int) -> list[Line]:
        if self.follower.own and not self.board.teacher_here:
            return wrap(_("The teacher is not here yet."), width, "accent")
        standings = self.board.standings
        if standings and standings.is_open and self.session.page != "class":
            how = _("Outside the text, C enters and 7 shows the board.")
            return wrap(f"{challenges.describe(standings.rules)} {how}", width, "accent")
        if self.shows_code and not self.session.lesson:
            reminder = _("To come back, use this password: {code}", code=self.me.code)
            return wrap(reminder, width, "accent")
        return super().banner_lines(width)

    def hints(self) -> tuple[Hints, Hints]:
        if self.follower.own:
            return [], [(_("any key"), _("explore")), ("F/^F", _("come back afterwards"))]
        if self.shows_game:
            return self.page.keys_now() or [], []
        hints, last = super().hints()
        shown = "^F" if self.typing else "F"
        return hints, [(shown, _("call all") if self.is_teacher else _("follow")), *last]
