"""The training queue. People are served in turn, one job each, and a job outlives a connection."""

import asyncio
import math
import os
import time
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from lmcore.errors import LmError, explain
from lmcore.language import later
from lmcore.text.builtin import builtin_at
from lmcore.training.events import Event, Order
from lmplay.classroom import limits, processes
from lmplay.classroom.messages import Began, Ended, Message, Reported
from lmplay.engine.child import Child
from lmplay.engine.run import KILLED, PATIENCE, TRAINER, Steer

GRACE = 30.0  # seconds in which a job that is told to stop must have saved its model
FULL = later("Your folder is full; delete a model first")
TOO_LONG = later("In class a run takes at most a minute")


@dataclass
class Job:
    home: Path
    order: Order
    log: list[Message]  # replayed to someone who comes back
    task: asyncio.Task[None] | None = None
    child: Child | None = None
    cancelled: bool = False
    paused_at: float = math.inf

    @property
    def ended(self) -> bool:
        return isinstance(self.log[-1], Ended)


def folder_size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total


class Jobs:
    def __init__(
        self, at_once: int, texts: Container[Path], on_change: Callable[[int | None], None]
    ) -> None:
        """`on_change` gets the number of the person whose job has news, or None for the queue."""
        self.at_once, self.texts, self.on_change = at_once, texts, on_change
        self.by_person: dict[int, Job] = {}  # in their turn
        self.leaving: set[asyncio.Task[None]] = set()  # cancelled, and writing a checkpoint

    def queue(self) -> dict[int, Job]:
        return {number: job for number, job in self.by_person.items() if not job.ended}

    def submit(self, number: int, home: Path, order: Order, run: int) -> None:
        if number in self.queue():
            return
        self.by_person.pop(number, None)
        job = self.by_person[number] = Job(home, order, [Began(run)])
        try:
            job.order = self.checked(order)
            if folder_size(home) > limits.MAX_FOLDER:
                raise LmError(FULL)
        except LmError as error:
            job.log.append(Ended(str(error)))
        self.advance()

    def checked(self, order: Order) -> Order:
        if not (recipe := order.recipe):
            return order
        for source in recipe.sources + recipe.valid:
            if source.path and not builtin_at(source.path) and Path(source.path) not in self.texts:
                raise LmError(later("That text is not one of the class's"))
        if recipe.budget > limits.JOB_SECONDS:
            raise LmError(TOO_LONG)
        return replace(order, recipe=replace(recipe, threads=1, device="cpu"))

    def advance(self) -> None:
        for number, job in list(self.queue().items())[: self.at_once]:
            job.task = job.task or asyncio.create_task(self.run(number, job, set(self.leaving)))
        self.on_change(None)

    def steer(self, number: int, steer: Steer) -> None:
        if (job := self.queue().get(number)) and job.child:
            job.paused_at = min(job.paused_at, time.monotonic()) if steer.pauses else math.inf
            job.child.send(steer)

    def cancel(self, number: int) -> None:
        if number not in self.queue():
            return
        job = self.by_person.pop(number)
        job.cancelled = True
        if job.task:
            self.leaving.add(job.task)
            job.task.add_done_callback(self.leaving.discard)
        if job.child:
            job.child.close(PATIENCE)
        self.advance()

    async def run(self, number: int, job: Job, after: set[asyncio.Task[None]]) -> None:
        await asyncio.gather(*after)
        if job.cancelled:
            return
        try:
            child = job.child = await processes.start(TRAINER, job.home)
            if job.cancelled:  # meanwhile
                child.close()
            child.send(job.order)
            watching = asyncio.create_task(self.watch(job, child))
            async for event in child.receive(Event):
                job.log.append(Reported(event))
                self.on_change(number)
            problem = watching.result() if watching.done() else KILLED * bool(child.status)
            watching.cancel()
            job.log.append(Ended(problem))
        except OSError as error:
            job.log.append(Ended(explain(error)))
        self.advance()

    async def watch(self, job: Job, child: Child) -> str:
        """End a job that is over its time or its disk, and say which."""
        deadline, problem = time.monotonic() + limits.JOB_DEADLINE, KILLED
        while time.monotonic() < deadline + GRACE:
            await asyncio.sleep(0.5)
            if await asyncio.to_thread(folder_size, job.home) > limits.MAX_FOLDER:
                problem = FULL
                break
            idles = time.monotonic() - job.paused_at > limits.JOB_PAUSE
            if time.monotonic() > deadline or (idles and len(self.queue()) > self.at_once):
                child.send(Steer("stop"))  # it keeps its model, and can be resumed
        child.kill()
        return problem

    async def close(self) -> None:
        """Each running job leaves a checkpoint."""
        jobs = self.queue()
        self.at_once = 0
        for number in jobs:
            self.cancel(number)
        await asyncio.gather(*(job.task for job in jobs.values() if job.task))
