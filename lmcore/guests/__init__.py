"""Guests: Hugging Face models, named `hf:ORGANISATION/MODEL` or `hf:FOLDER`.

This file, `catalogue.py` and `hub.py` import nothing slow. The others import `transformers`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import shorten

from lmcore.card import Card
from lmcore.errors import LmError, explain
from lmcore.models.config import Config

PREFIX = "hf:"
FAMILY = "guest"
# All that is known before it is loaded.
UNOPENED = Card(
    family=FAMILY,
    config=Config(vocabulary=4),
    tokenizer="bpe",
    cut="stream",
    parameters=0,
    active_parameters=0,
)


def is_guest(name: str) -> bool:
    return name.startswith(PREFIX)


@contextmanager
def refusing(name: str) -> Iterator[None]:
    """A model from anywhere can fail in any way. Whichever it is becomes one line."""
    try:
        yield
    except Exception as error:
        problem = explain(error) if isinstance(error, LmError) else shorten(explain(error), 300)
        raise LmError("cannot open {name}: {problem}", name=name, problem=problem) from None
