"""The widget that all of lmplay's own are made from. It repaints only the rows that changed.

Textual's stock tables are too slow to redraw at every key: they took over three times as long.
"""

from rich.segment import Segment
from textual.binding import Binding
from textual.filter import ANSIToTruecolor
from textual.geometry import Offset, Region
from textual.strip import Strip
from textual.widget import Widget

from lmplay.drawing import theme
from lmplay.drawing.lines import Line, fit, merged, pad, width_of
from lmplay.drawing.plain import visible


def key(keys: str, action: str, label: str, shown: str | None = None, help: str = "") -> Binding:
    """A binding that acts in the order typed. With `shown` as "", it is in the help only."""
    return Binding(
        keys, action, label, shown != "", shown or None, priority=True, tooltip=help, id=action
    )


def _find_caret(lines: list[Line], width: int) -> Offset | None:
    for y, line in enumerate(lines):
        for index, (_text, style) in enumerate(line):
            if style == "caret":
                return Offset(min(width_of(line[:index]), width - 1), y)
    return None


class Canvas(Widget):
    ALLOW_SELECT = False
    marks_focus = False  # with a bar in its left margin

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lines: list[Line] = []
        self._strips: dict[int, Strip] = {}
        self._look = (0, True)  # the width and the darkness that the strips were made for
        self.is_stale, self._marked = True, False
        self._caret: Offset | None = None

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def lit(self, lines: list[Line]) -> list[Line]:
        return lines

    @property
    def in_focus(self) -> bool:
        """`has_focus` follows a message, so in a burst of keys it is late."""
        return self.screen.focused is self

    def redraw(self) -> None:
        """Draw again soon. Many changes in a row cost one drawing."""
        self.is_stale = True
        self.check_idle()

    def on_resize(self) -> None:
        self.redraw()

    def on_idle(self) -> None:
        width, height = self.size
        if not (self.is_stale and width and height):
            return
        self.is_stale = False
        old, self.lines = self.lines, self.lit(pad(self.draw(width, height), height))
        self._caret = _find_caret(self.lines, width)
        look, marked = (width, self.app.current_theme.dark), self.marks_focus and self.in_focus
        if look != self._look or len(old) != height or marked != self._marked:
            self._look, self._marked, self._strips = look, marked, {}
            self.refresh()
        elif changed := [y for y in range(height) if old[y] != self.lines[y]]:
            for y in changed:
                self._strips.pop(y, None)
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual's own way works out colours and borders for every row, at twice the cost."""
        if self._caret is not None and self.screen is self.app.screen:
            # An input method opens its window at the terminal's own cursor.
            self.app.cursor_position = self.content_region.offset + self._caret
        gutter = self.styles.gutter
        if gutter.height:  # it has a border
            return super().render_lines(crop)
        width, dark = self.size.width, self.app.current_theme.dark
        strips = [self._strip(y, width, dark, gutter.left) for y in crop.line_range]
        for change in self.get_line_filters():  # such as NO_COLOR
            if not isinstance(change, ANSIToTruecolor):
                strips = [strip.apply_filter(change, self.styles.background) for strip in strips]
        return [strip.crop(crop.x, crop.right) for strip in strips]

    def render_line(self, y: int) -> Strip:
        return self._strip(y, self.size.width, self.app.current_theme.dark)

    def _strip(self, y: int, width: int, dark: bool, margin: int = 0) -> Strip:
        if y >= len(self.lines) or (width, dark) != self._look:
            return Strip.blank(width + 2 * margin, theme.style("", dark))
        if y not in self._strips:
            edge = (" " * margin, "")
            spans = [(visible(text), words) for text, words in fit(self.lines[y], width)]
            few = self.app.console.color_system == "256"
            runs = merged([("▎" * margin, "accent") if self._marked else edge, *spans, edge])
            segments = [Segment(t, theme.style(words, dark, few)) for t, words in runs if t]
            self._strips[y] = Strip(segments, width + 2 * margin)
        return self._strips[y]
