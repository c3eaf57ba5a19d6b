"""What the Class page may ask of the app around it."""

from typing import Protocol

from lmplay.classroom.messages import Board
from lmplay.classroom.people import Arrival
from lmplay.engine.child import Link
from lmplay.pages.host import Host
from lmplay.state.findings import Finding


class ClassHost(Host, Protocol):
    me: Arrival
    is_teacher: bool
    server: Link
    board: Board  # the server's latest account of the class

    @property
    def round_is_open(self) -> bool:
        """Whether the class is guessing a word."""

    async def present(self, finding: Finding) -> None:
        """Show a finding on the teacher's screen, and call everyone to follow."""
