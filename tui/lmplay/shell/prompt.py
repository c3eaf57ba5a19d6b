"""The prompt: the text that the models read, with its editing and undo."""

from collections.abc import Awaitable, Callable
from unicodedata import normalize

from textual import events

from lmcore.language import _
from lmcore.limits import MAX_PROMPT
from lmplay.drawing.canvas import Canvas, key
from lmplay.drawing.editing import Draft, History, draw_draft, edit
from lmplay.drawing.lines import Line
from lmplay.pages.host import Host
from lmplay.state.session import Session


def draft_of(session: Session) -> Draft:
    return Draft(session.text, session.after)


class Prompt(Canvas, can_focus=True):
    BINDINGS = [key("down,tab,escape", "leave", "", ""), key("enter", "confirm", "", "")]

    def __init__(self, host: Host, confirm: Callable[[], Awaitable[None]]) -> None:
        super().__init__()
        self.host, self.confirm, self.history = host, confirm, History()
        self.borrowed: Draft | None = None  # in class: the text, while it is as the teacher left it

    @property
    def draft(self) -> Draft:
        return draft_of(self.host.session)

    def draw(self, width: int, height: int) -> list[Line]:
        hint = _("Type here") if self.in_focus else _("Esc or i to type")
        return draw_draft(self.draft, width, height, self.in_focus, hint)

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return character is not None and character.isprintable()

    def action_leave(self) -> None:
        self.host.focus_page()

    async def action_confirm(self) -> None:
        await self.confirm()

    def take(self, event: events.Key | events.Paste) -> bool:
        """Apply a paste or an editing key. False for any other key."""
        old = self.draft
        if new := edit(old, event):
            # Letters that carry on a word are undone with it.
            carries_on = old.before and new.before[:-1] == old.before and new.before[-2:].isalnum()
            self.write(*new, new_step=not carries_on)
        return new is not None

    def write(self, text: str, after: str | None, new_step: bool = True) -> None:
        old = self.draft
        new = Draft(normalize("NFC", text), old.after if after is None else after)
        if len(new.text) > MAX_PROMPT:
            refusal = _("That would be over the limit of {most:,} characters", most=MAX_PROMPT)
            self.host.say(refusal, "bad")
            return
        if new.text != old.text:
            self.history.record(old, new_step)
        self.show(new)

    def undo(self, forward: bool) -> None:
        step = self.history.redo if forward else self.history.undo
        if draft := step(self.draft):
            self.show(draft)

    def set_aside(self, own: Session, borrowed: Draft) -> None:
        """However many of the teacher's texts come in a row, one undo brings back their own."""
        if (replaced := draft_of(own)) != borrowed:
            if replaced != self.borrowed:
                self.history.record(replaced)
            self.borrowed = borrowed

    def show(self, draft: Draft, is_own: bool = True) -> None:
        host = self.host
        host.session = host.session.with_text(*draft)
        if is_own:
            self.borrowed = None
        if host.document:
            host.change(passages=host.document.search(draft.before))
        else:  # a finding brings its passages but not their document, so they go with its text
            host.change(document="", passages=())
