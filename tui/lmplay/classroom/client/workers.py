"""Where a class's models run.

Candidates from the shipped models are nearly all of the work, and each takes little time. They come
from common workers, which serve everyone in turn from one set of caches. Anything else could be long,
so it goes to a worker of the person's own, which is started when it is first needed.
"""

import gc
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from cachetools import LRUCache

from lmcore import store
from lmcore.card import Card
from lmcore.inference.candidates import next_words
from lmcore.inference.reader import Reader
from lmcore.runtime.memory import keep_freed_memory
from lmcore.runtime.priority import step_back
from lmcore.text.builtin import stories_in
from lmplay.classroom.server import processes
from lmplay.classroom.server.roster import TEACHER
from lmplay.engine.engine import Engine, Pipes
from lmplay.engine.worker import Worker
from lmplay.pages.columns import FIRST_ROWS

OWN = "own"
STATES, ANSWERS = 3, 32  # cached for each person: what their next key will need again
STALLED = 2.0  # seconds that a common worker waits for someone to take an answer

_loaded: dict[tuple[str, str], Reader] = {}  # before any fork, so that the weights are shared


def load_shipped() -> None:
    """The others are small or seldom used, so a worker loads them when it is asked for them."""
    for name in (name for code in store.languages() for name in store.default_names(code)):
        reader = _loaded[name, store.version_of(name)] = Reader(store.load(name))
        story = stories_in(reader.bundle.tokenizer.language)
        next_words(reader, story[:200], FIRST_ROWS)  # builds tables, and packs the experts' weights
        next_words(reader, "", FIRST_ROWS)


class ClassWorker(Worker):
    def __init__(self, niceness: int) -> None:
        super().__init__()
        step_back(niceness)
        self.readers = LRUCache(len(_loaded) + 8)
        self.readers.update(_loaded)
        self.people: set[socket.socket] = set()

    def reader(self, model: tuple[str, str]) -> Reader:
        """Its caches grow with the class, since too small ones double the work."""
        reader, people = super().reader(model), len(self.people)
        if reader.answers.maxsize < ANSWERS * people:
            reader.states, reader.answers = LRUCache(STATES * people), LRUCache(ANSWERS * people)
        return reader


def serve_common(server: socket.socket, door: socket.socket) -> None:
    """In a process of its own, until the server has gone."""
    keep_freed_memory()
    worker = ClassWorker(niceness=3)

    def attend(person: socket.socket) -> None:
        timeout = struct.pack("ll", int(STALLED), 0)
        person.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, timeout)
        worker.people.add(person)
        with person, person.makefile("rb") as questions:
            worker.listen(questions, person.makefile("wb"))
        worker.people.remove(person)

    def admit() -> None:
        while True:
            threading.Thread(target=attend, args=[door.accept()[0]], daemon=True).start()

    for duty in worker.run, admit:
        threading.Thread(target=duty, daemon=True).start()
    server.recv(1)
    os._exit(0)


def serve_own(niceness: int) -> None:
    """In a process of its own, on its standard input and output, until the person has gone."""
    processes.be_a_guest()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a library's stray print cannot spoil the pipe
    ClassWorker(niceness).serve(os.fdopen(0, "rb"), answers)
    os._exit(0)


class ClassEngine(Engine):
    pause = 1.0  # longer than a slow typist's gap, since the long lists take the most work
    patience = 0.5

    def __init__(self, number: int, doors: dict[str, Path]) -> None:
        super().__init__()
        self.number, self.doors = number, doors
        self.niceness = 1 if number == TEACHER else 8  # of their own worker

    def worker_of(self, model: str, card: Card, plain: bool) -> str:
        """The teacher, whom all may be watching, never waits for a turn."""
        is_common = plain and model in store.shipped_names() and self.number != TEACHER
        return super().worker_of(model, card, plain) if is_common else OWN

    def open(self, worker: str) -> Pipes:
        if worker == OWN:
            return self.fork() if processes.forks() else self.spawn()
        line = socket.socket(socket.AF_UNIX)
        line.connect(str(self.doors[worker]))

        def end() -> None:
            with suppress(OSError), line:
                line.shutdown(socket.SHUT_RDWR)

        return line.makefile("wb"), line.makefile("rb"), end

    def spawn(self) -> Pipes:
        # -P: nothing is imported from the person's folder.
        script = f"from {__name__} import serve_own; serve_own({self.niceness})"
        child = subprocess.Popen(
            [sys.executable, "-P", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert child.stdin and child.stdout

        def end() -> None:
            child.kill()
            child.wait()

        return child.stdin, child.stdout, end

    def fork(self) -> Pipes:
        """The app's threads only wait on pipes, so none holds a lock that the worker needs."""
        (asked, ask), (answered, answer) = os.pipe(), os.pipe()
        if (pid := os.fork()) == 0:
            try:
                gc.freeze()  # the app's objects: collecting one could close a file of ours
                signal.set_wakeup_fd(-1)
                os.dup2(asked, 0)
                os.dup2(answer, 1)
                os.closerange(3, 1024)  # or the server would not notice that the app has ended
                serve_own(self.niceness)
            finally:
                os._exit(0)
        os.close(asked)
        os.close(answer)

        def end() -> None:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

        return os.fdopen(ask, "wb"), os.fdopen(answered, "rb"), end
