"""The parts of a conversation, as plain values. `chat.py` makes them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from lmcore.limits import MAX_PROMPT, MAX_VOCABULARY

Text = Annotated[str, Meta(max_length=MAX_PROMPT)]
TokenId = Annotated[int, Meta(ge=0, le=MAX_VOCABULARY)]
Chance = Annotated[float, Meta(ge=0, le=1.001)]


class Message(Struct, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: Text


class Said(Struct, frozen=True, array_like=True):
    """One token of an answer."""

    token: TokenId
    adds: Text  # nothing for the end, or for the first bytes of a character
    probability: Chance
    likeliest: tuple[tuple[TokenId, Text, Chance], ...] = ()  # at its place, with their labels
    is_end: bool = False


class Check(Struct, frozen=True):
    question: Text
    answer: Text = ""


class Verification(Struct, frozen=True):
    """Chain-of-Verification, as far as it has got."""

    draft: Text
    plan: Text = ""  # what the model wrote when asked for questions
    checks: tuple[Check, ...] = ()
    revised: Text = ""
    step: Annotated[int, Meta(ge=2, le=5)] = 2  # the one in hand; 5 when all four are done


def text_of(answer: tuple[Said, ...]) -> str:
    return "".join(said.adds for said in answer)
