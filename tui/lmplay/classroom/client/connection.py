"""A training run that is steered over a person's connection to the server."""

import time
from collections.abc import Callable

from lmcore.training.events import Event, Order
from lmplay.classroom import messages
from lmplay.engine.child import Link
from lmplay.engine.run import Command, Run, Steer


class QueuedRun(Run):
    """The server's queue has the process, so the run goes on when this one ends."""

    def __init__(self, on_event: Callable[[Event | None], None], server: Link) -> None:
        super().__init__(on_event)
        self.server, self.active = server, True
        self.number: int | None = None  # unknown for one that began on an earlier connection

    async def start(self, order: Order) -> None:
        self.number = time.monotonic_ns()
        self.server.send(messages.Train(order, self.number))

    def send(self, command: Command) -> None:
        if self.active:
            self.server.send(steer := Steer(command))
            self.paused = bool(self.tracks) and steer.pauses

    async def abandon(self) -> None:
        if self.active:
            self.server.send(messages.Cancel())
        self.active = False
