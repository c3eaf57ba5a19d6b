"""A query: a named question to one model, which a worker answers.

Only a query's fields cross the pipe. The worker imports the module that defines it, so that module
must not import Textual, and should import numpy and torch lazily.
"""

from collections.abc import Iterator

from msgspec import Struct

lazy from lmcore.inference.reader import Reader


class Query[Answer](Struct, frozen=True):
    """Equal queries have equal answers. Define `answer`, or `answers` for one that takes long."""

    def answer(self, reader: Reader) -> Answer:
        raise NotImplementedError

    def answers(self, reader: Reader) -> Iterator[Answer]:
        """Each is sent back at once, and says all that is known so far."""
        yield self.answer(reader)
