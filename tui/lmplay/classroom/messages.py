"""What the server and a person's process say to each other. All of it travels as JSON."""

from typing import Literal

from msgspec import Struct

from lmcore.training.events import Event, Order
from lmplay.engine.run import Steer
from lmplay.state.findings import Finding
from lmplay.state.session import Session, Text, Word


class Message(Struct, frozen=True, tag=True):
    pass


# What the Class page draws


class Entry(Struct, frozen=True):
    """A column of the guessing game: a model's, or the class's."""

    title: str
    family: str
    guesses: list[tuple[str, float]]  # the likeliest first
    chance: float  # that it gave the true word


class Turn(Struct, frozen=True):
    """A round of the game, as one person sees it."""

    number: int
    text: str
    guessed: int  # how many people have
    mine: str
    word: str = ""  # empty until it is revealed
    entries: list[Entry] = []
    hits: list[int] = []  # of each entry, over the whole game
    my_hits: int = 0


class Listed(Struct, frozen=True):
    number: int
    name: str
    code: str
    here: bool
    following: bool
    notes: list[str]  # of their findings
    hits: int


class Queued(Struct, frozen=True):
    number: int  # of the person
    name: str
    running: bool


class Board(Message, frozen=True):
    students: int = 0
    teacher_here: bool = False
    queue: list[Queued] = []
    turn: Turn | None = None
    votes: dict[str, tuple[int, int]] = {}  # for and against, by lesson and step
    # Only the teacher gets these.
    people: list[Listed] = []
    followers: int = 0
    passcode: str = ""


# To a person


class Notice(Message, frozen=True):
    text: str
    good: bool = False


class Began(Message, frozen=True):
    """What is reported from here on is of this run, and not of one that was cancelled."""

    run: int


class Reported(Message, frozen=True):
    event: Event


class Ended(Message, frozen=True):
    """Their training job has ended."""

    error: str


# From the teacher, and passed on to the students


class Showing(Message, frozen=True):
    session: Session
    typing: bool
    page_state: bytes  # a pickle that only the teacher's process writes


class SendPrompt(Message, frozen=True):
    text: Text


class Gather(Message, frozen=True):
    """Everyone follows the teacher."""


# From the teacher


class StartRound(Message, frozen=True):
    text: Text


class Reveal(Message, frozen=True):
    word: Word
    entries: list[Entry]


class Remove(Message, frozen=True):
    number: int


class Do(Message, frozen=True):
    what: Literal["end the game", "change the passcode", "export"]


# From anyone


class Follow(Message, frozen=True):
    on: bool


class Guess(Message, frozen=True):
    word: Word


class Vote(Message, frozen=True):
    ballot: str
    yes: bool


class HandIn(Message, frozen=True):
    note: str
    finding: Finding


class Train(Message, frozen=True):
    order: Order
    run: int


class Cancel(Message, frozen=True):
    """Take their job out of the queue. If it is running, it leaves a checkpoint."""


FromTeacher = Showing | SendPrompt | Gather | StartRound | Reveal | Remove | Do
ToServer = FromTeacher | Follow | Guess | Vote | HandIn | Train | Steer | Cancel
ToPerson = Board | Notice | Began | Reported | Ended | Showing | SendPrompt | Gather
