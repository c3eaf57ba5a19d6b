"""The fork server imports this once, and every process then shares what it has loaded."""

import asyncio
import gc
import pkgutil
import signal
from importlib import import_module

from lmplay.shell.app import Playground  # isort: skip

from lmcore import language
from lmcore.runtime.memory import give_back_freed_memory
from lmplay.classroom.client.workers import load_shipped
from lmplay.engine.engine import Engine
from lmplay.shell.main import Main
from lmplay.state.session import new_session

# Whole packages, since a module that is imported lazily would be loaded again by every process.
LIBRARY = "inference", "inspection", "evaluation", "training"
APP = "engine", "drawing", "dialogs", "pages", "lessons", "classroom.client"


class IdleEngine(Engine):
    def query(self, *query: object, **how: object) -> None:
        pass


async def draw_once() -> None:
    async with Playground(Main(new_session(), IdleEngine())).run_test() as pilot:
        await pilot.pause()


signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the server hears it, and closes all in order
gc.disable()
for package in [f"lmcore.{name}" for name in LIBRARY] + [f"lmplay.{name}" for name in APP]:
    for module in pkgutil.walk_packages(import_module(package).__path__, package + "."):
        import_module(module.name)
import_module("textual.drivers.linux_driver")
language.catalogue("zh")
load_shipped()
asyncio.run(draw_once())
# Each process copies any page that it writes to. Its collector would write to them all, and so
# would its new objects, had we collected first and left holes for them.
gc.freeze()
gc.enable()
give_back_freed_memory()
