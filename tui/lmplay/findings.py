"""A finding: a session in a small file, which `lmplay FILE.lmplay` opens at the same place."""

from pathlib import Path

import msgspec

from lmcore.errors import LmError
from lmplay.session import Session

FORMAT = 1
ENDING = ".lmplay"


class _Version(msgspec.Struct):
    format: int


class _Finding(_Version):
    session: Session


def encode(session: Session) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_Finding(FORMAT, session))) + b"\n"


def read(file: Path) -> Session:
    from lmcore.text.reading import read_file

    text = read_file(file).content
    try:
        if msgspec.json.decode(text, type=_Version).format > FORMAT:
            raise LmError(f"{file.name} was saved by a newer lmplay; upgrade to open it")
        session = msgspec.json.decode(text, type=_Finding).session
    except msgspec.DecodeError as error:
        raise LmError(f"{file.name} is not a whole finding: {error}") from None
    models = tuple(dict.fromkeys(session.models))
    return msgspec.structs.replace(session, models=models, column=models.index(session.model))
