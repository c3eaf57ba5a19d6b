"""What a run reports. The command line prints these, and the app draws them."""

import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msgspec import Struct, field

from lmcore.card import Point, Score
from lmcore.models.config import Config
from lmcore.training.recipe import Recipe

STEP_EVERY = 0.25  # seconds between reports of steps
# Ctrl+C, a shutdown, a closed terminal and Windows's Ctrl+Break: a run is saved before it ends.
ENDINGS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


class _Event(Struct, frozen=True, kw_only=True, tag_field="event", tag=str.lower):
    name: str  # of the model


class Stage(_Event, frozen=True):
    """What is going on while no steps are."""

    doing: str


class Started(_Event, frozen=True):
    family: str
    config: Config = field(name="shape")
    parameters: int
    hardware: str
    read: list[str]
    text_tokens: int
    text_digest: str
    uniform_loss: float  # of guessing every token equally
    curve: list[Point]  # of a resumed run, so far


class Baseline(_Event, frozen=True):
    title: str
    loss: float


class Stepped(_Event, frozen=True):
    point: Point
    progress: float  # from 0 to 1
    seconds_left: float
    tokens_per_second: float


class Pairing(Struct, frozen=True):
    """One thing that a skip-gram is asked, with its probability that each pair is real."""

    window: list[str]
    middle: int
    beside: int  # the place of the word that makes the real pair
    real: float
    negatives: list[tuple[str, float]]


class Placed(Struct, frozen=True):
    """A word on a map of the vectors."""

    word: str
    group: int  # of words that ought to end near each other
    x: float
    y: float


class Measured(_Event, frozen=True):
    """An evaluation of the model as it is now. The held-out loss is from a fixed sample."""

    point: Point
    sample: str
    expert_load: list[list[float]]  # by layer and expert
    snapshot: str | None  # a name that `store.load` takes
    pairing: Pairing | None = None
    word_map: list[Placed] = []


class Mistake(Struct, frozen=True):
    text: str
    label: str
    said: str
    probability: float  # of what it said


class Report(Struct, frozen=True):
    """How a classifier did on its held-out texts."""

    labels: list[str]
    confusion: list[list[int]]  # by the true label, and by the one that it said
    accuracy: float
    commonest: str
    commonest_share: float
    mistakes: list[Mistake]  # the worst first

    @classmethod
    def of(cls, labels: list[str], confusion: list[list[int]], mistakes: list[Mistake]) -> Report:
        sizes, right = [*map(sum, confusion)], sum(row[n] for n, row in enumerate(confusion))
        commonest, total = labels[sizes.index(max(sizes))], max(1, sum(sizes))
        return cls(labels, confusion, right / total, commonest, max(sizes) / total, mistakes)


class Finished(_Event, frozen=True):
    valid_loss: float | None  # nats a token, on the whole held-out text
    train_seconds: float
    steps: int
    stopped: bool  # before the end, so it can be resumed
    score: Score | None
    accuracy: float | None
    notes: list[str]
    report: Report | None = None


class Failed(_Event, frozen=True):
    error: str


Event = Stage | Started | Baseline | Stepped | Measured | Finished | Failed


@dataclass
class Control:
    """How a run is steered between steps."""

    stop: bool = False  # end now, keep the model, and leave a checkpoint
    leave: bool = False  # end now and leave only a checkpoint, which is quicker
    look: bool = False  # evaluate after every step
    stop_at: int | None = None  # stop at this step
    before_step: Callable[[], None] = lambda: None  # a run is paused for as long as this waits


class Order(Struct, frozen=True):
    """What a child process is to do: follow a recipe, race with it, or resume either."""

    recipe: Recipe | None = None
    race: bool = False
    resume: str = ""
    language: str = "en"  # of its messages


def thinned(
    events: Iterator[Event], every_step: Callable[[], bool] = lambda: False
) -> Iterator[Event]:
    """With only as many of each model's steps as a person can follow."""
    passed_at: dict[str, float] = {}
    for event in events:
        if isinstance(event, Stepped):
            if time.monotonic() - passed_at.get(event.name, 0) < STEP_EVERY and not every_step():
                continue
            passed_at[event.name] = time.monotonic()
        yield event
