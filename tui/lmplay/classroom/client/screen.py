"""The playground of someone in a class: it can follow or lead, and it reaches no server file."""

import asyncio
import os
import pickle
import socket
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn, cast

from msgspec.structs import replace
from textual import events

from lmcore.errors import LmError
from lmcore.language import _
from lmcore.training.events import Event
from lmplay.classroom import messages
from lmplay.classroom.client import kept
from lmplay.classroom.client.connection import Connection, QueuedRun
from lmplay.classroom.client.page import ClassPage
from lmplay.classroom.messages import Board, Message, Showing
from lmplay.classroom.server.roster import TEACHER
from lmplay.classroom.server.visit import Arrival
from lmplay.dialogs.basic import Ask, Choice, Pick, Sheet
from lmplay.drawing.canvas import key
from lmplay.drawing.editing import Draft
from lmplay.drawing.lines import Line, wrap
from lmplay.engine.engine import Engine
from lmplay.pages.train.page import Train
from lmplay.shell.frame import Hints
from lmplay.shell.main import Main
from lmplay.shell.tabs import PAGES, page_keys
from lmplay.state import findings
from lmplay.state.session import Session

SAVE_AFTER = 5.0  # seconds; leaving saves too, so this is for a crash
SHOW_AFTER = 0.08  # seconds between the teacher's screens
CLASS_PAGES = PAGES | {"class": "lmplay.classroom.client.page:ClassPage"}


class ClassMain(Main, inherit_bindings=False):
    BINDINGS = [
        *(binding for binding in Main.BINDINGS if getattr(binding, "key", "") != "S"),
        key("S", "save", "hand in", "", "Hand in this view to the teacher"),
        page_keys(CLASS_PAGES)[-1],
        key(
            "F,ctrl+f", "follow", "follow", "", "Follow; as the teacher, call all (Ctrl+F anywhere)"
        ),
    ]
    page_classes = CLASS_PAGES

    def __init__(self, last: kept.Kept, engine: Engine, me: Arrival, line: socket.socket) -> None:
        self.me, self.line, self.board = me, Connection(line), Board()
        self.is_teacher, self.lessons_folder = me.number == TEACHER, me.provided.lessons
        self.shows_code = me.is_new
        self.own: Session | None = None  # their own session, while they follow
        self.run: QueuedRun | None = None
        self.reporting_run = 0
        self.timers: dict[Callable[[], Any], asyncio.TimerHandle] = {}
        self.keeping = threading.Lock()
        super().__init__(last.session, engine)
        self.history.past, self.borrowed = last.earlier, last.borrowed
        self.guide.before = (last.before_lesson, None) if last.before_lesson else None

    async def on_mount(self) -> None:
        incoming = await self.line.open()
        self.run_worker(self.listen(incoming))
        if self.borrowed == Draft(self.session.text, self.session.after):
            self.say(_("The teacher sent this text; Ctrl+Z brings back yours"))

    def soon(self, seconds: float, action: Callable[[], Any]) -> None:
        """Once, however often it is asked for meanwhile."""

        def act() -> None:
            del self.timers[action]
            action()

        if action not in self.timers:
            self.timers[action] = asyncio.get_running_loop().call_later(seconds, act)

    # What is kept

    def change(self, **changes: Any) -> None:
        super().change(**changes)
        self.soon(SAVE_AFTER, self.keep_in_the_background)

    def keep(self) -> None:
        with self.keeping, suppress(OSError):
            session, before = self.own or self.session, self.guide.before
            if isinstance(page := self.pages.get("class"), ClassPage):
                session = replace(session, after=session.after or page.quiz.hidden())
            kept.write(
                kept.Kept(
                    format=findings.FORMAT,
                    session=session,
                    earlier=self.history.past,
                    borrowed=self.borrowed,
                    before_lesson=before[0] if before else None,
                )
            )

    def set_aside(self, own: Session, borrowed: Draft) -> None:
        """However many of the teacher's texts come in a row, one undo brings back their own."""
        if (replaced := Draft(own.text, own.after)) != borrowed:
            if replaced != self.borrowed:
                self.remember(own)
            self.borrowed = borrowed

    def show_draft(self, draft: Draft) -> None:
        """After any edit or undo, the text is their own."""
        self.borrowed = None
        super().show_draft(draft)

    def keep_in_the_background(self) -> None:
        threading.Thread(target=self.keep).start()

    def hang_up(self, status: int = 0) -> NoReturn:
        """At once: with the terminal gone, an orderly exit could wait for it for ever."""
        self.keep()
        os._exit(status)

    # News from the server

    async def listen(self, incoming: AsyncIterator[Message]) -> None:
        if self.me.has_job:
            cast(Train, await self.page_named("train")).attend()
        async for message in incoming:
            self.app.call_later(self.hear, message)  # in turn with the keys
        self.hang_up()

    async def hear(self, message: Message) -> None:
        match message:
            case Board():
                await self.take_board(message)
            case messages.Notice(text, good):
                self.say(_(text), "good" if good else "bad")
            case messages.Began(number):
                self.reporting_run = number
            case messages.Reported(event) if self.run and self.is_reported(self.run):
                self.run.record(event)
            case messages.Ended(error) if self.run and self.is_reported(self.run):
                self.run.end(_(error))
            case Showing() if self.own and not self.round_is_open:
                await self.mirror(message)
            case messages.Gather():
                if isinstance(dialog := self.app.screen, Pick | Sheet):  # not one with typed words
                    await dialog.close()
                self.follow_teacher()
            case messages.SendPrompt(text) if not self.round_is_open:
                self.explore()
                self.set_aside(self.session, Draft(text))
                super().show_draft(Draft(text))
                await self.action_page("compare")
                self.action_type()
                self.say(_("The teacher sent this text; Ctrl+Z brings back yours"))

    def is_reported(self, run: QueuedRun) -> bool:
        return run.active and run.number in (None, self.reporting_run)

    async def take_board(self, board: Board) -> None:
        old, self.board = self.board, board
        if self.round_is_open and not (old.turn and not old.turn.word):
            if self.own:
                own, self.own = self.own, None
                self.stop_mirroring()
                await self.show(own)
            await self.show(replace(self.session, page="class"))
            self.action_keys()
        if board.followers > old.followers:
            self.looks_different()
        for ahead, job in enumerate(board.queue):
            if job.number == self.me.number and not job.running and self.run:
                self.run.doing = _("waiting in the queue, with {ahead} ahead", ahead=ahead)
                self.pages["train"].redraw()
        if self.session.page in ("class", "figure"):
            self.change()
        if self.session.page == "class" or self.own or self.is_teacher:
            self.redraw_frame()

    @property
    def round_is_open(self) -> bool:
        return bool(self.board.turn and not self.board.turn.word)

    # Following and leading

    def action_follow(self) -> None:
        if self.is_teacher:
            self.line.send(messages.Gather())
            self.say(_("Everyone is following you"), "good")
        else:
            self.follow_teacher()

    def follow_teacher(self) -> None:
        if not self.own and not self.round_is_open:
            self.own, self.shows_code = self.guide.put_aside(), False
            self.line.send(messages.Follow(True))
            self.redraw_frame()

    async def mirror(self, showing: Showing) -> None:
        page = await self.page_named(showing.session.page)
        page.mirrored, self.guide.mirrored = pickle.loads(showing.page_state)
        if showing.session.lesson != self.session.lesson:
            self.guide.lessons.clear()  # the teacher may have changed the file
        await self.show(showing.session)
        self.set_focus(self.prompt if showing.typing else page)

    def explore(self) -> None:
        """Stop following, and carry on from the teacher's screen. Undo has their own text."""
        if own := self.own:
            self.own = None
            self.set_aside(own, Draft(self.session.text, self.session.after))
            self.guide.carry_on(own)
            with suppress(LmError):  # a run that is still going stays the teacher's alone
                if self.page.mirrored is not None and not (self.run and self.run.active):
                    self.page.take_up(self.finding().lent_by(TEACHER))
            self.stop_mirroring()
            self.change()
            self.redraw_frame()

    def stop_mirroring(self) -> None:
        self.line.send(messages.Follow(False))
        self.guide.mirrored = None
        for page in self.pages.values():
            page.mirrored = None

    def looks_different(self) -> None:
        if self.board.followers:
            self.soon(SHOW_AFTER, self.lead)
        if self.session.page == "class" and not self.board.turn:  # the page itself shows it
            self.shows_code = False
        super().looks_different()

    def shows_prompt(self) -> bool:
        return super().shows_prompt() and not (self.session.page == "class" and self.board.turn)

    def lead(self) -> None:
        state = pickle.dumps((self.page.share(), self.guide.measured()))
        session = self.session.lent_by(TEACHER)
        if session.page == "class":  # where the game's text is prepared
            session = replace(session, text="", after="")
        self.line.send(Showing(session, self.focused is self.prompt, state))

    async def take(self, event: events.Key | events.Paste) -> bool:
        pressed = event.key if isinstance(event, events.Key) else ""
        if pressed in ("ctrl+c", "ctrl+q", "ctrl+f"):
            return False
        if pressed == "F" and self.own:  # even where the teacher's caret is in the text
            return True
        if self.session.page == "class" and self.board.turn:
            self.say("")
            return await cast(ClassPage, self.page).take(event)
        is_vote = self.session.page == "figure" and pressed in ("y", "n")
        if self.own and not is_vote:
            self.explore()
            if pressed == "escape":
                return True
        return await super().take(event)

    async def action_page(self, name: str) -> None:
        if self.round_is_open:
            self.say(_("The candidates are hidden until the word is revealed"))
        else:
            await super().action_page(name)

    async def action_tour(self) -> None:
        if not self.round_is_open:
            await super().action_tour()

    def action_vote(self, yes: bool) -> None:
        super().action_vote(yes)
        self.line.send(messages.Vote(self.ballot, yes))

    def votes(self) -> tuple[bool | None, int, int]:
        return self.voted.get(self.ballot), *self.board.votes.get(self.ballot, (0, 0))

    async def action_add_step(self) -> None:
        if self.is_teacher:
            await super().action_add_step()
        else:
            self.say(_("In class, only the teacher adds to the lessons"))

    # In place of the machine's own files and processes

    def new_run(self, on_event: Callable[[Event | None], None]) -> QueuedRun:
        self.run = QueuedRun(on_event, self.line)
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

        def hand_in(finding: findings.Finding, note: str) -> None:
            self.line.send(messages.HandIn(note, finding))

        with self.reporting():
            question = _("Hand in this view. What did you find?")
            await self.app.push_screen(Ask(question, partial(hand_in, self.finding())))

    # The top and bottom lines

    def status(self) -> Line:
        if self.own and not self.session.edits:
            return [(f" {_('following')} ", "bold reverse good")]
        if self.board.followers and not self.session.edits and not self.activity:
            return [(_("{count} following", count=self.board.followers), "good")]
        return super().status()

    def banner_lines(self, width: int) -> list[Line]:
        if self.own and not self.board.teacher_here:
            return wrap(_("The teacher is not here yet."), width, "accent")
        if self.shows_code and not self.session.lesson:
            return wrap(
                _("To come back, use this password: {code}", code=self.me.code), width, "accent"
            )
        return super().banner_lines(width)

    def hints(self) -> tuple[Hints, Hints]:
        if self.own:
            return [], [(_("any key"), _("explore")), ("F/^F", _("come back afterwards"))]
        if self.session.page == "class" and self.board.turn:
            return self.page.keys_now() or [], []
        hints, last = super().hints()
        shown = "^F" if self.typing else "F"
        return hints, [(shown, _("call all") if self.is_teacher else _("follow")), *last]
