"""The trainer as a child process, so that the app never waits for it.

It receives an `Order` and then any `Steer`s, and sends events. When its channel closes, or the
terminal does, it saves a checkpoint and ends.
"""

import gc
import os
import signal
import threading
import time
from collections.abc import Iterator

from lmcore import language
from lmcore.errors import explain
from lmcore.runtime.priority import LAST, step_back
from lmcore.training import trainer
from lmcore.training.events import ENDINGS, Control, Event, Failed, Order, Started, thinned
from lmplay.engine.channel import Channel
from lmplay.engine.run import Command, Steer

LEAVE_WITHIN = 60.0  # seconds, once the parent has gone


class Steering:
    """Turns the commands pause, resume, step and stop into permission to take steps."""

    def __init__(self) -> None:
        self.control = Control(before_step=self.wait_for_step)
        self.allowed: int | None = None  # steps, while paused
        self.changed = threading.Condition()
        self.started = False  # until then there is nothing to save
        self.status = 0

    def listen(self, parent: Channel) -> None:
        for steer in parent.receive(Steer):
            self.obey(steer.command)
        self.leave()
        time.sleep(LEAVE_WITHIN)
        os._exit(self.status)

    def leave(self, ending: int = 0, _frame: object = None) -> None:
        """Also the handler of the signals that would end it."""
        self.status = self.status or (ending and 128 + ending)
        if not self.started:
            os._exit(self.status)
        with self.changed:
            self.control.leave, self.allowed = True, None
            self.changed.notify()

    def obey(self, command: Command) -> None:
        with self.changed:
            self.control.stop |= command == "stop"
            self.allowed = {"pause": 0, "step": (self.allowed or 0) + 1}.get(command)
            self.changed.notify()

    def wait_for_step(self) -> None:
        with self.changed:
            self.changed.wait_for(lambda: self.allowed != 0 or self.control.leave)
            self.control.look = self.allowed is not None  # a single step is always looked at
            self.allowed = self.allowed and self.allowed - 1


def events_of(order: Order, control: Control) -> Iterator[Event]:
    if order.recipe is None:
        return trainer.resume(order.resume, control, order.race)
    return (trainer.race if order.race else trainer.train)(order.recipe, control)


def main(parent: Channel) -> int:
    step_back(LAST)
    gc.set_threshold(100_000)  # or much of torch's import goes in looking for garbage
    if not (order := next(parent.receive(Order), None)):
        return 0
    language.current = order.language
    steering = Steering()
    for ending in ENDINGS:
        signal.signal(ending, steering.leave)
    threading.Thread(target=steering.listen, args=[parent], daemon=True).start()
    try:
        events = events_of(order, steering.control)
        for event in thinned(events, every_step=lambda: steering.allowed is not None):
            steering.started |= isinstance(event, Started)
            parent.send(event)
    except Exception as error:  # the app shows it; nobody would see a traceback
        parent.send(Failed(name="", error=explain(error)))
    return steering.status
