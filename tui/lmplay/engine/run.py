"""A training run in its child process, and what it has reported so far."""

import asyncio
import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO

import msgspec

from lmcore.card import Card, Point
from lmcore.language import _, later
from lmcore.training.events import (
    ENDINGS,
    Baseline,
    Event,
    Failed,
    Finished,
    Measured,
    Order,
    Stage,
    Started,
    Stepped,
)

PATIENCE = 15.0  # the most seconds that a run gets to write its checkpoint when the app quits
KILLED = later("the trainer was killed; a run with a checkpoint can be resumed")


@dataclass
class Track:
    """One model of a run. A race has four."""

    started: Started
    steps: list[Point] = field(default_factory=list)
    looks: list[Measured] = field(default_factory=list)
    latest: Stepped | None = None
    finished: Finished | None = None
    card: Card | None = None  # of the saved model

    @property
    def name(self) -> str:
        return self.started.name


class Run:
    def __init__(self, on_event: Callable[[Event | None], None]) -> None:
        """`on_event` gets each event, and None when the process has ended."""
        self.on_event = on_event
        self.tracks: dict[str, Track] = {}
        self.baseline: Baseline | None = None
        self.doing, self.error = later("starting"), ""
        self.active = self.paused = False
        self.process: asyncio.subprocess.Process | None = None
        self.listening: asyncio.Task[None] | None = None

    def __getstate__(self) -> dict[str, object]:
        """A copy for another screen has what was reported, and no hold on the run."""
        names = "tracks", "baseline", "doing", "error", "active", "paused"
        return {name: getattr(self, name) for name in names}

    async def start(self, order: Order) -> None:
        # A file, since a pipe would block once full, and break once the app has gone.
        pipe, complaints = subprocess.PIPE, tempfile.TemporaryFile()  # noqa: SIM115
        # -P: a student's own `random.py` in the current folder must not be imported.
        self.process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-X", "faulthandler", "-m", "lmcore.training.worker"),
            stdin=pipe,
            stdout=pipe,
            stderr=complaints,
            limit=2**24,
            # Windows ends all that share a console as it closes, with no time to save.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.send(msgspec.json.encode(order).decode())
        self.active = True
        self.listening = asyncio.create_task(self.listen(self.process, complaints))

    def send(self, command: str) -> None:
        if self.process and self.process.stdin and not self.process.stdin.is_closing():
            self.process.stdin.write(command.encode() + b"\n")
            self.paused = command in ("pause", "step")

    async def listen(self, process: asyncio.subprocess.Process, complaints: IO[bytes]) -> None:
        assert process.stdout
        with complaints:
            async for line in process.stdout:
                if line.endswith(b"\n"):  # a killed process may leave half a line
                    self.record(msgspec.json.decode(line, type=Event))
            status = await process.wait()
            complaints.seek(0)
            self.end(ending(status, complaints.read().decode(errors="replace")))

    def end(self, error: str) -> None:
        self.doing, self.error = "", self.error or error
        self.active = self.paused = False
        self.on_event(None)

    def record(self, event: Event) -> None:
        self.doing = event.doing if isinstance(event, Stage) else ""
        match event:
            case Started():
                self.tracks[event.name] = track_of(event)
            case Baseline():
                self.baseline = event
            case Stepped():
                self.tracks[event.name].steps.append(event.point)
                self.tracks[event.name].latest = event
            case Measured():
                self.tracks[event.name].looks.append(event)
            case Finished():
                self.tracks[event.name].finished = event
            case Failed():
                self.error = event.error
        self.on_event(event)

    async def abandon(self) -> None:
        await self.close(patience=0)

    async def close(self, patience: float = PATIENCE) -> None:
        """Closing its input makes the child save a checkpoint and end."""
        self.on_event = lambda _: None
        if self.process and self.process.stdin and self.process.returncode is None:
            self.process.stdin.close()
            if any(track.steps for track in self.tracks.values()):
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self.process.wait(), patience)
            with contextlib.suppress(ProcessLookupError):
                self.process.kill()
            await self.process.wait()


def ending(status: int, complaints: str) -> str:
    """Why the trainer ended, from its exit status and its standard error."""
    if not status:
        return ""
    lines = [line for line in complaints.splitlines() if line[:1].strip()]  # without stack frames
    fatal = [line for line in lines if line.startswith(("Fatal Python", "Windows fatal"))]
    if not fatal and (status < 0 or status - 128 in ENDINGS):
        return _(KILLED)
    cause = (fatal or lines or [_("exit status {status}", status=status)])[-1]
    return _("the trainer crashed: {cause}", cause=cause[:300])


def track_of(started: Started) -> Track:
    """A run that began earlier brings its curve with it, and the snapshots that go with that."""
    name = started.name
    looks = [
        Measured(name=name, point=point, sample="", expert_load=[], snapshot=f"{name}@{point.step}")
        for point in started.curve
    ]
    return Track(started, list(started.curve), looks)
