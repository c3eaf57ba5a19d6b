"""A finding: a screen in a small file, which `lmplay FILE.lmplay` opens at the same place."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from lmcore.card import Card
from lmcore.checking import NewerFormat, decode_saved
from lmcore.errors import LmError
from lmcore.limits import MAX_VOCABULARY
from lmcore.models.registry import family_named
from lmplay.state.session import Session, Text, lent
lazy from lmcore.text.reading import read_file

FORMAT = 1
ENDING = ".lmplay"

Token = Annotated[int, Meta(ge=0, le=MAX_VOCABULARY)]
Share = Annotated[float, Meta(ge=0, le=1.001)]


class Continuation(Struct, frozen=True):
    weights: str  # the version of the model that wrote it
    words: tuple[tuple[tuple[Token, ...], Text, Share], ...]  # tokens, text and probability


class Finding(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The session, and by model, what else its page shows."""

    format: int
    session: Session
    written: dict[str, Continuation] = {}
    runs: dict[str, Card] = {}  # a card holds its run's curve
    overlaid: dict[str, Card] = {}
    baseline: tuple[str, float] | None = None  # the N-gram's name and loss on the runs' text

    def lent_by(self, number: int) -> Finding:
        """With its models named as the others in a class can open them."""

        def renamed[Value](by_model: dict[str, Value]) -> dict[str, Value]:
            return {lent(name, number): value for name, value in by_model.items()}

        parts = {part: renamed(getattr(self, part)) for part in ("written", "runs", "overlaid")}
        return replace(self, session=self.session.lent_by(number), **parts)


def of(session: Session) -> Finding:
    return Finding(format=FORMAT, session=session)


def encode(finding: Finding) -> bytes:
    return msgspec.json.format(msgspec.json.encode(finding)) + b"\n"


def read(file: Path) -> Finding:
    name = file.name
    try:
        found = decode_saved(read_file(file).content, Finding, FORMAT)
    except msgspec.DecodeError as error:
        raise LmError("{name} is not a whole finding: {error}", name=name, error=error) from None
    except NewerFormat:
        raise LmError("{name} was saved by a newer lmplay; upgrade to open it", name=name) from None
    for card in *found.runs.values(), *found.overlaid.values():
        family_named(card.family)
    return replace(found, session=found.session.tidied())
