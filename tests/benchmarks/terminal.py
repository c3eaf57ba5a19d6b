"""The real app on a pseudo-terminal, timed from outside by the bytes that it writes."""

import os
import re
import sys
import time

import numpy as np
import pexpect
import psutil
import pyte

SSH = (
    "ssh -F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR"
)
_ROW = re.compile(rb"\x1b\[(\d+);\d+H")


class Terminal:
    def __init__(self, *arguments, size=(80, 24), command=(sys.executable, "-m", "lmplay")):
        self.screen = pyte.Screen(*size)
        self.stream, self.unread = pyte.ByteStream(self.screen), []
        self.began = time.perf_counter()
        self.child = pexpect.spawn(
            command[0],
            [*command[1:], *arguments],
            dimensions=size[::-1],
            env=os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"},
        )
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.send("\x03")
        self.child.expect(pexpect.EOF, timeout=20)
        self.child.close()

    def listen(self, seconds):
        """The times at which output came, over this long. It is only parsed later, to save CPU."""
        start, times = time.perf_counter(), []
        while (left := start + seconds - time.perf_counter()) > 0:
            try:
                self.unread.append(self.child.read_nonblocking(1 << 16, left))
            except pexpect.TIMEOUT:
                break
            times.append(time.perf_counter())
        return times

    def text(self):
        self.stream.feed(b"".join(self.unread))
        self.unread = []
        return "\n".join(self.screen.display)

    def first_seen(self, conditions, seconds):
        """For each condition on the screen, the time of the output that first met it."""
        self.text()
        times, found = self.listen(seconds), {}
        for when, data in zip(times, self.unread, strict=True):
            self.stream.feed(data)
            screen = "\n".join(self.screen.display)
            found |= {
                name: when for name, met in conditions.items() if name not in found and met(screen)
            }
        self.unread = []
        return found

    def press(self, keys, gap):
        """For each key, the milliseconds to the first and to the last output before the next."""
        delays = []
        for key in keys:
            sent = time.perf_counter()
            self.child.send(key)
            times = self.listen(gap)
            # A run's progress on the top line is drawn by its own clock, not for the key.
            outputs = zip(times, self.unread[len(self.unread) - len(times) :], strict=True)
            if times := [when for when, data in outputs if set(_ROW.findall(data)) - {b"1"}]:
                delays.append((1000 * (times[0] - sent), 1000 * (times[-1] - sent)))
        return np.array(delays).T

    def processes(self):
        app = psutil.Process(self.child.pid)
        return [app, *app.children(recursive=True)]

    def paste(self, text):
        self.child.send(f"\x1b[200~{text}\x1b[201~")


def busy_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def spread(milliseconds):
    return f"median {np.median(milliseconds):.0f} ms, p95 {np.percentile(milliseconds, 95):.0f} ms"
