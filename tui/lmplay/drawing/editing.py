"""A line of text being edited: what the keys do to it, and how it looks."""

import re
from typing import NamedTuple

from textual import events

from lmplay.drawing.lines import Line, beginning, cells, ending, flow_around, graphemes, rejoined

# What Ctrl+W deletes. Chinese has no spaces, so there it is a clause with its mark.
_WORD = re.compile(r"[^\s，。！？；：、]+[，。！？；：、]*|\S+")
# A terminal's codes (ECMA-48): a colour or a move, a title or a link, and the short ones.
_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[]PX^_][^\a\x1b\n]*(?:\a|\x1b\\)|[ -/]*[0-~])?|\x00"
)
_WRAPS_WHOLE = re.compile(r"[!-~]{1,24} ?|.", re.DOTALL)
_LONGEST_CLUSTER = 256  # code points


class Draft(NamedTuple):
    before: str = ""  # the caret
    after: str = ""

    @property
    def text(self) -> str:
        return self.before + self.after

    @property
    def last(self) -> str:
        """The grapheme cluster before the caret."""
        return "".join(graphemes(self.before[-_LONGEST_CLUSTER:])[-1:])

    @property
    def next(self) -> str:
        return "".join(graphemes(self.after[:_LONGEST_CLUSTER])[:1])


class History:
    """Earlier drafts, for undo."""

    STEPS = 200

    def __init__(self) -> None:
        self.past: list[Draft] = []
        self.undone: list[Draft] = []

    def record(self, old: Draft, new_step: bool = True) -> None:
        if new_step or not self.past:
            self.past = [*self.past[-self.STEPS :], old]
        self.undone = []

    def undo(self, now: Draft) -> Draft | None:
        self.undone += [now] * bool(self.past)
        return self.past.pop() if self.past else None

    def redo(self, now: Draft) -> Draft | None:
        self.past += [now] * bool(self.undone)
        return self.undone.pop() if self.undone else None


def edit(draft: Draft, event: events.Key | events.Paste) -> Draft | None:
    """The draft after a key or a paste, or None if that is not an editing key."""
    before, after = draft
    if isinstance(event, events.Paste):
        return Draft(before + _ESCAPE.sub("", re.sub(r"\r\n?", "\n", event.text)), after)
    match event.key:
        case "backspace":
            return Draft(before.removesuffix(draft.last), after)
        case "delete":
            return Draft(before, after.removeprefix(draft.next))
        case "left":
            return Draft(before.removesuffix(draft.last), draft.last + after)
        case "right":
            return Draft(before + draft.next, after.removeprefix(draft.next))
        case "home" | "ctrl+a":
            return Draft("", before + after)
        case "end" | "ctrl+e":
            return Draft(before + after, "")
        case "ctrl+w" | "ctrl+backspace":
            return Draft(before[: _word_start(before)], after)
        case "ctrl+left":
            return Draft(before[: _word_start(before)], before[_word_start(before) :] + after)
        case "ctrl+right":
            end = found.end() if (found := _WORD.search(after)) else len(after)
            return Draft(before + after[:end], after[end:])
        case "ctrl+u":
            return Draft("", after)
        case "ctrl+x" | "ctrl+k":  # VS Code keeps Ctrl+E, Ctrl+J and Ctrl+K for itself
            return Draft(before, "")
        case "ctrl+n" | "ctrl+j":
            return Draft(before + "\n", after)
    # Python counts the wide space of Chinese input as unprintable, so ask only for "no control".
    typed = event.character
    return Draft(before + typed, after) if typed and typed >= " " and typed != "\x7f" else None


def _word_start(text: str) -> int:
    return max((found.start() for found in _WORD.finditer(text)), default=0)


def draw_draft(draft: Draft, width: int, height: int, caret: bool, hint: str = "") -> list[Line]:
    """The text around the caret. What follows the caret is dim, since the models do not see it."""
    under, after = draft.next or " ", beginning(draft.after[len(draft.next) :], width * height)
    mark = (under, "caret" if caret else "dim")
    if not draft.text:
        return [[mark, (hint, "dim")]]
    if height == 1:
        room = width - cells(under) - min(cells(after), width // 4)
        return [[(ending(draft.before, room), ""), mark, (after, "dim")]]
    # Drop whole hops from the front of a long text, so that its lines do not shift at every key.
    hop = width * height
    before = draft.before[max(0, len(draft.before) // hop - 2) * hop :]
    spans = [(word, "") for word in rejoined(_WRAPS_WHOLE.findall(before))]
    focus = len(spans)
    spans += [mark, *((word, "dim") for word in rejoined(_WRAPS_WHOLE.findall(after)))]
    return flow_around(spans, focus, width, height)
