"""The trainer as a child process, so that the app never waits for it.

It reads one JSON `Order` and then commands, a line each, on standard input, and writes events, a
line each, on standard output. When its input closes, or the terminal does, it saves a checkpoint
and ends.
"""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator

import msgspec

from lmcore import language
from lmcore.errors import explain
from lmcore.runtime.priority import LAST, step_back
from lmcore.training import trainer
from lmcore.training.events import ENDINGS, Control, Event, Failed, Order, Started, thinned

LEAVE_WITHIN = 60.0  # seconds, once the parent has gone


class Steering:
    """Turns the commands pause, resume, step and stop into permission to take steps."""

    def __init__(self) -> None:
        self.control = Control()
        self.allowed: int | None = None  # steps, while paused
        self.changed = threading.Condition()
        self.started = False  # until then there is nothing to save
        self.status = 0

    def listen(self) -> None:
        for line in sys.stdin.buffer:
            self.obey(line.decode().strip())
        self.leave()
        time.sleep(LEAVE_WITHIN)
        os._exit(self.status)

    def leave(self, ending: int = 0, _frame: object = None) -> None:
        """Also the handler of the signals that would end it."""
        self.status = self.status or (ending and 128 + ending)
        if not self.started:
            os._exit(self.status)
        self.obey("leave")

    def obey(self, command: str) -> None:
        with self.changed:
            self.control.stop |= command == "stop"
            self.control.leave |= command == "leave"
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


def main() -> None:
    step_back(LAST)
    gc.set_threshold(100_000)  # or much of torch's import goes in looking for garbage
    order = msgspec.json.decode(sys.stdin.buffer.readline(), type=Order)
    language.current = order.language
    steering = Steering()
    steering.control.before_step = steering.wait_for_step
    for ending in ENDINGS:
        signal.signal(ending, steering.leave)
    threading.Thread(target=steering.listen, daemon=True).start()
    try:
        events = events_of(order, steering.control)
        for event in thinned(events, every_step=lambda: steering.allowed is not None):
            steering.started |= isinstance(event, Started)
            send(event, steering)
    except Exception as error:  # the app shows it; nobody would see a traceback
        send(Failed(name="", error=explain(error)), steering)
    # The listening thread holds standard input, which a normal exit would wait for.
    os._exit(steering.status)


def send(event: Event, steering: Steering) -> None:
    try:
        sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
        sys.stdout.buffer.flush()
    except OSError:
        steering.obey("leave")


if __name__ == "__main__":
    main()
