"""Puts queries to the models' workers. The newest in each slot replaces the older ones."""

import asyncio
import contextvars
import itertools
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from queue import SimpleQueue
from typing import IO, Any

import cloudpickle

from lmcore import errors, language
from lmcore.card import Card
from lmcore.errors import LmError
from lmcore.guests import is_guest
from lmcore.language import _
from lmcore.models.registry import family_of
from lmcore.store import card_of
from lmplay.engine.query import Query
from lmplay.engine.worker import Failure, Work

# To a worker, from it, and what ends it. If it had crashed, that may give the cause.
type Pipes = tuple[IO[bytes], IO[bytes], Callable[[], str | None]]


def open_worker(kind: str) -> Pipes:
    # -P: a student's own `random.py` in the current folder must not be imported.
    command, pipe = [sys.executable, "-P", "-m", "lmplay.engine.worker", kind], subprocess.PIPE
    log = tempfile.TemporaryFile()  # noqa: SIM115
    child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log)
    assert child.stdin and child.stdout

    @cache
    def end() -> str | None:
        child.kill()
        with log:
            status = child.wait()
            log.seek(0)
            said = log.read().decode(errors="replace").strip().splitlines()[-1:]
        if status == -9:  # SIGKILL, about which the child knows nothing
            return None
        how = [signal.strsignal(-status) or ""] if status < 0 else []
        return ": ".join(how + said) or f"exit {status}"

    return child.stdin, child.stdout, end


class Link:
    """The app's end of a worker. Two threads wait on the pipes, so that the screen never does."""

    def __init__(self, pipes: Pipes, on_message: Callable[[Any], object]) -> None:
        questions, answers, self.end = pipes
        self.outbox: SimpleQueue[Any] = SimpleQueue()

        def write() -> None:
            with suppress(OSError), questions:
                for job in iter(self.outbox.get, None):
                    questions.write(pickle.dumps(job))
                    questions.flush()

        def read() -> None:
            with suppress(RuntimeError), answers:  # the event loop may have closed
                with suppress(EOFError, OSError, pickle.UnpicklingError):
                    while True:
                        on_message(pickle.load(answers))
                on_message(None)

        for work in write, read:
            threading.Thread(target=work, daemon=True).start()

    def close(self) -> str | None:
        self.outbox.put(None)
        return self.end()


@dataclass
class Question:
    number: int
    slot: Hashable
    on_answer: Callable[[Any], None]
    timer: asyncio.TimerHandle | None = None
    worker: str = ""  # once it is sent
    # Textual finds the running app in a context variable, so the callback needs the asker's.
    context: contextvars.Context = field(default_factory=contextvars.copy_context)


class Engine:
    pause = 0.25  # seconds without a key that count as a pause in the typing
    patience = 0.06  # seconds that answered columns wait for the others, as each frame has its cost

    def __init__(self) -> None:
        self.links: dict[str, Link] = {}
        self.early: dict[str, Pipes] = {}
        self.numbers = itertools.count()
        self.latest: dict[Hashable, Question] = {}
        self.waiting: dict[int, Question] = {}  # by number, with a few that were replaced

    def worker_of(self, model: str, card: Card, plain: bool) -> str:
        """The N-gram answers while torch loads, a slow guest holds up nobody, and an MoE, which
        takes as long as two dense models, works beside them."""
        if is_guest(model):
            return f"guest {model}"
        family = family_of(card.family)
        if not family.neural:
            return "counts"
        return "sparse" if "experts" in family.parts else "dense"

    def warm_up(self) -> None:
        """It needs no event loop, so the N-gram's worker can start while Textual is imported."""
        self.early["counts"] = self.open("counts")

    def open(self, worker: str) -> Pipes:
        return open_worker(worker.split()[0])

    def query[Answer](
        self,
        slot: Hashable,
        model: str,
        query: Query[Answer],
        on_answer: Callable[[Answer | Failure], None],
        urgent: bool = True,
        wait: float = 0.0,
        plain: bool = False,
    ) -> None:
        self.ask(slot, model, query.answers, on_answer, urgent, wait, plain)

    def ask(
        self,
        slot: Hashable,
        model: str,
        work: Work,
        on_answer: Callable[[Any], None],
        urgent: bool = True,
        wait: float = 0.0,
        plain: bool = False,
    ) -> None:
        """`on_answer` gets each thing that `work` yields, or a `Failure`, on the event loop.

        An urgent question that is replaced while it runs still gets its answer. A `plain` one asks
        only for an unedited model's candidates.
        """
        if not urgent:
            self.drop(slot)
        question, loop = Question(next(self.numbers), slot, on_answer), asyncio.get_running_loop()
        self.latest[slot] = self.waiting[question.number] = question

        def send() -> None:
            try:
                card = card_of(model)
            except LmError as error:
                self.drop(slot)
                loop.call_soon(on_answer, Failure(str(error)))
                return
            question.worker = self.worker_of(model, card, plain)
            job = question.number, hash(slot), (model, card.weights_file), cloudpickle.dumps(work)
            self.link(question.worker).outbox.put((*job, urgent, language.current))

        if wait:
            question.timer = loop.call_later(wait, send)
        else:
            send()

    def link(self, worker: str) -> Link:
        if worker not in self.links:
            loop = asyncio.get_running_loop()
            pipes = self.early.pop(worker, None) or self.open(worker)
            self.links[worker] = Link(
                pipes, lambda found: loop.call_soon_threadsafe(self.receive, worker, found)
            )
        return self.links[worker]

    def receive(self, worker: str, message: tuple[int, list[Any], bool] | None) -> None:
        if message is None:  # the worker has died; the next question starts another
            cause = self.links.pop(worker).close() if worker in self.links else None
            report = _("the model's process was killed")
            if cause and not errors.discreet:
                report = _("the model's process crashed: {cause}", cause=cause[:300])
            for question in [q for q in self.latest.values() if q.worker == worker]:
                self.drop(question.slot)
                question.context.run(question.on_answer, Failure(report))
        elif asked := self.waiting.get(message[0]):
            _number, answers, done = message
            if done:
                self.forget(asked)
            for answer in answers:
                asked.context.run(asked.on_answer, answer)

    def forget(self, question: Question) -> None:
        """It, and the older questions of its slot, which will never be answered now."""
        for old in [q for q in self.waiting.values() if q.slot == question.slot]:
            if old.number <= question.number:
                del self.waiting[old.number]
        if self.latest.get(question.slot) is question:
            del self.latest[question.slot]

    def drop(self, slot: Hashable) -> None:
        if question := self.latest.get(slot):
            self.forget(question)
            if question.timer:
                question.timer.cancel()
            if question.worker in self.links:
                self.links[question.worker].outbox.put(
                    (question.number, hash(slot), ("", ""), None, True)
                )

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
