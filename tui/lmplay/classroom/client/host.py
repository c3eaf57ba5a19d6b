"""What the Class page may ask of the app around it."""

from typing import Protocol

from lmplay.classroom.messages import Board, Put
from lmplay.classroom.people import Arrival
from lmplay.engine.child import Link
from lmplay.lessons.guide import LessonHost
from lmplay.state.findings import Finding


class ClassHost(LessonHost, Protocol):
    me: Arrival
    is_teacher: bool
    server: Link
    board: Board  # the server's latest account of the class

    @property
    def round_is_open(self) -> bool:
        """Whether the class is guessing a word, or answering a question."""

    def ask_class(self, put: Put) -> None:
        """Keys wait until the question is on the teacher's own screen."""

    async def present(self, finding: Finding) -> None:
        """Show a finding on the teacher's screen, and call everyone to follow."""
