"""A worker: a child process that holds some models and answers the app's questions about them.

Threads would not do: a model's many small operations and the drawing would queue for Python's one
lock. The two sides exchange pickles over private pipes, and nothing from outside is ever unpickled.
"""

import contextvars
import gc
import os
import pickle
import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from cachetools import LRUCache

from lmcore import language
from lmcore.errors import explain
from lmcore.runtime.priority import step_back
lazy from lmcore import store
lazy from lmcore.inference.reader import Reader, Unwanted, unwanted

LOADED_MODELS = 12
# Each thing that it yields is sent back at once. A list is sent whole, which saves a message.
type Work = Callable[[Reader], Iterator[Any] | list[Any]]


@dataclass(frozen=True)
class Failure:
    message: str


@dataclass
class Job:
    asker: IO[bytes]  # where its answers go
    number: int
    slot: int  # a newer job of the same asker and slot replaces it
    model: tuple[str, str]  # the name, and the version of its weights
    work: bytes | None  # a pickled `Work`; None only drops the slot's job
    urgent: bool
    language: str = "en"  # of any message that comes of it
    answers: Iterator[Any] | None = None

    @property
    def place(self) -> Hashable:
        return self.asker, self.slot


class Worker:
    def __init__(self) -> None:
        self.jobs: dict[Hashable, Job] = {}  # by place, in their turn
        self.changed, self.closed = threading.Condition(), False
        self.readers: LRUCache[tuple[str, str], Reader] = LRUCache(LOADED_MODELS)

    def serve(self, questions: IO[bytes], answers: IO[bytes]) -> None:
        """Work for one app, until it closes the pipe."""
        threading.Thread(target=self.run, daemon=True).start()
        self.listen(questions, answers)
        with self.changed:
            self.closed = True
            self.changed.notify()

    def listen(self, questions: IO[bytes], answers: IO[bytes]) -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                job = Job(answers, *pickle.load(questions))
                with self.changed:
                    self.jobs[job.place] = job  # it keeps its slot's turn, so no slot is starved
                    self.changed.notify()
        with suppress(OSError):
            answers.close()

    def run(self) -> None:
        """Urgent jobs come first. The others take turns, an answer at a time."""
        while True:
            with self.changed:
                self.changed.wait_for(lambda: self.jobs or self.closed)
                if self.closed:
                    return
                job = min(self.jobs.values(), key=lambda job: not job.urgent)
            self.take_turn(job)

    def take_turn(self, job: Job) -> None:
        unfinished = contextvars.copy_context().run(self.advance, job)
        with self.changed:
            newest = self.jobs.pop(job.place)
            if newest is not job or unfinished:
                self.jobs[job.place] = newest

    def give_way(self, job: Job) -> bool:
        """Between two passes of a long job, do the urgent ones. True if it is no longer wanted."""
        while self.jobs[job.place] is job and not job.asker.closed:
            with self.changed:
                urgent = next((j for j in self.jobs.values() if j.urgent), None)
            if not urgent:
                language.current = job.language
                return False
            if urgent.place != job.place:
                self.take_turn(urgent)
        return True

    def advance(self, job: Job) -> bool:
        if job.work is None or job.asker.closed:
            return False
        language.current = job.language
        # An urgent job always finishes, so that columns keep moving while a key is held down.
        unwanted.set(lambda: not job.urgent and self.give_way(job))
        try:
            answers = job.answers or pickle.loads(job.work)(self.reader(job.model))
            if not isinstance(answers, list):
                job.answers = answers
                self.send(job, [next(answers)], done=False)
                return True
            self.send(job, answers)
        except StopIteration, Unwanted:
            self.send(job, [])
        except Exception as error:  # one bad model must not take the others with it
            self.send(job, [Failure(explain(error))])
        return False

    def send(self, job: Job, answers: list[Any], done: bool = True) -> None:
        message = pickle.dumps((job.number, answers, done), pickle.HIGHEST_PROTOCOL)
        with suppress(OSError, ValueError):  # the asker has gone
            job.asker.write(message)
            job.asker.flush()

    def reader(self, model: tuple[str, str]) -> Reader:
        if model not in self.readers:
            self.readers[model] = Reader(store.load(model[0], download=False))
        return self.readers[model]


def main() -> None:
    # Our matrices are too small to gain from more threads, and the workers already share the cores.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if sys.argv[1] != "guest":
        os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
    step_back({"counts": 2, "guest": 12}.get(sys.argv[1], 4))
    answers = os.fdopen(os.dup(1), "wb", closefd=False)  # so the app sees it close only at exit
    os.dup2(2, 1)  # so that a library's stray print cannot spoil the pipe
    gc.disable()  # torch makes very many objects, and looking through them would delay a key
    import lmcore.inference.candidates  # noqa: F401
    from lmcore.runtime.memory import keep_freed_memory

    if sys.argv[1] != "counts":
        import torch  # noqa: F401
    gc.freeze()
    gc.set_threshold(10_000)  # a search makes thousands of objects that need no collector
    gc.enable()
    keep_freed_memory()
    Worker().serve(sys.stdin.buffer, answers)
    os._exit(0)  # without waiting for a long job


if __name__ == "__main__":
    from lmplay.engine import (
        worker,  # so that what it pickles is named `lmplay.engine.worker`, not `__main__`
    )

    worker.main()
