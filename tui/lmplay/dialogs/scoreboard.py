"""The scoreboard: the models on show, measured now."""

from typing import TYPE_CHECKING

from lmcore.errors import LmError
from lmcore.evaluation.scoreboard import measure, verdict
from lmcore.language import _, later
from lmplay.dialogs.basic import Sheet
from lmplay.drawing.cards import BOARD_HEADING, board_row
from lmplay.drawing.lines import Line, left, right, wrap
from lmplay.engine.answers import Answers
from lmplay.pages.columns import blank_column

if TYPE_CHECKING:
    from lmplay.shell.main import Main

WIDTHS = (6, 8, 9, 7, 7, 10, 9)
NOTE = later(
    "Held out and stories are in bits per byte, and lower is better. Held out is from each model's "
    "own held-out text. Stories (in its language) and key (the median time to ten candidates) were "
    "measured just now."
)


class Scoreboard(Sheet):
    def __init__(self, main: Main) -> None:
        self.names, self.answers = (
            main.session.models,
            Answers(main.engine, lambda: self.face.redraw()),
        )
        super().__init__(_("Scoreboard"), self.table)
        self.face.styles.height = len(self.names) + 15

    def on_unmount(self) -> None:
        self.answers.forget()

    def table(self, width: int) -> list[Line]:
        wide, entries = min(26, width - sum(WIDTHS)), []

        def row(first: Line, cells: list[str], style: str) -> Line:
            return first + [
                span
                for cell, size in zip(cells, WIDTHS, strict=True)
                for span in right(cell, size, style)
            ]

        headings = _(BOARD_HEADING).split("|")
        lines, waiting = [[], row(left("", wide), headings, "dim")], False
        for name in self.names:
            title = left(name, wide, f"bold {blank_column(name).family}")
            try:
                # One at a time, so that no model is timed while another runs.
                entry = (
                    None
                    if waiting
                    else self.answers.need(name, (), name, None, lambda r: [measure(r)])
                )
            except LmError as error:
                lines.append([*title, (str(error), "bad")])
                continue
            waiting = entry is None
            lines.append(
                [*title, (_("measuring…"), "dim")]
                if entry is None
                else row(title, board_row(entry), "")
            )
            entries += [entry] if entry else []
        caveats = [
            [(_("{name} {caveat}, so it is not comparable.", name=e.name, caveat=e.caveat), "bad")]
            for e in entries
            if e.caveat
        ]
        result = [] if waiting else wrap(verdict(entries), width, "bold")
        return [*lines, [], *result, *caveats, [], *wrap(_(NOTE), width, "dim")]
