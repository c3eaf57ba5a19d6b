"""Lessons: the list to choose from."""

from lmcore import language
from lmcore.errors import LmError, explain
from lmcore.language import _, later
from lmplay.drawing.canvas import key
from lmplay.drawing.lines import Line, centred, left, right, window, wrap
from lmplay.lessons import catalogue, lesson
from lmplay.lessons.guide import LessonHost
from lmplay.lessons.lesson import Lesson
from lmplay.lessons.measure import in_language
from lmplay.pages.page import Page


class Lessons(Page[LessonHost]):
    about = later(
        "A lesson sets the screens for you, a step at a time, and its figures are measured as you "
        "read. Every key still works, so try things; 0 puts the step back. N on any screen adds "
        "that screen to a lesson of your own."
    )
    BINDINGS = [
        key("up,k", "move(-1)", "choose", "↑↓", "Choose a lesson"),
        key("down,j", "move(1)", "", ""),
        key("enter,space", "open(None)", "open", "⏎", "Open it where you left it"),
        key("r", "open(0)", "from the start", help="Open it at its first step"),
    ]

    def __init__(self, host: LessonHost) -> None:
        super().__init__(host)
        self.row = 0
        self.found: dict[str, Lesson | str] = {}  # or what is wrong with it
        self.stamps: object = None

    def follow(self) -> None:
        guide = self.host.guide
        files = catalogue.listed(guide.own, [language.current]) | guide.opened
        stamps = [(file, file.stat().st_mtime_ns) for file in files.values() if file.exists()]
        if stamps != self.stamps:
            self.found, self.stamps = {}, stamps
            for name, file in files.items():
                try:
                    self.found[name] = lesson.read(file)
                except (LmError, OSError) as error:
                    self.found[name] = explain(error)
        if guide.left and guide.left[0] in self.found:  # after a finished one, the next is offered
            self.row = list(self.found).index(guide.left[0]) + guide.left[1]
        guide.left = None
        self.row = min(self.row, len(self.found) - 1)
        self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        listed, progress = list(self.found.items()), self.host.guide.progress.saved
        lines: list[Line] = [[(_("From counting to chat, ten minutes or less each"), "dim")], []]
        for row in window(len(listed), self.row, height - 4):
            name, found = listed[row]
            style = "bold reverse" if row == self.row else "bold"
            line = [
                ("✓" if name in progress.finished else " ", "good"),
                *right(f"{row} ", 3, "dim"),
            ]
            if isinstance(found, str):
                line += [*left(name, 24, style), *left("", 7), (found, "bad")]
            else:
                reached = progress.reached.get(name)
                steps = f"{min(reached + 1, len(found.steps))}/" if reached else ""
                line += left(in_language(found.title), 24, style)
                line += [*right(f"{steps}{len(found.steps)}  ", 7, "dim")]
                line += [(in_language(found.about), "dim")]
            lines += [line, *[[]] * (height > 2 * len(listed) + 6)]
        problem = listed[self.row][1] if listed else None
        lines += [[], *(wrap(problem, width, "bad") if isinstance(problem, str) else [])]
        return centred(lines, width, height)

    def action_move(self, by: int) -> None:
        self.row = (self.row + by) % len(self.found)
        self.redraw()

    async def action_open(self, number: int | None) -> None:
        await self.host.guide.start(list(self.found)[self.row], number)
