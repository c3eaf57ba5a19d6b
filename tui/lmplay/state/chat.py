"""A conversation, as part of the session. Each column has its own answers to the same questions."""

from typing import Annotated, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from lmcore.inference.conversation import Said, Text, Verification
from lmcore.limits import MAX_CHAT

MAX_TURNS = 100


class Speaker(NamedTuple):
    """A column: a model, with or without the retrieved passages."""

    model: str
    reads: bool = False


class Answer(Struct, frozen=True, omit_defaults=True):
    speaker: Speaker
    tokens: Annotated[tuple[Said, ...], Meta(max_length=MAX_CHAT)] = ()
    done: bool = False  # ended, stopped, or at its limit
    problem: Text = ""
    verification: Verification | None = None


class Turn(Struct, frozen=True, omit_defaults=True):
    question: Text
    passages: Annotated[tuple[Text, ...], Meta(max_length=8)] = ()
    answers: tuple[Answer, ...] = ()

    def answer_of(self, speaker: Speaker) -> Answer:
        """With no passages to read, the two columns of a model share an answer."""
        speaker = speaker._replace(reads=speaker.reads and bool(self.passages))
        return next((one for one in self.answers if one.speaker == speaker), Answer(speaker))

    def without(self, speaker: Speaker) -> Turn:
        mine = self.answer_of(speaker).speaker
        return replace(self, answers=tuple(one for one in self.answers if one.speaker != mine))


class Chat(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    system: Text | None = None  # None leaves it to the template
    turns: Annotated[tuple[Turn, ...], Meta(max_length=MAX_TURNS)] = ()
    temperature: Annotated[float, Meta(ge=0, le=100)] = 0.0
    reads: bool = True  # with a document: whether the chosen column is the one that reads it
    token: Annotated[int, Meta(ge=0)] | None = None  # the chosen one, counting all of a column's
    shows: Annotated[str, Meta(pattern="^(|prompt|verification)$")] = ""

    def answered(self, number: int, answer: Answer, forget_later: bool = False) -> Chat:
        """With this answer in a turn. The column's later ones may have followed from the old."""
        turns, speaker = list(self.turns), answer.speaker
        others = turns[number].without(speaker).answers
        turns[number] = replace(turns[number], answers=(*others, answer))
        for later in range(number + 1, len(turns)) if forget_later else ():
            turns[later] = turns[later].without(speaker)
            if not turns[number].passages:  # both columns had the old answer
                turns[later] = turns[later].without(speaker._replace(reads=True))
        return replace(self, turns=tuple(turns))

    def chosen(self, speaker: Speaker) -> tuple[int, int | None]:
        """The turn that is in focus, and the place in its answer of the chosen token, if any."""
        before = 0
        for number, turn in enumerate(self.turns):
            length = len(turn.answer_of(speaker).tokens)
            if self.token is not None and self.token < before + length:
                return number, self.token - before
            before += length
        return len(self.turns) - 1, None
