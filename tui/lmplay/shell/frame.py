"""What stays around the page: the top line, the banners and the footer."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from textual import events
from textual.geometry import Size
from textual.timer import Timer

from lmcore.language import _
from lmplay.dialogs.basic import Hints, key_hints
from lmplay.drawing.canvas import Canvas
from lmplay.drawing.heading import models_of
from lmplay.drawing.lines import Line, Span, fit, restyle, spread, width_of
from lmplay.drawing.theme import heat
from lmplay.pages.page import Page
from lmplay.shell.help import key_name
from lmplay.shell.tabs import STANDS_FOR, Tab, titles_of
from lmplay.state.session import Session, languages_of

SENDS_ON_ENTER = "write", "chat"  # on the other pages of a lesson, Enter only leaves the text


def usual_status(session: Session, activity: str) -> Line:
    """The newest edit to a model, or else what goes on, or else the models' languages."""
    if edits := [edit for model, edit in session.edits if model in session.models]:
        more = f" +{len(edits) - 1}" * (len(edits) > 1)
        named = (f" {edits[-1]}{more} ", "bold reverse bad")
        return [named, (" c ", "accent"), (_("clears"), "dim")]
    names = models_of(languages_of(session.models))
    return [(" " + activity, "good")] if activity else [(" " + names, "dim")]


def typing_hints(page: Page[Any]) -> tuple[Hints, Hints]:
    hints = [*page.prompt_hints(), ("^Z", _("undo")), ("^U", _("clear")), ("^C", _("quit"))]
    if not page.session.lesson:
        return hints, [("Esc", _("keys, screens and help"))]
    if page.session.page in SENDS_ON_ENTER:
        return hints, [("Esc", _("back to the lesson"))]
    return [hint for hint in hints if hint[0] != "⏎"], [("⏎", _("back to the lesson"))]


def page_hints(page: Page[Any], can_type: bool, has_moved: bool) -> tuple[Hints, Hints]:
    active = [found.binding for found in page.screen.active_bindings.values()]
    shown = {b.action: (key_name(b), _(b.description)) for b in reversed(active) if b.show}
    hints = page.hints(page.keys_now() or list(shown.values())[::-1])
    last = [*[("Esc", _("type"))] * can_type, ("?", _("help"))]
    if page.session.page == "question":
        return hints, [("<", _("go back")), ("Esc", _("leave"))]
    if page.session.lesson:
        on = "Space" if has_moved else "⏎"
        steps = [(on, _("go on")), ("<", _("go back")), ("0", _("reset")), ("6", _("leave"))]
        return [hint for hint in hints if not hint[0].startswith(("Space", on))], [
            *steps,
            *last[:1],
        ]
    return hints, last


class TopLine(Canvas):
    """The tabs, or the place in a lesson, and a status at the right."""

    def __init__(
        self, tabs: Mapping[str, Tab], open_page: Callable[[str], Awaitable[None]]
    ) -> None:
        super().__init__()
        self.tabs, self.open_page, self.here = tabs, open_page, ""
        self.status: Line = []
        self.place: Line = []

    def show(self, page: str, status: Line, place: Line) -> None:
        here = STANDS_FOR.get(page, page)
        if (here, status, place) != (self.here, self.status, self.place):
            self.here, self.status, self.place = here, status, place
            self.redraw()

    def labels(self, width: int) -> list[tuple[str, Span]]:
        """With the page that each opens. Where room is short, the brand goes, then the titles."""
        if self.place:
            return [("lessons", span) for span in self.place]
        titles, room = titles_of(self.tabs), width - width_of(self.status)
        current = [*titles].index(self.here) + 1
        for brand, titled in ("lmplay  ", True), ("", True), ("", False):
            labels: list[tuple[str, Span]] = [(self.here, (brand, "bold"))]
            for digit, (name, title) in enumerate(titles.items(), start=1):
                if digit == current:
                    labels.append((name, (f" {digit} {title} ", "bold reverse accent")))
                else:
                    gap = " " if brand or digit + 1 == current else ""
                    labels.append((name, (f" {digit}" + f" {title}" * titled + gap, "dim")))
            if width_of([span for _name, span in labels]) <= room:
                break
        return labels

    def draw(self, width: int, height: int) -> list[Line]:
        return [spread([span for _name, span in self.labels(width)], self.status, width)]

    def on_click(self, event: events.Click) -> None:
        edge = 1
        for name, span in self.labels(self.size.width):
            if edge <= event.x < edge + width_of([span]):
                self.screen.call_later(self.open_page, name)
            edge += width_of([span])


class Banner(Canvas):
    """A few lines above or under the page, which take no room when there is nothing to say."""

    def __init__(self, content: Callable[[int], list[Line]]) -> None:
        super().__init__()
        self.content = content  # given the width

    def draw(self, width: int, height: int) -> list[Line]:
        lines = (fit([(" ", ""), *line], width) for line in self.content(width - 2))
        return [restyle(line, heat("accent", 0.25)) for line in lines]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.content(width - 2))

    def redraw(self) -> None:
        if self.is_attached and len(self.content(self.screen.size.width - 2)) != self.size.height:
            self.refresh(layout=True)
        super().redraw()


class Footer(Canvas):
    """The keys that work now, or for a few seconds a message in their place."""

    def __init__(self, hints: Callable[[], tuple[Hints, Hints]]) -> None:
        super().__init__()
        self.hints = hints  # those that give way when room is short, and those that stay
        self.message: Line = []
        self.timer: Timer | None = None

    def show(self, message: Line) -> None:
        if message or self.message:
            self.message = message
            self.redraw()
            if self.timer:
                self.timer.stop()
            self.timer = self.set_timer(8, lambda: self.show([])) if message else None

    def draw(self, width: int, height: int) -> list[Line]:
        if self.message:
            return [self.message]
        hints, last = self.hints()
        while hints and width_of(key_hints(hints + last)) > width + 2:
            hints = hints[:-1]
        line = key_hints(hints + last)
        return [[*line[:-1], (line[-1][0].rstrip(), line[-1][1])]]
