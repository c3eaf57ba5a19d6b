"""What the pages under the prompt share."""

from typing import Any

from lmplay.dialogs.basic import Hints
from lmplay.drawing.canvas import Canvas, key
from lmplay.drawing.lines import Line
from lmplay.drawing.spotlight import spotlight
from lmplay.pages.host import Host
from lmplay.state.findings import Finding
from lmplay.state.session import Session

MODEL_KEYS = [
    key("m", "model(1)", "model", help="The next model, at the same place (M: back)"),
    key("M", "model(-1)", "", ""),
]


class Page[H: Host = Host](Canvas, can_focus=True):
    about = ""  # for the help: what the page shows
    marks_focus = True

    def __init__(self, host: H) -> None:
        super().__init__()
        self.host = host
        self.mirrored: Any = None  # while following someone: what their page's `share` gave

    @property
    def session(self) -> Session:
        return self.host.session

    @property
    def activity(self) -> str:
        """For the top line: what goes on here, even while another page is on show."""
        return ""

    def follow(self) -> None:
        """The session has changed, or the page's size has: ask what is needed, and draw."""
        self.redraw()

    def share(self) -> Any:
        """What a follower needs besides the session, to draw this page: plain data."""

    def add_to(self, finding: Finding) -> Finding:
        """What a saved finding needs besides the session."""
        return finding

    def take_up(self, finding: Finding) -> None:
        """Show what `add_to` added. The finding's session is in place already."""

    def lit(self, lines: list[Line]) -> list[Line]:
        return spotlight(lines, marks) if (marks := self.host.marks()) else lines

    def redraw(self) -> None:
        super().redraw()
        self.host.page_changed()

    def on_resize(self) -> None:
        if self.display:
            self.follow()

    def on_focus(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        self.redraw()

    def action_model(self, by: int) -> None:
        self.host.change(column=(self.session.column + by) % len(self.session.models), row=0)

    def models_changed(self) -> None:
        """A model was saved, renamed or deleted, so answers may be out of date."""

    async def confirm(self) -> None:
        """Enter was pressed in the prompt."""
        self.host.focus_page()

    def more_keys(self) -> Hints:
        """For the help: keys that the bindings do not describe."""
        return []

    def keys_now(self) -> Hints | None:
        """The footer's keys, where they are not simply the bindings."""
        return None

    def hints(self, usual: Hints) -> Hints:
        """The footer's keys, given those of `keys_now` or the bindings."""
        return usual

    def prompt_hints(self) -> Hints:
        """What ↓ and ⏎ do while the prompt has the focus."""
        return []
