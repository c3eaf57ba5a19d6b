"""What stays around the page: the tabs, the prompt, the banner and the footer."""

from textual import events
from textual.geometry import Size

from lmcore.language import LANGUAGES, _
from lmcore.models.registry import MAIN_FAMILIES
from lmplay.dialogs.basic import key_hints
from lmplay.drawing.canvas import Canvas, key
from lmplay.drawing.editing import Draft, draw_draft
from lmplay.drawing.lines import Line, Span, fit, restyle, spread, width_of
from lmplay.drawing.theme import heat
from lmplay.shell.help import key_name
from lmplay.shell.tabs import TITLES
from lmplay.state.session import languages_of
lazy from lmplay.shell.main import Main

Hints = list[tuple[str, str]]  # keys, each with what it does


def usual_status(main: Main) -> Line:
    names = " ".join(LANGUAGES[code] for code in languages_of(main.session.models))
    if edits := [edit for edit in main.session.edits if edit[0] in main.session.models]:
        more = f" +{len(edits) - 1}" * (len(edits) > 1)
        named = (f" {edits[-1][1]}{more} ", "bold reverse bad")
        return [named, (" c ", "accent"), (_("clears"), "dim")]
    return [(" " + main.activity, "good")] if main.activity else [(" " + names, "dim")]


def usual_hints(main: Main) -> tuple[Hints, Hints]:
    if main.focused is main.prompt:
        hints = [("↓", _("choose")), ("⏎", _("accept"))] * (main.session.page == "compare")
        hints += [("^Z", _("undo")), ("^U", _("clear")), ("^C", _("quit"))]
        leads_to = _("back to the lesson") if main.session.lesson else _("keys, screens and help")
        return hints, [("Esc", leads_to)]
    active = (found.binding for found in main.active_bindings.values())
    shown = {b.action: (key_name(b), _(b.description)) for b in reversed([*active]) if b.show}
    hints = main.page.keys_now() or list(shown.values())[::-1]
    if main.session.page == "compare" and len(main.session.models) < len(MAIN_FAMILIES):
        hints.insert(2, ("X", _("usual models")))
    last = [*[("Esc", _("type"))] * main.shows_prompt(), ("?", _("help"))]
    if main.session.lesson:
        steps = [("Space", _("go on")), ("<", _("go back")), ("0", _("reset")), ("6", _("leave"))]
        return [hint for hint in hints if hint[0] != "Space"], [*steps, *last[:1]]
    return hints, last


class _Part(Canvas):
    def __init__(self, main: Main) -> None:
        super().__init__()
        self.main = main


class Tabs(_Part):
    def tabs(self, width: int) -> list[tuple[str, Span]]:
        """With the page that each opens. Where room is short, the brand goes, then the titles."""
        here = self.main.session.page.replace("figure", "lessons")
        room = width - width_of(self.main.status())
        for brand, gap, titles in ("lmplay  ", " ", True), ("", "", True), ("", "", False):
            tabs: list[tuple[str, Span]] = [(here, (brand, "bold"))]
            for digit, name in self.main.digits.items():
                if name == here:
                    tabs.append((name, (f" {digit} {_(TITLES[name])} ", "bold reverse accent")))
                else:
                    title = f" {_(TITLES[name])}" * titles
                    after = " " if gap or self.main.digits.get(str(int(digit) + 1)) == here else ""
                    tabs.append((name, (f" {digit}{title}{after}", "dim")))
            if width_of([span for _name, span in tabs]) <= room:
                break
        return tabs

    def draw(self, width: int, height: int) -> list[Line]:
        return [spread([span for _name, span in self.tabs(width)], self.main.status(), width)]

    async def on_click(self, event: events.Click) -> None:
        edge = 1
        for name, span in self.tabs(self.size.width):
            if edge <= event.x < edge + width_of([span]):
                self.main.call_later(self.main.action_page, name)
            edge += width_of([span])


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
        hint = _("Type here") if self.in_focus else _("Esc or i to type")
        return draw_draft(draft, width, height, self.in_focus, hint)

    def on_focus(self) -> None:
        self.main.redraw_frame()

    def on_blur(self) -> None:
        self.main.redraw_frame()


class Banner(_Part):
    """A few lines under the page, which take no room when there is nothing to say."""

    def draw(self, width: int, height: int) -> list[Line]:
        lines = (fit([(" ", ""), *line], width) for line in self.main.banner_lines(width - 2))
        return [restyle(line, heat("accent", 0.25)) for line in lines]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.main.banner_lines(width - 2))

    def redraw(self) -> None:
        if len(self.main.banner_lines(self.main.size.width - 2)) != self.size.height:
            self.refresh(layout=True)
        super().redraw()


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
