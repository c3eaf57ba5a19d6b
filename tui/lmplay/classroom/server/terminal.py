"""One SSH session, relayed to and from a pseudo-terminal. All that it can open is a shell."""

import asyncio
import os
import re
import termios
import time
import tty
from collections.abc import Callable
from contextlib import suppress

import asyncssh

from lmcore import language
from lmcore.language import later
from lmplay.classroom import limits

# Whatever happened to the app: no mouse, no bracketed paste, the usual screen, and a cursor.
RESET = b"\x1b[?1000l\x1b[?1003l\x1b[?1006l\x1b[?1015l\x1b[?1004l\x1b[?2004l\x1b[?2048l"
RESET += b"\x1b[?7h\x1b[0m\x1b[?1049l\x1b[?25h"
ACCEPTED = ["COLORTERM", "LANG", "LC_ALL", "LC_MESSAGES"]
NEEDS_TERMINAL = later("lmplay needs a terminal: run ssh without -T.")
IDLE = later("You were idle for too long.")
FLOOD = later("That was too much input at once: the limit is 1 MB in 10 seconds.")


class Terminal(asyncssh.SSHServerSession[bytes]):
    def __init__(self, on_open: Callable[[Terminal], None]) -> None:
        self.on_open, self.loop = on_open, asyncio.get_running_loop()
        self.on_resize: Callable[[], None] = lambda: None
        self.gone, self.why = asyncio.Event(), ""
        self.ours = self.theirs = -1  # the two ends of the pseudo-terminal
        self.unsent = bytearray()
        self.last_input, self.allowance = time.monotonic(), float(limits.MAX_INPUT)

    def connection_made(self, chan: asyncssh.SSHServerChannel[bytes]) -> None:
        self.channel = chan

    def shell_requested(self) -> bool:
        return True

    def session_started(self) -> None:
        self.language = language.of_locale(self.channel.get_environment())
        if self.channel.get_terminal_type() is None:
            self.close(language.translate(self.language, NEEDS_TERMINAL), 1)
            return
        self.ours, self.theirs = os.openpty()
        os.set_blocking(self.ours, False)
        tty.setraw(self.theirs)  # so that keys typed before the app is there wait for it, unechoed
        self.terminal_size_changed(*self.channel.get_terminal_size())
        self.resume_writing()
        self.on_open(self)

    def environment(self) -> dict[str, str]:
        given = {
            "TERM": self.channel.get_terminal_type() or "",
            "COLORTERM": self.channel.get_environment().get("COLORTERM", ""),
        }
        return {k: v if re.fullmatch(r"[\w.+-]{1,40}", v) else "" for k, v in given.items()}

    def terminal_size_changed(self, width: int, height: int, pixwidth: int, pixheight: int) -> None:
        if self.ours >= 0:
            widest, tallest = limits.MAX_WINDOW
            termios.tcsetwinsize(self.ours, (min(height or 24, tallest), min(width or 80, widest)))
            self.on_resize()

    # From the person

    def data_received(self, data: bytes, datatype: int | None) -> None:
        now, most = time.monotonic(), limits.MAX_INPUT
        earned = (now - self.last_input) * most / limits.INPUT_SECONDS
        self.last_input, self.allowance = now, min(most, self.allowance + earned) - len(data)
        if self.allowance < 0 or len(self.unsent) > most:
            self.leave(FLOOD)
        elif self.ours >= 0:
            self.unsent += data
            self.pass_in()

    def pass_in(self) -> None:
        with suppress(BlockingIOError):
            del self.unsent[: os.write(self.ours, self.unsent)]
        if self.unsent:
            self.loop.add_writer(self.ours, self.pass_in)
        else:
            self.loop.remove_writer(self.ours)

    # To the person. A stalled link stops the reading, so only their own app waits.

    def pass_out(self) -> None:
        with suppress(BlockingIOError, BrokenPipeError):
            self.channel.write(os.read(self.ours, 1 << 16))

    def pause_writing(self) -> None:
        if self.ours >= 0:
            self.loop.remove_reader(self.ours)

    def resume_writing(self) -> None:
        if self.ours >= 0:
            self.loop.add_reader(self.ours, self.pass_out)

    # Leaving

    def eof_received(self) -> bool:
        self.leave()
        return True

    def connection_lost(self, exc: Exception | None) -> None:
        self.leave()

    def leave(self, why: str = "") -> None:
        if not self.gone.is_set():
            self.why = why
            self.gone.set()

    async def until_gone(self) -> None:
        while not self.gone.is_set():
            if (left := self.last_input + limits.IDLE_SECONDS - time.monotonic()) <= 0:
                self.leave(IDLE)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.gone.wait(), left)

    def close(self, farewell: str, status: int) -> None:
        reset = b""
        if self.ours >= 0:
            self.pause_writing()
            self.loop.remove_writer(self.ours)
            os.close(self.ours)
            os.close(self.theirs)
            self.ours, reset = -1, RESET
        with suppress(BrokenPipeError):
            self.channel.write(reset + farewell.encode() + b"\r\n")
            self.channel.exit(status)
        if connection := self.channel.get_extra_info("connection"):
            self.loop.call_later(5, connection.abort)  # if the client has not hung up by then
