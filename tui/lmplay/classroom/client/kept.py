"""What a person comes back to, after a dropped connection or a restart."""

from pathlib import Path

import msgspec

from lmcore.checking import decode_saved
from lmcore.errors import LmError
from lmcore.files import write_atomically
from lmplay.drawing.editing import Draft
from lmplay.shell.prompt import Prompt
from lmplay.state import findings
from lmplay.state.session import Session, new_session

FILE = Path("session" + findings.ENDING)  # in their own folder


class Kept(findings.Finding, frozen=True, kw_only=True):
    """A finding, with the work that its screen has taken the place of."""

    earlier: list[Draft] = []  # for undo, the oldest first
    borrowed: Draft | None = None  # the text, if it is still as the teacher left it
    before_lesson: Session | None = None


def read() -> Kept:
    try:
        return decode_saved(FILE.read_bytes(), Kept, findings.FORMAT)
    except msgspec.DecodeError, ValueError, LmError, OSError:
        return Kept(format=findings.FORMAT, session=new_session())


def write(session: Session, prompt: Prompt, before_lesson: Session | None) -> None:
    kept = Kept(
        format=findings.FORMAT,
        session=session,
        earlier=prompt.history.past,
        borrowed=prompt.borrowed,
        before_lesson=before_lesson,
    )
    write_atomically(FILE, findings.encode(kept))
