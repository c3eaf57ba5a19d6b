"""One person's stay, in the server: their terminal, their process, and what waits to be sent."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lmplay.classroom import messages
from lmplay.classroom.messages import Message
from lmplay.classroom.server.roster import Person
from lmplay.classroom.server.terminal import Terminal

GAP = 0.05  # seconds between deliveries, so that a burst of news costs one


class Provided(NamedTuple):
    """The only files of the server that a class can read."""

    texts: dict[Path, str]  # each with the name that it is shown by
    lessons: Path  # a folder


class Arrival(NamedTuple):
    """What a person's process starts with."""

    number: int
    name: str
    code: str
    is_new: bool
    has_job: bool
    provided: Provided
    doors: dict[str, Path]  # of the common workers
    language: str
    terminal: str  # the device's name
    environment: dict[str, str]


class Visit:
    def __init__(self, person: Person, terminal: Terminal) -> None:
        self.person, self.terminal = person, terminal
        self.following = False
        self.over = asyncio.Event()
        # Only the newest message of each kind waits, so a stalled process holds little memory.
        self.outbox: dict[type, Message] = {}
        self.news = asyncio.Event()
        self.board: Message | None = None  # the last that was sent
        self.log: list[Message] = []  # of their job
        self.reported = 0  # how much of it they have

    def send(self, message: Message) -> None:
        self.outbox[type(message)] = message
        self.news.set()

    async def deliver(
        self, writer: asyncio.StreamWriter, due: Callable[[Visit], Iterable[Message]]
    ) -> None:
        with suppress(ConnectionError):
            while True:
                self.news.clear()
                waiting, self.outbox = [*due(self), *self.outbox.values()], {}
                writer.write(b"".join(map(messages.encode, waiting)))
                await writer.drain()
                await asyncio.sleep(GAP)
                await self.news.wait()
