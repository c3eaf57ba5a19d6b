"""A person's own process: their terminal, and their playground on it."""

import os
import sys

from lmplay.shell.app import Playground  # isort: skip

from lmcore.guests import hub
from lmplay.classroom.client import kept
from lmplay.classroom.client.screen import ClassMain
from lmplay.classroom.client.workers import ClassEngine
from lmplay.classroom.people import Arrival
from lmplay.engine.channel import Channel
from lmplay.engine.child import Link
from lmplay.state import preferences


def main(server: Channel, arrival: Arrival) -> None:
    terminal = os.open(arrival.terminal, os.O_RDWR | os.O_NOCTTY)
    os.dup2(terminal, 0)
    os.dup2(terminal, 1)
    # Textual draws on `__stderr__`, and prints a crash to `stderr`, which stays the server's.
    sys.__stdin__ = os.fdopen(0, encoding="utf-8", closefd=False)  # type: ignore[misc]
    sys.__stdout__ = sys.__stderr__ = os.fdopen(1, "w", encoding="utf-8", errors="replace")  # type: ignore[misc]
    os.environ.update(arrival.environment)
    hub.offered = arrival.provided.guests
    preferences.take_up({"LANG": arrival.language})
    screen = ClassMain(kept.read(), ClassEngine(arrival), arrival, Link(server))
    app = Playground(screen)
    app.run()
    screen.hang_up(app.return_code or 0)
