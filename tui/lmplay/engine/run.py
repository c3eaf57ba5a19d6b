"""A training run in its child process, and what it has reported so far."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from lmcore.card import Card, Point
from lmcore.language import _, later
from lmcore.training import events
from lmcore.training.events import Baseline, Event, Finished, Measured, Order, Started, Stepped
from lmplay.engine.child import Child, spawn

TRAINER = "lmplay.engine.trainer:main"
PATIENCE = 15.0  # the most seconds that a run gets to write its checkpoint when the app quits
KILLED = later("the trainer was killed; a run with a checkpoint can be resumed")

Command = Literal["pause", "resume", "step", "stop"]


class Steer(Struct, frozen=True, tag=True):
    command: Command

    @property
    def pauses(self) -> bool:
        return self.command in ("pause", "step")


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
        self.child: Child | None = None
        self.listening: asyncio.Task[None] | None = None

    def __getstate__(self) -> dict[str, object]:
        """A copy for another screen has what was reported, and no hold on the run."""
        names = "tracks", "baseline", "doing", "error", "active", "paused"
        return {name: getattr(self, name) for name in names}

    async def start(self, order: Order) -> None:
        self.child, self.active = spawn(TRAINER), True
        self.child.send(order)
        self.listening = asyncio.create_task(self.listen(self.child))

    def send(self, command: Command) -> None:
        if self.child and self.active:
            self.child.send(steer := Steer(command))
            self.paused = steer.pauses

    async def listen(self, child: Child) -> None:
        async for event in child.receive(Event):
            self.record(event)
        if child.crash:
            self.end(_("the trainer crashed: {cause}", cause=child.crash))
        else:
            self.end(_(KILLED) if child.status else "")

    def end(self, error: str) -> None:
        self.doing, self.error = "", self.error or error
        self.active = self.paused = False
        self.on_event(None)

    def record(self, event: Event) -> None:
        self.doing = event.doing if isinstance(event, events.Stage) else ""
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
            case events.Failed():
                self.error = event.error
        self.on_event(event)

    async def abandon(self) -> None:
        await self.close(patience=0)

    async def close(self, patience: float = PATIENCE) -> None:
        """The child saves a checkpoint, if it has taken any steps, and ends."""
        self.on_event = lambda _: None
        if self.child:
            self.child.close(patience * any(track.steps for track in self.tracks.values()))
            await self.child.ended.wait()


def track_of(started: Started) -> Track:
    """A run that began earlier brings its curve with it, and the snapshots that go with that."""
    name = started.name
    looks = [
        Measured(name=name, point=point, sample="", expert_load=[], snapshot=f"{name}@{point.step}")
        for point in started.curve
    ]
    return Track(started, list(started.curve), looks)
