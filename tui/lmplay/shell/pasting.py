"""Telling a paste from keys, in what the terminal sends.

Most terminals put brackets around a paste. Without them a line break looks like Enter, and a slow
link also delivers several keys at once. Then we go by what the characters are, and where they land.
"""

import re
from collections.abc import Iterable, Iterator

from textual import events
from textual._xterm_parser import BRACKETED_PASTE_END as END
from textual._xterm_parser import BRACKETED_PASTE_START as START
from textual._xterm_parser import XTermParser
from textual.message import Message

MOST_KEYS = 24  # that a person types while a link stalls

# Colours, erasures and links are written by programs, and no key sends them.
_OUTPUT = re.compile(r"\x1b(?:\[[\d;:]*[mK]|\]\d+;|\(B)")
_KEY = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")  # Esc, an arrow, Backspace, or Ctrl and a letter
_BREAK = re.compile(r"[^\r\n\t][\r\n\t]|[\r\n\t][^\r\n\t]")
# An Esc that begins no key's code. Before b, f or Backspace's code it is a Mac's Option key.
_LONE_ESC = re.compile(r"\x1b(?=[^\[Obf\x7f])")
_CUT_SHORT = tuple(START[:length] for length in range(1, len(START)))


def _is_long(text: str) -> bool:
    """A key that is held down does not count."""
    return len(text) > MOST_KEYS and len(set(text)) > 4


class Burst(events.Paste):
    """Characters that came at once and without brackets: a paste, or quick keys."""

    def is_paste(self, rows: int) -> bool:
        """`rows` is 0 outside a text field, 1 where Enter ends the field, and else more."""
        has_lines = len(re.findall(r"[^\r\n\t]+", self.text)) > 1
        return (rows > 0 and has_lines) or (rows != 1 and _is_long(self.text))

    def as_keys(self) -> Iterator[events.Key]:
        return (key for key in XTermParser().feed(self.text) if isinstance(key, events.Key))


class PasteParser(XTermParser):
    """It takes pastes out before Textual's parser, which reads the escapes in them as keys.

    The driver calls `feed` with each read, and `tick` after each read or short wait. A paste may
    take many reads, so what could be one is held until a wait has brought nothing.
    """

    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self.held: list[str] = []
        self.just_read = False

    def feed(self, data: str) -> Iterable[Message]:
        self.just_read = True
        is_output, is_key = _OUTPUT.search(data), _KEY.match(data)
        if is_key and not is_output:
            yield from self.release()
        could_be_text = not is_key and (_BREAK.search(data) or _is_long(data))
        is_bracketed = START in data or data.endswith(_CUT_SHORT)
        if self.held or is_output or could_be_text or is_bracketed:
            self.held.append(data)
        else:
            yield from self.keys(data)

    def tick(self) -> Iterable[Message]:
        if self.held and not self.just_read:
            yield from self.release()
            if self._timeout_time:  # an Esc at the end has had its wait
                self._timeout_time = 0.0
        self.just_read = False
        yield from super().tick()

    def keys(self, data: str) -> Iterator[Message]:
        """Textual takes an Esc and the key that arrives with it for Alt, or drops the Esc."""
        for index, part in enumerate(_LONE_ESC.split(data)):
            if index:
                yield events.Key("escape", "\x1b")
            if part:
                yield from super().feed(part)

    def release(self) -> Iterator[Message]:
        rest, self.held = "".join(self.held), []
        while rest:
            bare, start, rest = rest.partition(START)
            pasted, end, rest = rest.partition(END)
            if _OUTPUT.search(bare):
                yield events.Paste(bare)
            elif _KEY.search(bare):
                yield from self.keys(bare)
            elif bare:
                yield Burst(bare)
            if end:
                yield events.Paste(pasted)
            elif start:
                self.held = [start + pasted]
