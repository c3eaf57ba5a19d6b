"""What the pages under the prompt share."""

from typing import TYPE_CHECKING, Any

from lmplay.drawing.canvas import Canvas, key
from lmplay.state.findings import Finding
from lmplay.state.session import Session

if TYPE_CHECKING:
    from lmplay.shell.main import Main


MODEL_KEYS = [
    key("m", "model(1)", "model", help="The next model, at the same place (M: back)"),
    key("M", "model(-1)", "", ""),
]


class Page(Canvas, can_focus=True):
    activity = ""  # for the top line: what goes on here even while another page is on show
    about = ""  # for the help: what the page shows

    def __init__(self, main: Main) -> None:
        super().__init__()
        self.main = self.host = main
        self.mirrored: Any = None  # while following someone: what their page's `share` gave

    @property
    def session(self) -> Session:
        return self.main.session

    def follow(self) -> None:
        """The session has changed, or the page's size has: ask what is needed, and draw."""
        self.redraw()

    def share(self) -> Any:
        """What a follower needs besides the session, to draw this page."""

    def add_to(self, finding: Finding) -> Finding:
        """What a saved finding needs besides the session."""
        return finding

    def take_up(self, finding: Finding) -> None:
        """Show what `add_to` added. The finding's session is in place already."""

    def redraw(self) -> None:
        super().redraw()
        self.host.page_changed()

    def on_resize(self) -> None:
        if self.main.page is self:
            self.follow()

    def on_focus(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        self.redraw()

    def action_model(self, by: int) -> None:
        self.main.change(column=(self.session.column + by) % len(self.session.models), row=0)

    def models_changed(self) -> None:
        """A model was saved, renamed or deleted, so answers may be out of date."""

    async def confirm(self) -> None:
        """Enter was pressed in the prompt."""
        self.main.focus_page()

    def more_keys(self) -> list[tuple[str, str]]:
        """For the help: keys that the bindings do not describe."""
        return []

    def keys_now(self) -> list[tuple[str, str]] | None:
        """The footer's keys, where they are not simply the bindings."""
        return None
