"""Starting a process for a person, a job or a common worker, in multiprocessing's default way.

On Linux that is a fork of one process that has loaded the libraries and models, so all share them.
On a Mac, whose system libraries do not survive a fork, each is a new program and loads its own.
"""

import asyncio
import multiprocessing
import os
import resource
import signal
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from pkgutil import resolve_name
from typing import cast

from lmcore import errors, files, store
from lmplay.classroom import limits, messages


def forks() -> bool:
    """A child gives the same answer as the server that started it."""
    return multiprocessing.get_start_method() == "forkserver"


def prepare() -> None:
    """Set the children's environment, and wait until any fork server has loaded the models."""
    for name in list(os.environ):  # how the server's own terminal looks is nobody else's concern
        if name.startswith("TEXTUAL") or name in ("COLUMNS", "LINES", "NO_COLOR", "FORCE_COLOR"):
            del os.environ[name]
    # A fork hangs if thread pools have started, and the current folder is no place to import from.
    threads = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    os.environ.update(threads, PYTHONSAFEPATH="1", CUDA_VISIBLE_DEVICES="", MALLOC_ARENA_MAX="1")
    os.environ["DISABLE_TQDM"] = "1"  # for bm25s: even a hidden bar leaves a semaphore behind
    multiprocessing.set_forkserver_preload(["lmplay.classroom.server.preload"])
    first = multiprocessing.Process()
    first.start()
    first.join()


class Child:
    """A process with a line to it. It leads a process group, which ends with it."""

    def __init__(
        self, process: BaseProcess, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.process, self.reader, self.writer = process, reader, writer
        self.ended = asyncio.Event()
        asyncio.get_running_loop().add_reader(process.sentinel, self._on_end)

    @classmethod
    async def start(cls, function: str, home: Path, *arguments: object) -> Child:
        """Run `module:function` on its end of the line and the arguments, within `home`."""
        ours, theirs = socket.socketpair()
        with theirs:
            process = multiprocessing.Process(
                target=_confined, args=(function, home, theirs, *arguments)
            )
            await asyncio.to_thread(process.start)
        return cls(process, *await asyncio.open_connection(sock=ours, limit=messages.LONGEST))

    def _on_end(self) -> None:
        asyncio.get_running_loop().remove_reader(self.process.sentinel)
        self.process.join()
        self._kill_group()
        self.ended.set()

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(cast(int, self.process.pid), signal.SIGKILL)

    def signal(self, number: int) -> None:
        if not self.ended.is_set() and self.process.pid:
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, number)

    async def close(self, patience: float) -> int:
        """Closing the line tells it to save and end. Gives its exit status."""
        self.writer.transport.abort()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.ended.wait(), patience)
        self.signal(signal.SIGKILL)
        await self.ended.wait()
        return self.process.exitcode or 0


def be_a_guest() -> None:
    """The others' models can be opened by their number, and no error names a path."""
    store.neighbours, errors.discreet = files.home().parent, True


def _confined(function: str, home: Path, *arguments: object) -> None:
    # A new group, but not a new session: Linux weighs priorities only within a session.
    os.setpgid(0, 0)
    home.mkdir(parents=True, exist_ok=True)
    os.chdir(home)
    os.environ["LMPLAY_HOME"] = str(home)
    be_a_guest()
    for kind, most in [
        (resource.RLIMIT_DATA, limits.MAX_MEMORY),
        (resource.RLIMIT_FSIZE, limits.MAX_FOLDER),
        (resource.RLIMIT_CORE, 0),
    ]:
        with suppress(ValueError):  # the system's own limit is lower
            resource.setrlimit(kind, (most, most))
    run: Callable[..., None] = resolve_name(function)
    run(*arguments)


class SharedWorkers:
    """Three workers for every two cores, each behind a socket in a folder that only we can open."""

    KINDS = "counts", "dense", "sparse"

    def __init__(self, homes: Path) -> None:
        most = 8 if forks() else 2  # workers that are not forked each hold their own torch
        self.homes, self.sets = homes, max(1, min(most, (os.cpu_count() or 2) // 2))
        self.folder = tempfile.TemporaryDirectory(prefix="lmplay-")  # a socket's path must be short
        self.tasks: list[asyncio.Task[None]] = []

    def doors(self, number: int) -> dict[str, Path]:
        return {kind: Path(self.folder.name, f"{kind}{number % self.sets}") for kind in self.KINDS}

    def open(self) -> None:
        for path in (path for n in range(self.sets) for path in self.doors(n).values()):
            door = socket.socket(socket.AF_UNIX)
            door.bind(str(path))
            door.listen(limits.MAX_WAITING)
            self.tasks.append(asyncio.create_task(self.keep_running(door)))

    async def keep_running(self, door: socket.socket) -> None:
        with door:
            while True:
                child = await Child.start(
                    "lmplay.classroom.client.workers:serve_common", self.homes / "0", door
                )
                try:
                    await child.ended.wait()
                finally:
                    await child.close(patience=1)

    async def close(self) -> None:
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)
        self.folder.cleanup()
