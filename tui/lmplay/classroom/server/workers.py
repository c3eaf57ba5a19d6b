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

    def __init__(self, home: Path) -> None:
        most = 8 if processes.forks() else 2  # unless forked, each holds its own torch
        self.home, self.sets = home, max(1, min(most, (os.cpu_count() or 2) // 2))
        self.folder = tempfile.TemporaryDirectory(prefix="lmplay-")  # a socket's path must be short
        self.tasks: list[asyncio.Task[None]] = []

    def sockets(self, person: int) -> dict[str, Path]:
        return {kind: Path(self.folder.name, f"{kind}{person % self.sets}") for kind in KINDS}

    def open(self) -> None:
        for path in (path for n in range(self.sets) for path in self.sockets(n).values()):
            listener = socket.socket(socket.AF_UNIX)
            listener.bind(str(path))
            listener.listen(limits.MAX_WAITING)
            self.tasks.append(asyncio.create_task(self.keep_running(listener)))

    async def keep_running(self, listener: socket.socket) -> None:
        with listener:
            while True:
                child = await processes.start(PROGRAM, self.home, listener)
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
