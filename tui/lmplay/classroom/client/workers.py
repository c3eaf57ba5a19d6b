"""Where a class's models run.

Candidates from the shipped models are nearly all of the work, and each takes little time. They come
from shared workers, which serve everyone in turn from one set of caches. Anything else could be
long, so it goes to a worker of the person's own, which is started when it is first needed.
"""

import os
import socket
import struct
import threading
from contextlib import suppress
from pathlib import Path

from cachetools import LRUCache
lazy import torch

from lmcore import store
from lmcore.card import Card
from lmcore.errors import LmError
from lmcore.guests import hub, is_guest
from lmcore.inference.candidates import next_words
from lmcore.inference.reader import Reader
from lmcore.runtime.memory import keep_freed_memory
from lmcore.runtime.priority import step_back
from lmcore.text.builtin import stories_in
from lmplay.classroom import processes
from lmplay.classroom.people import TEACHER, Arrival
from lmplay.engine.channel import Channel, SocketChannel
from lmplay.engine.child import Link
from lmplay.engine.engine import Engine
from lmplay.engine.worker import Worker
from lmplay.pages.columns import FIRST_ROWS

OWN = "own"
STATES, ANSWERS = 3, 32  # cached for each person: what their next key will need again
STALLED = 2  # seconds that a shared worker waits for someone to take an answer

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
        self.people: set[Channel] = set()

    def reader(self, model: str, version: str) -> Reader:
        """Its caches grow with the class, since too small ones double the work."""
        reader, people = super().reader(model, version), len(self.people)
        if reader.answers.maxsize < ANSWERS * people:
            reader.states, reader.answers = LRUCache(STATES * people), LRUCache(ANSWERS * people)
        return reader


def serve_shared(server: Channel, listener: socket.socket, guest: dict[str, Path]) -> None:
    """The program of a shared worker, which runs until the server has gone."""
    keep_freed_memory()
    worker, hub.offered = ClassWorker(niceness=10 if guest else 3), guest
    for name in guest:
        torch.set_num_threads(max(1, (os.cpu_count() or 2) // 2))
        with suppress(LmError):  # whoever asks for it is told why
            worker.reader(name, store.version_of(name))

    def attend(connected: socket.socket) -> None:
        connected.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", STALLED, 0))
        worker.people.add(person := SocketChannel(connected))
        worker.listen(person)
        worker.people.remove(person)

    def admit() -> None:
        while True:
            threading.Thread(target=attend, args=[listener.accept()[0]], daemon=True).start()

    for duty in worker.run, admit:
        threading.Thread(target=duty, daemon=True).start()
    server.incoming.read()


def serve_own(app: Channel, niceness: str) -> None:
    """The program of a person's own worker."""
    processes.be_discreet()
    ClassWorker(int(niceness)).serve(app)


class ClassEngine(Engine):
    pause = 1.0  # longer than a slow typist's gap, since the long lists take the most work
    patience = 0.5

    def __init__(self, me: Arrival) -> None:
        super().__init__()
        self.is_teacher, self.sockets = me.number == TEACHER, me.sockets

    def worker_of(self, model: str, card: Card, plain: bool) -> str:
        """The teacher, whom all may be watching, never waits for a turn."""
        if is_guest(model):
            return f"guest {model}" if f"guest {model}" in self.sockets else OWN
        is_shared = plain and model in store.shipped_names() and not self.is_teacher
        return super().worker_of(model, card, plain) if is_shared else OWN

    def open(self, worker: str) -> Link:
        if worker == OWN:
            return processes.start_own(f"{__name__}:serve_own", "1" if self.is_teacher else "8")
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(self.sockets[worker]))
        return Link(SocketChannel(connection))
