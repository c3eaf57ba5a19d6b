"""A class on loopback, each student a real `ssh`. Usage: python -m tests.benchmarks.classroom [N]

The clients and this script run on the same cores as the server.
"""

import os
import re
import selectors
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import pexpect
import psutil
import pyte

from tests.benchmarks.terminal import SSH, busy_seconds, spread
from tests.helpers import STORIES
from tests.lmplay.classroom.joining import PASSCODE, Server

KEYS, GAP = 45, 1 / 1.5
TRAIN_A_MINUTE = "\x1b[B5\x1b[B\x1b[B\x1b[Cs"


class Student:
    def __init__(self, port, name):
        self.ssh = pexpect.spawn(f"{SSH} -p {port} {name}@127.0.0.1", dimensions=(24, 80))
        self.output, self.sent = [], []  # (time, bytes), and the times of the keys

    def type(self, keys):
        os.write(self.ssh.child_fd, keys.encode())

    def first(self, wanted):
        return next((when for when, data in self.output if wanted in data), None)

    def delays(self, text):
        """For each key, the milliseconds to its echo, and to the last change of the columns.

        Columns that are still changing, or still say so, when the next key is typed count as late
        until they settle.
        """
        screen = pyte.Screen(80, 24)
        stream, frames = pyte.ByteStream(screen), []
        for when, data in self.output:
            stream.feed(data)
            rows = screen.display
            frames.append((when, rows[2].strip("│ "), rows[6:19]))
        changes = [b[0] for a, b in pairwise(frames) if a[2] != b[2]]
        working = [when for when, _, rows in frames if "working" in "".join(rows)]
        echoes, columns = [], []
        for count, sent in enumerate(self.sent, start=1):
            typed = text[:count]
            if typed.endswith(" "):  # a space leaves no mark to look for
                continue
            echo = next(when for when, shown, _ in frames if shown.startswith(typed))
            settled = [w for w in changes if w >= echo and w not in working]
            in_time = [w for w in settled if w < sent + GAP]
            late = any(w > in_time[-1] for w in working if w < sent + GAP) if in_time else True
            after = [w for w in settled if w >= sent + GAP][:1] or [frames[-1][0]]
            echoes.append(1000 * (echo - sent))
            columns.append(1000 * ((after[0] if late else in_time[-1]) - sent))
        return echoes, columns


def listen(selector, seconds, until=lambda: False):
    end = time.perf_counter() + seconds
    while (left := end - time.perf_counter()) > 0 and not until():
        for key, _ in selector.select(min(left, 0.2)):
            key.data.output.append((time.perf_counter(), os.read(key.fd, 1 << 16)))


def main(count, folder):
    with Server(folder) as server:
        selector, random = selectors.DefaultSelector(), Random(0)
        students = [Student(server.port, f"s{n}") for n in range(count)]
        for student in students:
            selector.register(student.ssh.child_fd, selectors.EVENT_READ, student)
        listen(selector, 60, lambda: all(s.first(b"assword:") for s in students))
        began = time.perf_counter()
        for student in students:
            student.type(PASSCODE + "\r")
        listen(selector, 60, lambda: all(s.first(b"Transformer") for s in students))
        last = max(s.first(b"Transformer") for s in students) - began
        print(f"{count} give the passcode at once: the last sees the playground after {last:.2f} s")

        listen(selector, 9)
        everything = [psutil.Process(server.process.pid), *server.processes()]
        before = busy_seconds(everything)
        listen(selector, 10)
        print(f"idle: {(busy_seconds(everything) - before) / 10:.1%} of a core")

        trainer = Student(server.port, "trainer")
        selector.register(trainer.ssh.child_fd, selectors.EVENT_READ, trainer)
        listen(selector, 30, lambda: trainer.first(b"assword:"))
        trainer.type(PASSCODE + "\r")
        listen(selector, 30, lambda: trainer.first(b"Transformer"))
        trainer.type(TRAIN_A_MINUTE)
        listen(selector, 30, lambda: trainer.first(b"tokens/s"))

        story = " ".join(STORIES.split())
        starts = [found.end() for found in re.finditer(r"[.!?] ", story[:-KEYS])]
        texts = [story[start : start + KEYS] for start in random.sample(starts, count)]
        began, before = time.perf_counter(), busy_seconds(everything)
        plan = sorted(
            (began + phase + GAP * n, index, key)
            for index, text in enumerate(texts)
            for phase in [random.uniform(0, GAP)]
            for n, key in enumerate(text)
        )
        for when, index, key in plan:
            listen(selector, when - time.perf_counter())
            students[index].sent.append(time.perf_counter())
            students[index].type(key)
        used = 1000 * (busy_seconds(everything) - before) / len(plan)
        assert server.with_niceness(19), "the job has ended"
        memory = sum(process.memory_full_info().pss for process in everything) / count / 1e6
        listen(selector, 3)
        assert all(student.ssh.isalive() for student in students)
    # A key that was lost, or came out of order, has no echo and raises here.
    echoes, columns = zip(*(s.delays(t) for s, t in zip(students, texts, strict=True)), strict=True)
    print(
        f"typing: echo {spread(np.concatenate(echoes))}; columns {spread(np.concatenate(columns))}"
    )
    print(
        f"{used:.0f} ms of processor a key; {memory:.0f} MB each (PSS, with a share of the server)"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LMPLAY_HOME"] = home
        main(int(sys.argv[1]) if sys.argv[1:] else 30, Path(home) / "class")
