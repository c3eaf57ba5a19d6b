"""What the server and a person's process say to each other. All of it travels as JSON."""

from typing import Literal

from msgspec import Struct

from lmcore.training.events import Event, Order
from lmplay.engine.run import Steer
from lmplay.lessons.questions import Question
from lmplay.state.findings import Finding
from lmplay.state.session import Session, Text, Word


class Message(Struct, frozen=True, tag=True):
    pass


# What the Class page draws


class Entry(Struct, frozen=True):
    """A column of guesses or answers: a model's, or the class's."""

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


class Asking(Struct, frozen=True):
    """A question to the class, as one person sees it. The answers come once it is revealed."""

    number: int
    question: Question
    source: str  # the ballot of the lesson's step that asks it, if any
    answered: int  # how many people have
    mine: str
    revealed: bool = False
    right: str = ""
    tally: list[tuple[str, int]] = []  # each answer with its count, the commonest first
    entries: list[Entry] = []  # the models' answers


class Beat(Struct, frozen=True, tag=True):
    """The challenge to find a text on which one model is less surprised than another."""

    winner: str
    loser: str


class LowestLoss(Struct, frozen=True, tag=True):
    """The challenge to train the best model of a built-in text, in so many seconds."""

    text: str
    seconds: int


class Attempt(Message, frozen=True):
    score: float  # bits a byte: saved by the winner, or spent by the trained model
    what: Text  # the text, or the model


class Standings(Struct, frozen=True):
    rules: Beat | LowestLoss
    is_open: bool
    ranked: list[tuple[int, str, Attempt]]  # by place and name: the best, and the reader's own


class Listed(Struct, frozen=True):
    number: int
    name: str
    code: str
    here: bool
    following: bool
    notes: list[str]  # of their findings
    hits: int
    place: str  # the lesson and the step that they are on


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
    asking: Asking | None = None
    standings: Standings | None = None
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


class Put(Message, frozen=True):
    question: Question
    source: str = ""


class RevealAnswers(Message, frozen=True):
    right: str
    entries: list[Entry]


class SetChallenge(Message, frozen=True):
    rules: Beat | LowestLoss


class Remove(Message, frozen=True):
    number: int


class Do(Message, frozen=True):
    what: Literal[
        "end the game", "close the question", "end the challenge", "change the passcode", "export"
    ]


# From anyone


class Follow(Message, frozen=True):
    on: bool


class Guess(Message, frozen=True):
    word: Word


class Vote(Message, frozen=True):
    ballot: str
    yes: bool
    about: Text = ""  # what the step says


class Answer(Message, frozen=True):
    number: int  # of the question, so that a late answer does not land on the next
    said: Word


class Predicted(Message, frozen=True):
    """An answer in a lesson that is taken at one's own pace."""

    source: str
    question: Question
    said: Word
    right: str


class At(Message, frozen=True):
    place: Text


class HandIn(Message, frozen=True):
    note: str
    finding: Finding


class Train(Message, frozen=True):
    order: Order
    run: int


class Cancel(Message, frozen=True):
    """Take their job out of the queue. If it is running, it leaves a checkpoint."""


Putting = Put | RevealAnswers | SetChallenge
Answering = Answer | Predicted | Vote | Attempt
FromTeacher = Putting | Showing | SendPrompt | Gather | StartRound | Reveal | Remove | Do
ToServer = FromTeacher | Answering | Follow | At | Guess | HandIn | Train | Steer | Cancel
ToPerson = Board | Notice | Began | Reported | Ended | Showing | SendPrompt | Gather
