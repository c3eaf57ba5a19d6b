"""Runs the models off the event loop. The newest question in each slot replaces the older ones."""

from __future__ import annotations

import asyncio
import contextvars
import gc
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache, cached

from lmcore import store
from lmcore.errors import LmError, explain
from lmcore.guests import is_guest
from lmcore.models.registry import family_of

if TYPE_CHECKING:
    from lmcore.analysis.reader import Reader
    from lmcore.card import Card

LOADED_MODELS = 16


@dataclass(frozen=True)
class Failure:
    message: str


@dataclass
class Job:
    model: str
    work: Callable[[Reader], Iterable[Any]]  # each thing it yields is passed on at once
    on_answer: Callable[[Any], None]
    urgent: bool
    # Textual finds the running app in a context variable, so the callback needs the asker's.
    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    answers: Iterator[Any] | None = None
    timer: asyncio.TimerHandle | None = None
    dropped: bool = False  # or done


class Lane:
    """One thread and its queue. Long jobs yield often, so that urgent ones can cut in."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.jobs: dict[Hashable, Job] = {}
        self.changed = threading.Condition()
        self.readers: LRUCache[tuple[str, str], Reader] = LRUCache(LOADED_MODELS)
        self.closed = False
        self.thread = threading.Thread(target=self.run, daemon=True)
        self.thread.start()

    def put(self, slot: Hashable, job: Job) -> None:
        with self.changed:
            self.jobs[slot] = job  # it keeps its place in the queue, so no slot is starved
            self.changed.notify()

    def run(self) -> None:
        while True:
            with self.changed:
                self.changed.wait_for(lambda: self.jobs or self.closed)
                if self.closed:
                    return
                slot = min(self.jobs, key=lambda slot: not self.jobs[slot].urgent)
                job = self.jobs[slot]
            unfinished = not job.dropped and self.advance(job)
            job.dropped |= not unfinished
            with self.changed:
                newest = self.jobs.pop(slot)
                if unfinished or newest is not job:
                    if newest is job and job.urgent:  # go straight on with it
                        self.jobs = {slot: job} | self.jobs
                    else:
                        self.jobs[slot] = newest

    def advance(self, job: Job) -> bool:
        from lmcore.analysis.reader import Unwanted, unwanted

        # An urgent job always finishes, so that columns keep moving while a key is held down.
        unwanted.set(lambda: job.dropped and not job.urgent)
        try:
            job.answers = job.answers or iter(job.work(self.reader(job.model)))
            answer = next(job.answers)
        except (StopIteration, Unwanted):
            return False
        except Exception as error:  # one bad model must not take the others with it
            answer = Failure(explain(error))
        if not self.closed:
            self.loop.call_soon_threadsafe(job.on_answer, answer, context=job.context)
        return not isinstance(answer, Failure)

    def reader(self, name: str) -> Reader:
        from lmcore.analysis.reader import Reader

        version = name, card_of(name).weights_file
        if version not in self.readers:
            if family_of(card_of(name).family).neural:
                _prepare_torch()
            self.readers[version] = Reader(store.load(name, download=False))
        return self.readers[version]


@cached({}, condition=threading.Condition())
def _prepare_torch() -> None:
    gc.disable()  # torch makes very many objects, and a collection would stall the screen
    try:
        import torch

        from lmcore.memory import keep_freed_memory

        keep_freed_memory()
        torch.set_num_threads(1)  # our matrices are too small to gain from more
    finally:
        gc.freeze()
        gc.enable()


_cards: dict[str, Card] = {}


def card_of(name: str) -> Card:
    if name not in _cards:
        _cards[name] = store.card_of(name)
    return _cards[name]


def forget_cards() -> None:
    """Call this when a model has been saved, renamed or deleted."""
    _cards.clear()


class Engine:
    def __init__(self) -> None:
        self.lanes: dict[str, Lane] = {}
        self.latest: dict[Hashable, Job] = {}

    def ask(
        self,
        slot: Hashable,
        model: str,
        work: Callable[[Reader], Iterable[Any]],
        on_answer: Callable[[Any], None],
        urgent: bool = True,
        wait: float = 0.0,
    ) -> None:
        """`on_answer` gets each thing that `work` yields, or a `Failure`, on the event loop."""
        self.drop(slot)
        try:
            # The N-gram has its own lane, so that it answers while torch is still loading.
            lane = "neural" if family_of(card_of(model).family).neural else "counts"
            lane = model if is_guest(model) else lane  # a guest is slow, and holds up nobody
        except LmError as error:
            on_answer(Failure(str(error)))
            return
        if lane not in self.lanes:
            self.lanes[lane] = Lane(asyncio.get_running_loop())
        job = self.latest[slot] = Job(model, work, on_answer, urgent)
        if wait:
            job.timer = asyncio.get_running_loop().call_later(wait, self.lanes[lane].put, slot, job)
        else:
            self.lanes[lane].put(slot, job)

    def drop(self, slot: Hashable) -> None:
        if job := self.latest.pop(slot, None):
            job.dropped = True
            if job.timer:
                job.timer.cancel()

    @property
    def busy(self) -> bool:
        return any(not job.dropped for job in self.latest.values())

    def close(self) -> None:
        for lane in self.lanes.values():
            with lane.changed:
                lane.closed = True
                lane.changed.notify()
