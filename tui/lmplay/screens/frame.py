"""What stays around the page: the tabs, the prompt, and the footer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual import events

from lmplay.screens.dialogs import key_hints
from lmplay.widgets.canvas import Canvas, key
from lmplay.widgets.editing import Draft, draw_draft
from lmplay.widgets.lines import Line, spread, width_of

if TYPE_CHECKING:
    from lmplay.screens.main import Main


class _Part(Canvas):
    def __init__(self, main: Main) -> None:
        super().__init__()
        self.main = main


class Tabs(_Part):
    def tabs(self) -> list[tuple[str, Line]]:
        return [
            (name, [(f" {digit} {name.title()} ", "bold reverse accent" if here else "dim")])
            for digit, name in self.main.digits.items()
            for here in [name == self.main.session.page]
        ]

    def draw(self, width: int, height: int) -> list[Line]:
        tabs = [span for _, line in self.tabs() for span in line]
        start, status = [("lmplay  ", "bold"), *tabs], self.main.status()
        return [spread(start, status if width_of(start + status) < width else status[:1], width)]

    async def on_click(self, event: events.Click) -> None:
        edge = len(" lmplay  ")
        for name, line in self.tabs():
            if edge <= event.x < edge + width_of(line):
                self.main.call_later(self.main.action_page, name)
            edge += width_of(line)


class Prompt(_Part, can_focus=True):
    BINDINGS = [
        key("down,tab", "screen.keys", "choose", "↓"),
        key("enter", "screen.confirm", "accept", "⏎"),
        key("escape", "screen.keys", "keys", "Esc"),
    ]

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return character is not None and character.isprintable()

    def draw(self, width: int, height: int) -> list[Line]:
        draft = Draft(self.main.session.text, self.main.session.after)
        hint = "Type here" if self.in_focus else "Esc or i to type"
        return draw_draft(draft, width, height, self.in_focus, hint)

    def on_focus(self) -> None:
        self.main.redraw_frame()

    def on_blur(self) -> None:
        self.main.redraw_frame()


class Footer(_Part):
    """The keys that work now, or a message in their place."""

    def draw(self, width: int, height: int) -> list[Line]:
        if self.main.message:
            return [[self.main.message]]
        hints, last = self.main.hints()
        while hints and width_of(key_hints(hints + last)) > width + 2:
            hints = hints[:-1]
        line = key_hints(hints + last)
        return [[*line[:-1], (line[-1][0].rstrip(), line[-1][1])]]
