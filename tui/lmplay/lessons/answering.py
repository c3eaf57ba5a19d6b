"""Answering a question by keys, and how that looks."""

from textual import events

from lmcore.errors import LmError
from lmcore.language import _
from lmplay.dialogs.basic import Hints
from lmplay.drawing.editing import Draft, draw_draft, edit
from lmplay.drawing.lines import Line, ending, wrap
from lmplay.lessons.measure import in_language
from lmplay.lessons.questions import LONGEST_ANSWER, Question, number_in

LETTERS = "ABCDEFGH"


def draw_question(question: Question, width: int) -> list[Line]:
    lines = wrap(in_language(question.words), width, "bold")
    if question.text:
        lines += [[], [(ending(question.text, width - 3), ""), (" ? ", "bold reverse accent")]]
    return [*lines, []]


class Answering:
    def __init__(self, question: Question) -> None:
        self.question, self.draft = question, Draft()
        self.chosen = 0  # from 1. None at first, so that a stray Enter answers nothing

    def take(self, event: events.Key | events.Paste) -> bool:
        """Choose or type. False for any other key."""
        pressed, choices = getattr(event, "key", ""), len(self.question.choices)
        if not choices:
            if (draft := edit(self.draft, event)) is not None and len(draft.text) <= LONGEST_ANSWER:
                self.draft = draft
            return draft is not None
        if pressed in ("up", "down"):
            self.chosen = max(1, min(self.chosen + (1 if pressed == "down" else -1), choices))
        elif pressed.upper() in list(LETTERS[:choices]):
            self.chosen = LETTERS.index(pressed.upper()) + 1
        else:
            return False
        return True

    def answer(self) -> str:
        """Empty if none is given."""
        said = " ".join(self.draft.text.split()) or str(self.chosen or "")
        if said and self.question.kind == "number" and number_in(said) is None:
            raise LmError("That is not a number")
        return said

    def draw(self, width: int, can_answer: bool = True) -> list[Line]:
        lines = draw_question(self.question, width)
        for number, choice in enumerate(self.question.choices, start=1):
            mark, style = ("▸", "bold reverse") if number == self.chosen else (" ", "")
            lines.append(
                [(f"{mark}{LETTERS[number - 1]} ", "accent"), (f" {in_language(choice)} ", style)]
            )
        if can_answer and not self.question.choices:
            hint = _("Type a number") if self.question.kind == "number" else _("Type a word")
            (typed,) = draw_draft(self.draft, min(width - 2, 60), 1, caret=True, hint=hint)
            lines.append([("> ", "accent"), *typed])
        return lines

    def hints(self) -> Hints:
        return [*[("↑↓", _("choose"))] * bool(self.question.choices), ("⏎", _("answer"))]
