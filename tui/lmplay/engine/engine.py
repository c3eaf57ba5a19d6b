"""Puts queries to the models' workers. The newest in each slot replaces the older ones."""

import asyncio
import contextvars
import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from lmcore import language
from lmcore.card import Card
from lmcore.errors import LmError
from lmcore.guests import is_guest
from lmcore.inspection.edits import Edit
from lmcore.language import _
from lmcore.models.registry import family_of
from lmcore.store import card_of
from lmplay.engine.child import Link, spawn
from lmplay.engine.query import Query
from lmplay.engine.worker import Ask, Drop, Failure, Reply


@dataclass
class Pending:
    """A query that has not had its last answer."""

    number: int
    slot: Hashable
    on_answer: Callable[[Any], None]
    timer: asyncio.TimerHandle | None = None
    link: Link | None = None  # to its worker, once it is sent
    # Textual finds the running app in a context variable, so the callback needs the asker's.
    context: contextvars.Context = field(default_factory=contextvars.copy_context)


class Engine:
    pause = 0.25  # seconds without a key that count as a pause in the typing
    patience = 0.06  # seconds that answered columns wait for the others, as each frame has its cost

    def __init__(self) -> None:
        self.links: dict[str, Link] = {}  # by worker
        self.early: dict[str, Link] = {}  # started, but not yet listened to
        self.numbers = itertools.count()
        self.latest: dict[Hashable, Pending] = {}  # by slot
        self.waiting: dict[int, Pending] = {}  # by number, with a few that were replaced

    def worker_of(self, model: str, card: Card, plain: bool) -> str:
        """The N-gram answers while torch loads, and an MoE, which takes as long as two dense
        models, works beside them. Guests take turns, since each uses every core."""
        if is_guest(model):
            return "guest"
        family = family_of(card.family)
        if not family.neural:
            return "counts"
        return "sparse" if "experts" in family.parts else "dense"

    def warm_up(self) -> None:
        """It needs no event loop, so the N-gram's worker can start while Textual is imported."""
        self.early["counts"] = self.open("counts")

    def open(self, worker: str) -> Link:
        return spawn("lmplay.engine.worker:main", worker)

    def query[Answer](
        self,
        slot: Hashable,
        model: str,
        query: Query[Answer],
        on_answer: Callable[[Answer | Failure], None],
        urgent: bool = True,
        wait: float = 0.0,
        plain: bool = False,
        edits: tuple[Edit, ...] = (),
    ) -> None:
        """`on_answer` gets each of the query's answers, or a `Failure`, on the event loop.

        An urgent query that is replaced while it runs still gets its answer. A `plain` one asks
        only for an unedited model's candidates.
        """
        if not urgent:
            self.drop(slot)
        number, loop = next(self.numbers), asyncio.get_running_loop()
        pending = self.latest[slot] = self.waiting[number] = Pending(number, slot, on_answer)

        def send() -> None:
            try:
                card = card_of(model)
            except LmError as error:
                self.drop(slot)
                loop.call_soon(on_answer, Failure(str(error)))
                return
            version, spoken = card.weights_file, language.current
            pending.link = self.link(self.worker_of(model, card, plain))
            pending.link.send(Ask(hash(slot), number, model, version, query, edits, urgent, spoken))

        if wait:
            pending.timer = loop.call_later(wait, send)
        else:
            send()

    def link(self, worker: str) -> Link:
        if worker not in self.links:
            link = self.early.pop(worker) if worker in self.early else self.open(worker)
            self.links[worker] = link
            link.listen(Reply, partial(self.receive, link))
        return self.links[worker]

    def receive(self, link: Link, reply: Reply | None) -> None:
        if reply is None:
            self.lose(link)
        elif pending := self.waiting.get(reply.number):
            if reply.done:
                self.forget(pending)
            for answer in reply.answers:
                pending.context.run(pending.on_answer, answer)

    def lose(self, link: Link) -> None:
        """Its worker has died. The next query starts another."""
        self.links = {worker: other for worker, other in self.links.items() if other is not link}
        report = _("the model's process was killed")
        if link.crash:
            report = _("the model's process crashed: {cause}", cause=link.crash)
        for pending in [pending for pending in self.latest.values() if pending.link is link]:
            self.forget(pending)
            pending.context.run(pending.on_answer, Failure(report))

    def forget(self, pending: Pending) -> None:
        """It, and the older queries of its slot, which will never be answered now."""
        for old in list(self.waiting.values()):
            if old.slot == pending.slot and old.number <= pending.number:
                del self.waiting[old.number]
        if self.latest.get(pending.slot) is pending:
            del self.latest[pending.slot]

    def drop(self, slot: Hashable) -> None:
        if pending := self.latest.get(slot):
            self.forget(pending)
            if pending.timer:
                pending.timer.cancel()
            if pending.link:
                pending.link.send(Drop(hash(slot)))

    @property
    def busy(self) -> bool:
        return bool(self.latest)

    def close(self) -> None:
        for slot in list(self.latest):
            self.drop(slot)
        for worker in list(self.early):
            self.link(worker)
        while self.links:
            self.links.popitem()[1].close()
