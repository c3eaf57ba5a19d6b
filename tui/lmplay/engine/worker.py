"""A worker: a child process that holds some models and answers the app's queries about them.

Threads would not do: a model's many small operations and the drawing would queue for Python's
global interpreter lock.
"""

import contextvars
import gc
import os
import threading
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from cachetools import LRUCache

from lmcore import language
from lmcore.errors import explain
from lmcore.inspection.edits import Edit
from lmcore.runtime.priority import step_back
from lmplay.engine.channel import Channel, Pickled
from lmplay.engine.query import Query
lazy from lmcore import store
lazy from lmcore.inference.reader import Cancelled, Reader, is_cancelled
lazy from lmcore.runtime.memory import keep_freed_memory

LOADED_MODELS = 12


class Request(Pickled, frozen=True):
    slot: int  # a newer request from the same app, in the same slot, replaces it


class Drop(Request, frozen=True):
    """The slot's query is no longer wanted."""


class Ask(Request, frozen=True):
    number: int
    model: str
    version: str  # of its weights
    query: Query[Any]
    edits: tuple[Edit, ...] = ()
    urgent: bool = True
    language: str = "en"  # of any message that comes of it


class Reply(Pickled, frozen=True):
    number: int  # of the `Ask`
    answers: list[Any]
    done: bool = True


@dataclass(frozen=True)
class Failure:
    """The answer to a query that could not be answered."""

    message: str


@dataclass
class Job:
    app: Channel
    ask: Ask
    answers: Iterator[Any] | None = None  # those still to come, once it has begun

    @property
    def place(self) -> Hashable:
        return self.app, self.ask.slot


class Worker:
    def __init__(self) -> None:
        self.jobs: dict[Hashable, Job] = {}  # by place, in their turn
        self.changed, self.closed = threading.Condition(), False
        self.readers: LRUCache[tuple[str, str], Reader] = LRUCache(LOADED_MODELS)

    def serve(self, app: Channel) -> None:
        """Work for one app, until it closes the channel."""
        threading.Thread(target=self.run, daemon=True).start()
        self.listen(app)
        with self.changed:
            self.closed = True
            self.changed.notify()

    def listen(self, app: Channel) -> None:
        try:
            for request in app.receive(Request):
                with self.changed:
                    if isinstance(request, Ask):  # it keeps its slot's turn, so none is starved
                        self.jobs[app, request.slot] = Job(app, request)
                    else:
                        self.jobs.pop((app, request.slot), None)
                    self.changed.notify()
        finally:
            app.close()

    def run(self) -> None:
        """Urgent jobs come first. The others take turns, an answer at a time."""
        while True:
            with self.changed:
                self.changed.wait_for(lambda: self.jobs or self.closed)
                if self.closed:
                    return
                job = min(self.jobs.values(), key=lambda job: not job.ask.urgent)
            self.take_turn(job)

    def take_turn(self, job: Job) -> None:
        unfinished = not job.app.closed and contextvars.copy_context().run(self.advance, job)
        with self.changed:
            newest = self.jobs.pop(job.place, None)
            if newest and (newest is not job or unfinished):
                self.jobs[job.place] = newest

    def give_way(self, job: Job) -> bool:
        """Between two passes of a long job, do the urgent ones. True if it is no longer wanted."""
        while self.jobs.get(job.place) is job and not job.app.closed:
            with self.changed:
                urgent = next((other for other in self.jobs.values() if other.ask.urgent), None)
            if not urgent:
                language.current = job.ask.language
                return False
            if urgent.place != job.place:
                self.take_turn(urgent)
        return True

    def advance(self, job: Job) -> bool:
        """Send its next answer. True if more may follow."""
        ask, query = job.ask, job.ask.query
        language.current = ask.language
        # An urgent job always finishes, so that columns keep moving while a key is held down.
        is_cancelled.set(lambda: not ask.urgent and self.give_way(job))
        # A query with one answer is done with that answer, which saves a message for each key.
        has_more = type(query).answers is not Query.answers
        try:
            if job.answers is None:
                job.answers = query.answers(self.reader(ask.model, ask.version).edited(ask.edits))
            job.app.send(Reply(ask.number, [next(job.answers)], done=not has_more))
            return has_more
        except StopIteration, Cancelled:
            job.app.send(Reply(ask.number, []))
        except Exception as error:  # one bad model must not take the others with it
            job.app.send(Reply(ask.number, [Failure(explain(error))]))
        return False

    def reader(self, model: str, version: str) -> Reader:
        if (model, version) not in self.readers:
            self.readers[model, version] = Reader(store.load(model, download=False, exact=False))
        return self.readers[model, version]


def main(app: Channel, kind: str) -> None:
    """The program. `Engine.worker_of` says what the kinds are."""
    # Our matrices are too small to gain from more threads, and the workers already share the cores.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if kind != "guest":
        os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
    step_back({"counts": 2, "guest": 12}.get(kind, 4))
    gc.disable()  # torch makes very many objects, and looking through them would delay a key
    import_module("lmcore.inference.candidates")
    if kind != "counts":
        import_module("torch")
    gc.freeze()
    gc.set_threshold(10_000)  # a search makes thousands of objects that need no collector
    gc.enable()
    keep_freed_memory()
    Worker().serve(app)
