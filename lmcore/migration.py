"""Taking private text out of the model folders that lmplay 0.1 wrote.

It kept a stopped run's text in the model's folder, and let a card quote the held-out text.
"""

import re
from contextlib import suppress

from msgspec.structs import replace

from lmcore import folders
from lmcore.card import CARD, encode_card, read_card
from lmcore.errors import LmError
from lmcore.files import remove, write_atomically


def _quotes(name: str) -> bool:
    with suppress(OSError):
        return bool(re.search(rb'"impossible":\s*"', (folders.public(name) / CARD).read_bytes()))
    return False


def is_due(name: str) -> bool:
    return bool(folders.exposed_files(name)) or _quotes(name)


def migrate(name: str) -> None:
    """The caller holds the name's lock."""
    for file in folders.exposed_files(name):
        # A copy, since `models` may be a link to another disk. If it is cut off, it can go on.
        write_atomically(folders.made_private(name) / file.name, file.read_bytes())
        remove(file)
    if _quotes(name):
        with suppress(LmError):  # a card that cannot be read is left as it is
            card = read_card(folders.public(name), name)
            card = replace(card, history=card.history.without_quotes())
            write_atomically(folders.public(name) / CARD, encode_card(card))
