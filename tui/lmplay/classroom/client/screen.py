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
from lmplay.classroom.client import kept
from lmplay.classroom.client.connection import QueuedRun
from lmplay.classroom.client.following import Follower, showing
from lmplay.classroom.client.page import ClassPage
from lmplay.classroom.messages import Board, Message
from lmplay.classroom.people import TEACHER, Arrival
from lmplay.dialogs.basic import Ask, Choice, Hints, Pick, Sheet
from lmplay.drawing.canvas import key
from lmplay.drawing.editing import Draft
from lmplay.drawing.lines import Line, wrap
from lmplay.engine.child import Link
from lmplay.engine.engine import Engine
from lmplay.pages.train.page import Train
from lmplay.shell.main import Main
from lmplay.shell.tabs import TABS, Tab, page_keys
from lmplay.state import findings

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
    ]

    def __init__(self, last: kept.Kept, engine: Engine, me: Arrival, server: Link) -> None:
        self.me, self.server, self.board = me, server, Board()
        self.is_teacher, self.lessons_folder = me.number == TEACHER, me.provided.lessons
        self.shows_code, self.follower = me.is_new, Follower(self, server)
        self.run: QueuedRun | None = None
        self.reported_run = 0  # the number of the run that the server's reports are of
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
        return bool(self.board.turn and not self.board.turn.word)

    @property
    def shows_game(self) -> bool:
        return self.session.page == "class" and self.board.turn is not None

    # What is kept

    def change(self, **changes: Any) -> None:
        super().change(**changes)
        self.keep_soon()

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
                if isinstance(dialog := self.app.screen, Pick | Sheet):  # not one with typed words
                    await dialog.close()
                self.follow_teacher()
            case messages.SendPrompt(text) if not self.round_is_open:
                self.follower.explore(has_run=run is not None)
                self.prompt.set_aside(self.session, Draft(text))
                self.prompt.show(Draft(text), is_own=False)
                await self.open_page("compare")
                self.focus_prompt()
                self.say(_(SENT))

    async def take_board(self, board: Board) -> None:
        was_open, followers, self.board = self.round_is_open, self.board.followers, board
        if self.round_is_open and not was_open:
            await self.follower.go_back()
            await self.show(replace(self.session, page="class"))
            self.focus_page()
        if board.followers > followers:
            self.lead_soon()
        for ahead, job in enumerate(board.queue):
            if job.number == self.me.number and not job.running and self.run:
                self.run.doing = _("waiting in the queue, with {ahead} ahead", ahead=ahead)
                self.pages["train"].redraw()
        if self.session.page in ("class", "figure"):
            self.change()
        if self.session.page == "class" or self.follower.own or self.is_teacher:
            self.redraw_frame()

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
        if self.session.page == "class" and not self.board.turn:  # the page itself shows it
            self.shows_code = False
        super().page_changed()

    # Keys that act differently

    async def take(self, event: events.Key | events.Paste) -> bool:
        pressed = event.key if isinstance(event, events.Key) else ""
        if pressed in ("ctrl+c", "ctrl+q", "ctrl+f"):
            return False
        if pressed == "F" and self.follower.own:  # even where the teacher's caret is in the text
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

    async def action_tour(self) -> None:
        if not self.round_is_open:
            await super().action_tour()

    def action_vote(self, yes: bool) -> None:
        super().action_vote(yes)
        self.server.send(messages.Vote(self.session.ballot, yes))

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

    def banner_lines(self, width: int) -> list[Line]:
        if self.follower.own and not self.board.teacher_here:
            return wrap(_("The teacher is not here yet."), width, "accent")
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
