"""How a class's child processes come into being: in multiprocessing's default way.

On Linux that is a fork of one process that has loaded the libraries and models, so all share them.
On a Mac, whose system libraries do not survive a fork, each is a new program and loads its own.
"""

import asyncio
import gc
import multiprocessing.connection
import os
import resource
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lmcore import errors, paths, store
from lmcore.guests import hub
from lmcore.text import pictures
from lmplay.classroom import limits
from lmplay.engine.channel import SocketChannel
from lmplay.engine.child import Child, spawn
from lmplay.engine.program import run

_reaping = threading.Lock()  # a start collects exit statuses too, and each can be read only once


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
    multiprocessing.set_forkserver_preload(["lmplay.classroom.preload"], on_error="fail")
    first = multiprocessing.Process()
    first.start()
    first.join()


async def start(program: str, home: Path, *arguments: object, large: bool = False) -> Child:
    """A child of the server, confined to `home` and, unless it is `large`, to the memory limit."""
    set_up = partial(_confine, home, resource.RLIM_INFINITY if large else limits.MAX_MEMORY)
    return await asyncio.to_thread(_start, None, set_up, program, *arguments)


def start_own(program: str, *arguments: str) -> Child:
    """A child of a person's process. It inherits their folder and limits, and ends with them."""
    if not forks():
        return spawn(program, *arguments)
    # The app's threads only wait on channels, so none holds a lock that the child needs.
    return _start("fork", _leave_the_app, program, *arguments)


def be_discreet() -> None:
    """The others' models can be opened by their number, and no error names a path."""
    store.neighbours, errors.discreet = paths.home().parent, True
    hub.offered, pictures.may_open_files = hub.offered or {}, False


class Group:
    """A process and, if it leads a process group, the rest of that."""

    def __init__(self, leader: multiprocessing.Process) -> None:
        assert leader.pid
        self.leader, self.pid = leader, leader.pid

    def send_signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self.leader.kill()

    def wait(self) -> int:
        multiprocessing.connection.wait([self.leader.sentinel])
        with _reaping:
            self.leader.join()
            return self.leader.exitcode or 0


def _start(method: str | None, set_up: Callable[[], None], *program: object) -> Child:
    context: Any = multiprocessing.get_context(method)
    ours, theirs = socket.socketpair()
    with theirs, _reaping:
        process = context.Process(target=_begin, args=(theirs, set_up, *program))
        process.start()
    return Child(SocketChannel(ours), Group(process))


def _begin(parent: socket.socket, set_up: Callable[[], None], *program: Any) -> None:
    os.dup2(parent.fileno(), 0)
    os.dup2(parent.fileno(), 1)
    set_up()
    run(*program)


def _confine(home: Path, memory: int) -> None:
    # A new group, but not a new session: Linux weighs priorities only within a session.
    os.setpgid(0, 0)
    home.mkdir(parents=True, exist_ok=True)
    os.chdir(home)
    os.environ["LMPLAY_HOME"] = str(home)
    be_discreet()
    for kind, most in [
        (resource.RLIMIT_DATA, memory),
        (resource.RLIMIT_FSIZE, limits.MAX_FOLDER),
        (resource.RLIMIT_CORE, 0),
    ]:
        with suppress(ValueError):  # the system's own limit is lower
            resource.setrlimit(kind, (most, most))


def _leave_the_app() -> None:
    gc.freeze()  # the app's objects: collecting one could close a file of ours
    signal.set_wakeup_fd(-1)
    os.closerange(3, 1024)  # or the server would not notice that the app has ended
