"""A person's own process: their terminal, their playground, and one lane for their models."""

import asyncio
import os
import pkgutil
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from lmplay.app import Playground  # isort: skip

import lmcore.analysis
from lmcore import language, store
from lmcore.analysis import reader
from lmcore.analysis.candidates import next_words
from lmcore.analysis.reader import Reader
from lmcore.errors import LmError
from lmplay import findings, preferences
from lmplay.classroom.register import TEACHER
from lmplay.classroom.screen import SESSION, ClassMain
from lmplay.classroom.visit import Arrival
from lmplay.columns import FIRST_ROWS
from lmplay.engine import Engine, Pipes, card_of
from lmplay.lane import Lane
from lmplay.screens.main import Main
from lmplay.session import new_session

_shared: dict[tuple[str, str], Reader] = {}  # the shipped models, loaded before any fork


def warm_up() -> None:
    """Do once, in the fork server, what every process would otherwise do and hold for itself."""
    reader.CACHED_ANSWERS = 48
    for module in pkgutil.iter_modules(lmcore.analysis.__path__, "lmcore.analysis."):
        import_module(module.name)
    for page in ClassMain.page_classes.values():
        pkgutil.resolve_name(page)
    for name in "textual.drivers.linux_driver", "lmplay.lessons.guide", "lmplay.lessons.measuring":
        import_module(name)
    language.catalogue("zh")
    for name in store.shipped_names():
        loaded = _shared[name, card_of(name).weights_file] = Reader(store.load(name))
        for text in "It was a", "":
            next_words(loaded, text, FIRST_ROWS)

    async def draw_once() -> None:
        main = Main(new_session(), _NoEngine())
        async with Playground(main).run_test() as pilot:
            await pilot.pause()

    asyncio.run(draw_once())


class _NoEngine(Engine):
    def warm_up(self) -> None:
        pass

    def ask(self, *question: object, **how: object) -> None:
        pass


class OneLane(Engine):
    """A class fills the cores by itself, so more lanes for each person would only cost memory."""

    pause = 1.0  # longer than a slow typist's gap, since the long lists take the most work

    def __init__(self, niceness: int) -> None:
        super().__init__()
        self.niceness = niceness
        self.first: Pipes | None = self.fork()  # before the app has threads or pages of its own

    def lane_of(self, model: str) -> str:
        return "all"

    def warm_up(self) -> None:
        self.link("all")

    def open(self, lane: str) -> Pipes:
        pipes, self.first = self.first or self.fork(), None
        return pipes

    def fork(self) -> Pipes:
        (asked, ask), (answered, answer) = os.pipe(), os.pipe()
        if (pid := os.fork()) == 0:
            try:
                os.dup2(asked, 0)
                os.dup2(answer, 1)
                os.closerange(3, 1024)  # or the server would not notice that its seat has ended
                os.nice(self.niceness)
                lane = Lane(os.fdopen(0, "rb"), os.fdopen(1, "wb"))
                lane.readers.update(_shared)
                lane.listen()
            finally:
                os._exit(0)
        os.close(asked)
        os.close(answer)

        def end() -> None:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

        return os.fdopen(ask, "wb"), os.fdopen(answered, "rb"), end


def sit(line: socket.socket, arrival: Arrival) -> None:
    # The echo of anyone's key comes before all models, and the teacher's models before the rest.
    engine = OneLane(niceness=2 if arrival.number == TEACHER else 8)
    terminal = os.open(arrival.terminal, os.O_RDWR | os.O_NOCTTY)
    os.dup2(terminal, 0)
    os.dup2(terminal, 1)
    # Textual draws on `__stderr__`, and prints a crash to `stderr`, which stays the server's.
    sys.__stdin__ = os.fdopen(0, encoding="utf-8", closefd=False)  # type: ignore[misc]
    sys.__stdout__ = sys.__stderr__ = os.fdopen(1, "w", encoding="utf-8", errors="replace")  # type: ignore[misc]
    os.environ.update(arrival.environment)
    preferences.take_up({"LANG": arrival.language})
    session = new_session()
    with suppress(LmError, OSError):
        session = findings.read(Path(SESSION))
    main = ClassMain(session, engine, arrival, line)
    app = Playground(main)
    app.run()
    main.hang_up(app.return_code or 0)
