"""Keeping alive the workers that all students share."""

import asyncio
import os
import socket
import tempfile
from pathlib import Path

from lmplay.classroom import limits, processes
from lmplay.classroom.messages import Message

PROGRAM = "lmplay.classroom.client.workers:serve_shared"
KINDS = "counts", "dense", "sparse"


class SharedWorkers:
    """Three workers for every two cores, each behind a socket in a folder that only we can open."""

    def __init__(self, home: Path, guests: dict[str, Path]) -> None:
        most = 8 if processes.forks() else 2  # unless forked, each holds its own torch
        self.home, self.sets = home, max(1, min(most, (os.cpu_count() or 2) // 2))
        self.guests = guests
        self.folder = tempfile.TemporaryDirectory(prefix="lmplay-")  # a socket's path must be short
        self.tasks: list[asyncio.Task[None]] = []

    def sockets(self, person: int) -> dict[str, Path]:
        """A guest is loaded once, in a worker that everyone shares."""
        names = {kind: f"{kind}{person % self.sets}" for kind in KINDS}
        names |= {f"guest {guest}": f"guest{number}" for number, guest in enumerate(self.guests)}
        return {worker: Path(self.folder.name, name) for worker, name in names.items()}

    def open(self) -> None:
        every = {path: kind for n in range(self.sets) for kind, path in self.sockets(n).items()}
        for path, kind in every.items():
            listener = socket.socket(socket.AF_UNIX)
            listener.bind(str(path))
            listener.listen(limits.MAX_WAITING)
            guest = {name: self.guests[name] for name in self.guests if kind == f"guest {name}"}
            self.tasks.append(asyncio.create_task(self.keep_running(listener, guest)))

    async def keep_running(self, listener: socket.socket, guest: dict[str, Path]) -> None:
        with listener:
            while True:
                child = await processes.start(
                    PROGRAM, self.home, listener, guest, large=bool(guest)
                )
                child.listen(Message, lambda _: None)  # it says nothing to the server
                try:
                    await child.ended.wait()
                finally:
                    child.close()

    async def close(self) -> None:
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)
        self.folder.cleanup()
