"""All that a page may ask of the app around it."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol

from lmplay.engine.engine import Engine
from lmplay.state.session import Session
lazy from lmcore.inference.retrieval import Document
lazy from lmcore.training.events import Event
lazy from lmplay.engine.run import Run

type Attached = Document | None  # an alias is read late, so numpy is not imported for it


class Host(Protocol):
    session: Session
    engine: Engine
    document: Attached  # for retrieval
    painted: bool  # no model is asked until there is something to look at

    def change(self, **changes: Any) -> None:
        """Set fields of the session, and redraw."""

    def write(self, text: str, after: str | None = None) -> None:
        """Set the text before the caret, and perhaps after it, as one step that can be undone."""

    def say(self, text: str, style: str = "accent") -> None:
        """Show a message in the footer."""

    def reporting(self) -> AbstractContextManager[None]:
        """Turn a failure that a person can mend into a message."""

    def marks(self) -> list[str]:
        """What a lesson wants noticed on the page."""

    def focus_prompt(self) -> None: ...

    def focus_page(self) -> None: ...

    async def open_page(self, name: str) -> None: ...

    def page_changed(self) -> None:
        """The page looks different, and so may its keys in the footer and its `activity`."""

    def show_model(self, name: str, swap: bool = False) -> bool:
        """Give it a column, or the current one. False if there is no room, which is said."""

    async def add_guest(self, name: str, swap: bool = False) -> None:
        """The same for a guest, which is first downloaded if the person agrees."""

    def models_changed(self, renamed: Mapping[str, str | None] = {}) -> None:
        """A model was saved, renamed, or deleted (its new name is None)."""

    async def pick_file(self, then: Callable[[str], Any], folders: bool = False) -> None:
        """In class, only the teacher's texts are offered."""

    def new_run(self, on_event: Callable[[Event | None], None]) -> Run:
        """In class, it joins the server's queue."""
