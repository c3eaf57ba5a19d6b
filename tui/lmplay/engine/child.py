"""A child process as its parent sees it: messages to and fro, and in the end an exit status."""

import asyncio
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Protocol, TypeForm

from msgspec import Struct

from lmcore import errors
from lmcore.language import _
from lmplay.engine.channel import Channel, encode


class Link:
    """An event loop's end of a channel. Two threads wait on it, so that the loop never does."""

    crash = ""  # its cause, once the other end has gone, if that is known

    def __init__(self, channel: Channel) -> None:
        self.channel, self.writer = channel, ThreadPoolExecutor(1)
        self.ended = asyncio.Event()  # it is set only if someone listens

    def send(self, message: Struct) -> None:
        self.writer.submit(self.channel.write, encode(message))

    async def drain(self) -> None:
        """Wait until all that was sent has been written."""
        await asyncio.wrap_future(self.writer.submit(lambda: None))

    def listen[M](self, kind: TypeForm[M], on_message: Callable[[M | None], object]) -> None:
        """`on_message` gets each message on the event loop, and None when the other has gone."""
        on_the_loop = asyncio.get_running_loop().call_soon_threadsafe

        def read() -> None:
            with suppress(RuntimeError):  # the event loop may have closed
                try:
                    for message in self.channel.receive(kind):
                        on_the_loop(on_message, message)
                finally:
                    self.clean_up()
                    on_the_loop(self.ended.set)
                    on_the_loop(on_message, None)

        threading.Thread(target=read, daemon=True).start()

    async def receive[M](self, kind: TypeForm[M]) -> AsyncIterator[M]:
        inbox: asyncio.Queue[M | None] = asyncio.Queue()
        self.listen(kind, inbox.put_nowait)
        while (message := await inbox.get()) is not None:
            yield message

    def close(self) -> None:
        self.writer.submit(self.channel.close)

    def clean_up(self) -> None:
        """In the reading thread, once nothing more can come."""
        self.close()


class Process(Protocol):
    def send_signal(self, number: int, /) -> None: ...
    def kill(self) -> None: ...
    def wait(self) -> int: ...


class Child(Link):
    """A link to a process of ours, which ends when the link does."""

    def __init__(self, channel: Channel, process: Process, log: IO[bytes] | None = None) -> None:
        super().__init__(channel)
        self.process, self.log = process, log
        self.status: int | None = None  # until it has exited

    def close(self, patience: float = 0.0) -> None:
        """Closing the channel tells it to save and exit. It is killed after so many seconds."""
        if patience:
            asyncio.get_running_loop().call_later(patience, self.kill)
        else:
            self.kill()
        super().close()

    def kill(self) -> None:
        if self.status is None:
            self.process.kill()

    def clean_up(self) -> None:
        self.kill()
        self.status = self.process.wait()
        if self.log:
            with self.log:
                self.log.seek(0)
                self.crash = cause_of(self.status, self.log.read().decode(errors="replace"))
        super().clean_up()


def spawn(program: str, *arguments: str) -> Child:
    """Run a program in a fresh interpreter. This needs no event loop."""
    # -P: a student's own `random.py` in the current folder must not be imported.
    python = [sys.executable, "-P", "-X", "faulthandler", "-m", "lmplay.engine.program"]
    # A file, since a pipe would block once full. In class, a crash is for the server to print.
    log = None if errors.discreet else tempfile.TemporaryFile()  # noqa: SIM115
    process = subprocess.Popen(
        [*python, program, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        # Windows ends all that share a console as it closes, with no time to save.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    assert process.stdin and process.stdout
    return Child(Channel(process.stdout, process.stdin), process, log)


def cause_of(status: int, log: str) -> str:
    """Why a process crashed, from its standard error. Nothing if it ended well or was killed."""
    lines = [line for line in log.splitlines() if line[:1].strip()]  # without stack frames
    fatal = [line for line in lines if line.startswith(("Fatal Python", "Windows fatal"))]
    by_signal = status < 0 or 128 < status < 160  # one that is caught gives 128 + its number
    if not status or (by_signal and not fatal):
        return ""
    return (fatal or lines or [_("exit status {status}", status=status)])[-1][:300]
