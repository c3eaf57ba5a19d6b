"""A person's own process: their terminal, and their playground on it."""

import asyncio
import os
import pkgutil
import socket
import sys
from importlib import import_module

from lmplay.shell.app import Playground  # isort: skip

from lmcore import language
from lmplay.classroom.client import kept, workers
from lmplay.classroom.client.screen import ClassMain
from lmplay.classroom.server.visit import Arrival
from lmplay.engine.engine import Engine
from lmplay.shell.main import Main
from lmplay.state import preferences
from lmplay.state.session import new_session


def warm_up() -> None:
    """Do once, in the fork server, what every process would otherwise do and hold for itself."""
    for package in "lmcore.inference", "lmcore.inspection", "lmcore.evaluation":
        for module in pkgutil.iter_modules(import_module(package).__path__, package + "."):
            import_module(module.name)
    for page in ClassMain.page_classes.values():
        pkgutil.resolve_name(page)
    for name in "textual.drivers.linux_driver", "lmplay.lessons.guide", "lmplay.lessons.measuring":
        import_module(name)
    language.catalogue("zh")
    workers.load_shipped()

    async def draw_once() -> None:
        main = Main(new_session(), _NoEngine())
        async with Playground(main).run_test() as pilot:
            await pilot.pause()

    asyncio.run(draw_once())


class _NoEngine(Engine):
    def ask(self, *question: object, **how: object) -> None:
        pass


def sit(line: socket.socket, arrival: Arrival) -> None:
    terminal = os.open(arrival.terminal, os.O_RDWR | os.O_NOCTTY)
    os.dup2(terminal, 0)
    os.dup2(terminal, 1)
    # Textual draws on `__stderr__`, and prints a crash to `stderr`, which stays the server's.
    sys.__stdin__ = os.fdopen(0, encoding="utf-8", closefd=False)  # type: ignore[misc]
    sys.__stdout__ = sys.__stderr__ = os.fdopen(1, "w", encoding="utf-8", errors="replace")  # type: ignore[misc]
    os.environ.update(arrival.environment)
    preferences.take_up({"LANG": arrival.language})
    main = ClassMain(kept.read(), workers.ClassEngine(arrival.number, arrival.doors), arrival, line)
    app = Playground(main)
    app.run()
    main.hang_up(app.return_code or 0)
