"""A real `lmplay serve` on loopback, and SSH clients that can read their screens."""

import asyncio
import os
import re
import subprocess
import sys
from contextlib import suppress

import asyncssh
import psutil
import pyte

PASSCODE = "open-sesame"
UP, DOWN, LEFT, ESC, FOLLOW = "\x1b[A", "\x1b[B", "\x1b[D", "\x1b", "\x06"
UNDO = "\x1a"
FOUR_COLUMNS = r"\d%.*\d%.*\d%.*\d%"  # a row of candidates, whatever they are
TRAIN_5_SECONDS = f"{DOWN}5{DOWN}{DOWN}{LEFT}{LEFT}s"


class Server:
    def __init__(self, folder, *options, prelude="", **limits):
        script = prelude + "from lmplay.classroom import limits; from lmplay.cli import main; "
        script += f"vars(limits).update({limits!r}); main()"
        self.folder = folder
        self.process = subprocess.Popen(
            [sys.executable, "-c", script, "serve", "--port", "0", "--folder", folder, *options],
            env=os.environ | {"LMPLAY_PASSCODE": PASSCODE},
            stdout=subprocess.PIPE,
            text=True,
        )
        self.said = ""
        while "Ctrl+C" not in self.said:
            line = self.process.stdout.readline()
            assert line, "the server did not start"
            self.said += line
        port, self.secret = re.search(r"-p (\d+) teacher@\S+ +password: (\S+)", self.said).groups()
        self.port, self.clients = int(port), []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=30)

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def with_niceness(self, niceness):
        """0 for the people, 3 for the shared workers, 8 for a student's own, and 19 for a job."""
        found, base = [], psutil.Process(self.process.pid).nice()
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                if process.ppid() != self.process.pid and process.nice() == min(
                    19, base + niceness
                ):
                    found.append(process)
        return sorted(found, key=lambda process: (process.create_time(), process.pid))

    def connect(self, name="Ann", password=PASSCODE):
        return asyncssh.connect(
            "127.0.0.1",
            self.port,
            username=name,
            password=password,
            known_hosts=None,
            client_keys=None,
            agent_path=None,
            config=None,
            preferred_auth="password",
        )

    async def open(self, name="Ann", password=PASSCODE, size=(80, 24), env=()):
        connection = await self.connect(name, password)
        shell = await connection.create_process(
            term_type="xterm-256color", term_size=size, encoding=None, env=env
        )
        self.clients.append(Client(connection, shell, size))
        return self.clients[-1]

    async def join(self, *arguments, **options):
        client = await self.open(*arguments, **options)
        await client.sees("Compare")
        return client

    async def teacher(self):
        (self.folder / "people" / "0" / "session.lmplay").unlink(missing_ok=True)
        client = await self.join("anyone", self.secret)
        client.is_teacher = True
        return client

    async def empty(self):
        """Cut every connection, and wait until no person's process or job is left."""
        while self.clients:
            self.clients.pop().connection.abort()
        await until(lambda: len(self.processes()) == 2 + len(self.with_niceness(3)))


async def until(condition, explain=lambda: ""):
    with suppress(TimeoutError):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.02)
    assert condition(), explain()


class Client:
    is_teacher = False

    def __init__(self, connection, shell, size):
        self.connection, self.shell, self.output = connection, shell, b""
        self.terminal = pyte.Screen(*size)
        self.stream, self.parsed = pyte.ByteStream(self.terminal), 0
        self.reading = asyncio.create_task(self.read())

    async def read(self):
        with suppress(asyncssh.Error):
            while data := await self.shell.stdout.read(1 << 16):
                self.output += data

    @property
    def screen(self):
        self.stream.feed(self.output[self.parsed :])
        self.parsed = len(self.output)
        rows = (self.terminal.buffer[y] for y in range(self.terminal.lines))
        lines = ("".join(row[x].data for x in range(self.terminal.columns)) for row in rows)
        # Without the marks of which part has the focus.
        return re.sub("(?m)^▎", " ", "\n".join(lines)).translate(str.maketrans("┏━┓┃", "╭─╮│"))

    @property
    def code(self):
        return re.search(rb"password: (\w{4}-\w{4}-\w{4})", self.output)[1].decode()

    def type(self, keys):
        self.shell.stdin.write(keys if isinstance(keys, bytes) else keys.encode())

    async def sees(self, pattern):
        await until(lambda: re.search(pattern, self.screen), lambda: self.screen)

    async def does(self, keys, then):
        self.type(keys)
        await self.sees(then)

    async def is_told(self, farewell):
        await until(self.reading.done, lambda: self.screen)
        assert farewell in self.output[-300:].decode(errors="replace")
