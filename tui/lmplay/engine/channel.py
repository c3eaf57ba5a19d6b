"""A channel: typed messages, both ways, between two of our processes.

A message travels as JSON, and its receiver checks it against the type that it expects. Queries and
their answers hold arrays, so they are pickled instead; only a receiver that expects one unpickles.
"""

import pickle
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, TypeForm

import msgspec
from msgspec import Struct

HEADER = 8  # bytes before each message, which give its length
LONGEST_JSON = 2**25  # bytes


class Pickled(Struct, frozen=True):
    """A message between an app and its workers. No byte of one is taken from outside."""


def encode(message: Struct) -> bytes:
    body = pickle.dumps(message) if isinstance(message, Pickled) else msgspec.json.encode(message)
    return len(body).to_bytes(HEADER) + body


class Channel:
    """One end. Its methods block; a `Link` uses them from an event loop."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.incoming, self.outgoing = incoming, outgoing

    def send(self, message: Struct) -> None:
        self.write(encode(message))

    def write(self, encoded: bytes) -> None:
        try:
            self.outgoing.write(encoded)
            self.outgoing.flush()
        except OSError, ValueError:  # the other end has gone, or this one is closed
            self.close()

    def receive[M](self, kind: TypeForm[M]) -> Iterator[M]:
        """Until the other end has closed. A killed process may leave half a message."""
        is_pickled = isinstance(kind, type) and issubclass(kind, Pickled)
        with suppress(OSError):
            while size := int.from_bytes(self.incoming.read(HEADER)):
                if size > LONGEST_JSON and not is_pickled:
                    break
                if len(body := self.incoming.read(size)) < size:
                    break
                yield pickle.loads(body) if is_pickled else msgspec.json.decode(body, type=kind)
        self.incoming.close()

    def close(self) -> None:
        """Send no more, which ends the other's `receive`. It can still answer."""
        with suppress(OSError):
            self.outgoing.close()

    @property
    def closed(self) -> bool:
        return self.outgoing.closed


class SocketChannel(Channel):
    def __init__(self, connected: socket.socket) -> None:
        with connected:  # it stays open for as long as its two files do
            super().__init__(connected.makefile("rb"), connected.makefile("wb"))
        self.socket = connected

    def close(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)
        super().close()
