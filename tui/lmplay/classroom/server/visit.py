"""One person's stay, in the server: their terminal, their process, and what waits to be sent."""

import asyncio
from collections.abc import Callable, Iterable

from lmplay.classroom.messages import Message
from lmplay.classroom.server.roster import Person
from lmplay.classroom.server.terminal import Terminal
from lmplay.engine.child import Link

GAP = 0.05  # seconds between deliveries, so that a burst of news costs one


class Visit:
    def __init__(self, person: Person, terminal: Terminal) -> None:
        self.person, self.terminal = person, terminal
        self.following, self.place = False, ""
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

    async def deliver(self, link: Link, due: Callable[[Visit], Iterable[Message]]) -> None:
        while True:
            self.news.clear()
            waiting, self.outbox = [*due(self), *self.outbox.values()], {}
            for message in waiting:
                link.send(message)
            await link.drain()
            await asyncio.sleep(GAP)
            await self.news.wait()
