"""Taking private text out of the model folders that lmplay 0.1 wrote.

It kept a stopped run's text in the model's folder, and let a card quote the held-out text.
"""

import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from lmcore import folders
from lmcore.card import CARD, encode_card, read_card
from lmcore.errors import LmError
from lmcore.files import remove, write_atomically
from lmcore.folders import CHECKPOINT, TOKENS


def exposed_files(name: str) -> list[Path]:
    """The checkpoint is last, so that a move that is cut off can be taken up again."""
    files = [folders.public(name) / file for file in (TOKENS, CHECKPOINT)]
    files = [file for file in files if file.is_file()]
    return files if any(map(_is_signed, files)) else []


def _is_signed(file: Path) -> bool:
    """Other programs use the same file names."""
    with suppress(OSError), file.open("rb") as opened:
        return b'"lmplay":' in opened.read(100)
    return False


def _quotes(name: str) -> bool:
    with suppress(OSError):
        return bool(re.search(rb'"impossible":\s*"', (folders.public(name) / CARD).read_bytes()))
    return False


def is_due(name: str) -> bool:
    return bool(exposed_files(name)) or _quotes(name)


def migrate(name: str) -> None:
    """The caller holds the name's lock."""
    for file in exposed_files(name):
        # A copy, since `models` may be a link to another disk.
        write_atomically(folders.made_private(name) / file.name, file.read_bytes())
        remove(file)
    if _quotes(name):
        with suppress(LmError):  # a card that cannot be read is left as it is
            card = read_card(folders.public(name), name)
            card = replace(card, history=card.history.without_quotes())
            write_atomically(folders.public(name) / CARD, encode_card(card))
