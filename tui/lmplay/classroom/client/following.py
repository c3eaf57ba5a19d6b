"""Following and leading: the teacher's screen is sent as values, and each student's draws it."""

import pickle
from contextlib import suppress

from msgspec.structs import replace

from lmcore.errors import LmError
from lmplay.classroom.messages import Follow, Showing
from lmplay.classroom.people import TEACHER
from lmplay.engine.child import Link
from lmplay.shell.main import Main
from lmplay.shell.prompt import draft_of
from lmplay.state.session import Session


def showing(main: Main) -> Showing:
    """The teacher's screen: the session, what its page adds, and the lesson's figures."""
    session = main.session.lent_by(TEACHER)
    if session.page == "class":  # where the game's text is prepared
        session = replace(session, text="", after="")
    state = pickle.dumps((main.page.share(), main.guide.measured()))
    return Showing(session, main.focused is main.prompt, state)


class Follower:
    def __init__(self, main: Main, server: Link) -> None:
        self.main, self.server = main, server
        self.own: Session | None = None  # the student's own session, while they follow

    def start(self) -> None:
        self.own = self.main.guide.put_aside()
        self.server.send(Follow(True))
        self.main.redraw_frame()

    async def mirror(self, shown: Showing) -> None:
        main, page = self.main, await self.main.page_named(shown.session.page)
        page.mirrored, main.guide.mirrored = pickle.loads(shown.page_state)
        if shown.session.lesson != main.session.lesson:
            main.guide.lessons.clear()  # the teacher may have changed the file
        await main.show(shown.session)
        main.set_focus(main.prompt if shown.typing else page)

    def explore(self, has_run: bool) -> None:
        """Stop following, and carry on from the teacher's screen. Undo has their own text."""
        if own := self.own:
            main = self.main
            main.prompt.set_aside(own, draft_of(main.session))
            main.guide.carry_on(own)
            with suppress(LmError):  # a run that is still going stays the teacher's alone
                if main.page.mirrored is not None and not has_run:
                    main.page.take_up(main.finding().lent_by(TEACHER))
            self.stop()
            main.change()
            main.redraw_frame()

    async def go_back(self) -> None:
        """Stop following, and return to their own screen."""
        if own := self.own:
            self.stop()
            await self.main.show(own)

    def stop(self) -> None:
        self.server.send(Follow(False))
        self.own = self.main.guide.mirrored = None
        for page in self.main.pages.values():
            page.mirrored = None
