"""The scoreboard: the models on show, measured now."""

from lmcore.errors import LmError
from lmcore.evaluation.scoreboard import verdict
from lmcore.language import _, later
from lmplay.dialogs.basic import Sheet
from lmplay.dialogs.queries import ScoreboardEntry
from lmplay.drawing.cards import BOARD_HEADING, board_row
from lmplay.drawing.heading import heading_of
from lmplay.drawing.lines import Line, left, right, wrap
from lmplay.engine.answers import Answers
from lmplay.engine.engine import Engine

WIDTHS = (6, 8, 9, 7, 7, 10, 9)
NOTE = later(
    "Held out and stories are in bits per byte, and lower is better. Held out is from each model's "
    "own held-out text. Stories (in its language) and key (the median time to ten candidates) were "
    "measured just now."
)


def _row(cells: list[str], style: str = "") -> Line:
    sized = zip(cells, WIDTHS, strict=True)
    return [span for cell, width in sized for span in right(cell, width, style)]


class Scoreboard(Sheet):
    def __init__(self, names: tuple[str, ...], engine: Engine) -> None:
        self.names, self.answers = names, Answers(engine, lambda: self.face.redraw())
        super().__init__(_("Scoreboard"), self.table)
        self.face.styles.height = len(names) + 15

    def on_unmount(self) -> None:
        self.answers.forget()

    def table(self, width: int) -> list[Line]:
        wide, entries = min(26, width - sum(WIDTHS)), []
        lines = [[], left("", wide) + _row(_(BOARD_HEADING).split("|"), "dim")]
        waiting = False  # one model at a time, so that none is timed while another runs
        for name in self.names:
            title = left(name, wide, f"bold {heading_of(name).family}")
            try:
                entry = None if waiting else self.answers.get(name, (), name, ScoreboardEntry())
            except LmError as error:
                lines.append([*title, (str(error), "bad")])
                continue
            waiting = entry is None
            lines.append(title + (_row(board_row(entry)) if entry else [(_("measuring…"), "dim")]))
            entries += [entry] if entry else []
        caveats = [
            [(_("{name} {caveat}, so it is not comparable.", name=e.name, caveat=e.caveat), "bad")]
            for e in entries
            if e.caveat
        ]
        result = [] if waiting else wrap(verdict(entries), width, "bold")
        return [*lines, [], *result, *caveats, [], *wrap(_(NOTE), width, "dim")]
