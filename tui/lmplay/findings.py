"""A finding: a session in a small file, which `lmplay FILE.lmplay` opens at the same place."""

from pathlib import Path

import msgspec

from lmcore.checking import NewerFormat, decode_saved
from lmcore.errors import LmError
from lmcore.language import _
from lmplay.session import Session

FORMAT = 1
ENDING = ".lmplay"


class _Finding(msgspec.Struct):
    format: int
    session: Session


def encode(session: Session) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_Finding(FORMAT, session))) + b"\n"


def read(file: Path) -> Session:
    from lmcore.text.reading import read_file

    try:
        session = decode_saved(read_file(file).content, _Finding, FORMAT).session
    except msgspec.DecodeError as error:
        raise LmError(
            _("{name} is not a whole finding: {error}", name=file.name, error=error)
        ) from None
    except NewerFormat:
        raise LmError(
            _("{name} was saved by a newer lmplay; upgrade to open it", name=file.name)
        ) from None
    return session.tidied()
