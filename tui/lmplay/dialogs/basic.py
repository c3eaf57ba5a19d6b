"""Small windows over the page: ask for a text, pick from a list, read a page of help.

They are not Textual's Input and OptionList, which get their keys through a queue of their own: in
a burst of keys, an Enter could act before the letters that were typed ahead of it.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from inspect import isawaitable
from operator import call
from typing import Any, NamedTuple
from unicodedata import normalize

from textual import events
from textual.app import ComposeResult
from textual.screen import ModalScreen

from lmcore.errors import LmError, explain
from lmcore.language import _, later
from lmplay.drawing.canvas import Canvas
from lmplay.drawing.editing import Draft, draw_draft, edit
from lmplay.drawing.lines import Line, fit, pad, window, wrap

type Hints = list[tuple[str, str]]  # keys, each with what it does
type Say = Callable[[str, str], None]  # shows a message, in a style

MOVES = {"up": -1, "down": 1, "pageup": -10, "pagedown": 10}


@contextmanager
def reporting(say: Say) -> Iterator[None]:
    """Turn a failure that a person can mend into a message."""
    try:
        yield
    except (LmError, OSError) as error:
        say(explain(error), "bad")


def key_hints(hints: Hints) -> Line:
    return [span for keys, label in hints for span in ((keys, "accent"), (f" {label}  ", "dim"))]


class _Face(Canvas):
    def __init__(self, dialog: Dialog) -> None:
        super().__init__()
        self.dialog = dialog

    def draw(self, width: int, height: int) -> list[Line]:
        title = wrap(self.dialog.heading, width, "bold")
        body = pad(self.dialog.draw(width, height - 1 - len(title)), height - 1 - len(title))
        hints = [(_(keys), _(label)) for keys, label in self.dialog.hints]
        return [*title, *body, key_hints([*hints, ("Esc", _("close"))])]


class Dialog(ModalScreen[None]):
    """A dialog gets every key while it is open, straight from the app, in the order typed."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 60%; }
    Dialog > _Face {
        width: 90; max-width: 96%; max-height: 96%;
        padding: 0 1; border: round $primary; background: $background;
    }
    """
    hints: Hints = []
    text_rows = 1  # of its text field

    def __init__(self, heading: str, rows: int) -> None:
        super().__init__()
        self.heading, self.face = heading, _Face(self)
        self.face.styles.height = rows + 4

    def compose(self) -> ComposeResult:
        yield self.face

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    async def take(self, event: events.Key | events.Paste) -> None:
        if isinstance(event, events.Key) and event.key == "escape":
            await self.close()
        else:
            await self.act(event, event.key if isinstance(event, events.Key) else "")
            self.face.redraw()

    async def act(self, event: events.Key | events.Paste, key: str) -> None:
        raise NotImplementedError

    async def close(self, then: Callable[[Any], Any] | None = None, value: Any = None) -> None:
        await self.app.pop_screen()
        if then and isawaitable(result := then(value)):
            await result


class Ask(Dialog):
    hints = [("⏎", later("done"))]

    def __init__(self, heading: str, then: Callable[[str], Any], offered: str = "", rows: int = 1):
        super().__init__(heading, rows + 2)
        self.then, self.draft, self.untouched = then, Draft(offered), bool(offered)
        self.text_rows = rows

    def draw(self, width: int, height: int) -> list[Line]:
        if self.untouched:
            return [[], [(self.draft.text, "reverse"), ("", "caret")]]
        return [[], *draw_draft(self.draft, width, max(1, height - 2), caret=True)]

    async def act(self, event: events.Key | events.Paste, key: str) -> None:
        if key == "enter":
            await self.close(self.then, self.draft.text)
            return
        typed = edit(Draft(), event)
        if typed is not None:  # typing replaces what was offered; moving the caret keeps it
            replaces = self.untouched and typed.text
            self.draft = typed if replaces else edit(self.draft, event) or self.draft
            self.untouched = False


class Choice(NamedTuple):
    value: Any
    line: Line


def _folded(text: str) -> str:
    """A Mac's file names have their accents apart from their letters."""
    return normalize("NFC", text).casefold()


class Pick(Dialog):
    """A list to choose from. Typing narrows it."""

    hints = [("↑↓", later("choose")), ("⏎", later("take")), (later("type"), later("to narrow"))]

    def __init__(self, heading: str, choices: list[Choice], then: Callable[[Any], Any]) -> None:
        super().__init__(heading, min(24, len(choices) + 1))
        self.choices, self.then = choices, then
        self.draft, self.row = Draft(), 0

    def matching(self) -> list[Choice]:
        wanted = _folded(self.draft.text)
        found = [c for c in self.choices if wanted in _folded("".join(t for t, _ in c.line))]
        return sorted(found, key=lambda c: wanted not in _folded(c.line[0][0]))

    def draw(self, width: int, height: int) -> list[Line]:
        matching = self.matching()
        lines: list[Line] = [[("", "caret")]]
        if self.draft.text:
            lines = draw_draft(self.draft, width, 1, caret=True)
        for row in window(len(matching), self.row, height - 1):
            line = matching[row].line
            if row == self.row:
                line = [(text, "bold reverse") for text, _style in fit(line, width)]
            lines.append(line)
        return lines if matching else [*lines, [(_("nothing matches"), "dim")]]

    async def act(self, event: events.Key | events.Paste, key: str) -> None:
        matching = self.matching()
        moves = MOVES | {"tab": 1, "shift+tab": -1}
        if key in moves:
            self.row = max(0, min(self.row + moves[key], len(matching) - 1))
        elif key == "enter":
            if matching:
                await self.choose(matching[min(self.row, len(matching) - 1)].value)
        elif (draft := edit(self.draft, event)) is not None and len(draft.text) < 1000:
            self.draft, self.row = draft, 0

    async def choose(self, value: Any) -> None:
        await self.close(self.then, value)


class Menu(Pick):
    """A list of actions, by their labels. The chosen one is called."""

    def __init__(self, heading: str, actions: Mapping[str, Callable[[], Any]]) -> None:
        choices = [Choice(action, [(label, "")]) for label, action in actions.items()]
        super().__init__(heading, choices, call)


def confirm(question: str, yes: str, then: Callable[[], Any]) -> Pick:
    """“No” comes first, so that a stray Enter does no harm."""
    choices = [Choice(False, [(_("No"), "")]), Choice(True, [(yes, "bad")])]
    return Pick(question, choices, lambda agreed: then() if agreed else None)


class Sheet(Dialog):
    """Something to read, which scrolls."""

    hints = [("↑↓", later("scroll"))]
    text_rows = 0

    def __init__(self, heading: str, content: Callable[[int], list[Line]]) -> None:
        super().__init__(heading, len(content(72)))
        self.content, self.top = content, 0

    def draw(self, width: int, height: int) -> list[Line]:
        lines = self.content(width)
        self.top = max(0, min(self.top, len(lines) - height))
        return lines[self.top :]

    async def act(self, event: events.Key | events.Paste, key: str) -> None:
        self.top += (MOVES | {"k": -1, "j": 1}).get(key, 0)
        if key in ("enter", "q", "question_mark"):
            await self.close()
