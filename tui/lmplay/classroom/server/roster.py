"""What a class keeps on disk: its people, what they handed in, its answers and its passcodes."""

import secrets
from pathlib import Path

import msgspec
from msgspec import Struct, field

from lmcore.checking import decode_saved
from lmcore.errors import LmError
from lmcore.files import write_atomically
from lmcore.language import later
from lmplay.classroom import limits
from lmplay.classroom.game import Round
from lmplay.classroom.people import TEACHER, finding_file
from lmplay.classroom.server.answers import Answers
from lmplay.drawing.plain import visible
from lmplay.state import findings

FORMAT = 1
FILE = "register.json"
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that look alike


def new_code(groups: int) -> str:
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(groups))


class Person(Struct):
    number: int  # it names their folder, so that a name never becomes a path
    name: str
    code: str  # their password; empty once they are removed
    notes: list[str] = []  # one for each finding


class Saved(Struct):
    format: int
    people: list[Person] = []
    rounds: list[Round] = []
    withdrawn: list[str] = []  # class passcodes
    successor: str = ""  # the passcode that took the place of the last of them
    answers: Answers = field(default_factory=Answers)


class Roster:
    def __init__(self, folder: Path) -> None:
        self.folder, self.homes = folder, folder / "people"
        saved = Saved(FORMAT, [Person(TEACHER, "teacher", new_code(4))])
        if (folder / FILE).exists():
            try:
                saved = decode_saved((folder / FILE).read_bytes(), Saved, FORMAT)
            except (msgspec.DecodeError, ValueError, LmError) as error:
                raise LmError(
                    "cannot open {file}: {error}", file=folder / FILE, error=error
                ) from None
        self.people, self.rounds, self.answers = saved.people, saved.rounds, saved.answers
        self.withdrawn, self.successor = saved.withdrawn, saved.successor

    def save(self) -> None:
        saved = Saved(
            FORMAT, self.people, self.rounds, self.withdrawn, self.successor, self.answers
        )
        write_atomically(self.folder / FILE, msgspec.json.encode(saved))

    def home(self, person: Person) -> Path:
        return self.homes / str(person.number)

    def finding(self, person: Person, index: int) -> Path:
        return finding_file(self.home(person), index)

    def add(self, typed: str) -> Person:
        """Always a new person, even under a name that is taken."""
        if len(self.people) > limits.MAX_PEOPLE:
            raise LmError(later("This class's roster is full."))
        stem = name = visible(typed.strip()[: limits.MAX_NAME] or "student")
        taken, count = {person.name.casefold() for person in self.people}, 1
        while name.casefold() in taken:
            count += 1
            name = f"{stem} {count}"
        self.people.append(Person(len(self.people), name, new_code(3)))
        self.save()
        return self.people[-1]

    def with_code(self, password: str) -> Person | None:
        found = (p for p in self.people if p.code and same_code(password, p.code))
        return next(found, None)

    def withdraw(self, passcode: str, successor: str) -> None:
        self.withdrawn.append(passcode)
        self.successor = successor
        self.save()

    def in_force(self, passcode: str) -> str:
        """A service starts again with the command that it had, and so with a withdrawn passcode."""
        is_withdrawn = any(same_code(passcode, old) for old in self.withdrawn)
        return self.successor if is_withdrawn else passcode

    def hand_in(self, person: Person, note: str, finding: findings.Finding) -> None:
        if len(person.notes) >= limits.MAX_FINDINGS:
            raise LmError(later("You have handed in as many findings as one person can"))
        write_atomically(self.finding(person, len(person.notes)), findings.encode(finding))
        person.notes.append(note[: limits.MAX_NOTE])
        self.save()


def plain_code(code: str) -> bytes:
    """Codes are copied from a board, so case, spaces and dashes do not count."""
    return "".join(code.casefold().replace("-", " ").split()).encode()


def same_code(one: str, other: str) -> bool:
    return secrets.compare_digest(plain_code(one), plain_code(other))
