"""A person's line to the server, and the training run that is steered over it."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Callable

from lmcore.training.events import Event, Order
from lmplay.classroom import messages
from lmplay.classroom.messages import Message
from lmplay.engine.run import Run


class Connection:
    def __init__(self, connected: socket.socket) -> None:
        self.socket = connected

    async def open(self) -> AsyncIterator[Message]:
        reader, self.writer = await asyncio.open_connection(
            sock=self.socket, limit=messages.LONGEST
        )
        return messages.received(reader, messages.ToPerson)

    def send(self, message: Message) -> None:
        self.writer.write(messages.encode(message))


class QueuedRun(Run):
    """The server's queue has the process, so the run goes on when this one ends."""

    def __init__(self, on_event: Callable[[Event | None], None], line: Connection) -> None:
        super().__init__(on_event)
        self.line, self.active = line, True
        self.number: int | None = None  # unknown for one that began on an earlier connection

    async def start(self, order: Order) -> None:
        self.number = time.monotonic_ns()
        self.line.send(messages.Train(order, self.number))

    def send(self, command: str) -> None:
        if self.active:
            self.line.send(messages.Steer(command))
            self.paused = bool(self.tracks) and command in ("pause", "step")

    async def abandon(self) -> None:
        self.send("cancel")
        self.active = False
