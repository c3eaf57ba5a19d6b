"""Hard-wrapped prose, joined again into the paragraphs that it is.

A wrapper breaks a line where the next word would not fit, and so mostly in the middle of a
sentence. Verse, code, tables and lists of sentences break where their authors chose.
"""

import re
from itertools import pairwise

from lmcore.text.parts import Cut

NARROWEST, WIDEST = 30, 200  # columns of wrapped prose
VERSE = 55  # columns; under this, lines of verse are even enough to pass for a loose fit
SAMPLE = 30_000  # characters; three such pieces decide for a long text

_HAN = "\u3001-\u30ff\u3400-\u9fff\uff01-\uff60"  # with kana and marks: wide, and without spaces
_WIDE = re.compile(f"[{_HAN}\uac00-\ud7a3]")
_SPACELESS = re.compile(f"[{_HAN}][“”‘’…—]*\n|\n[“”‘’…—]*[{_HAN}]")
_FIRST_WORD = re.compile(rf"[{_HAN}][，。！？；：、”）]*|[^\s{_HAN}]+")
_OPEN_END = re.compile(r"(?:\w|[a-z][,;-])$")
_MARK = re.compile(r"\w[.,!?][\"”’']? +\S|[。，！？].")
_ITEM = re.compile(r"\s*(?:[-*+•]\s|\(?\d{1,3}[.)]\s|[\d一二三四五六七八九十]+、)")
_NOT_PROSE = re.compile(r"\S\t|\S {3,}\S|\s=+\s|\w_\w+\(|[|{}]|^\s*(?:[#>]|//|[-=*~]{3})")
_CODE = re.compile(r"/\*|\*/|\w = \S|\);$|\{$|^#\s*(include|define|if)|^\s*def \w+\(")
_FENCED = r"(?ms:^```.*?^```)"
_FENCE_OR_BLOCK = re.compile(_FENCED + r"|(?:^(?!```)[^\S\n]*\S.*\n?)+", re.MULTILINE)


def unwrap(text: str, cut: Cut = "stream") -> str:
    """The text with each wrapped paragraph on one line. Any other text comes back as it is."""
    if cut == "lines" or not (margin := _margin(text)):
        return text
    words = set(re.findall(r"\w+", text[: 10 * SAMPLE])) if "-\n" in text else set()

    def paragraphs(block: re.Match[str]) -> str:
        lines = block[0].split("\n")
        breaks = [(line, below) for line, below in pairwise(lines) if below]
        is_verse = len(breaks) >= 3 and not any(_mid_sentence(*pair) for pair in breaks)
        if is_verse or block[0].startswith("```"):
            return block[0]
        pieces = [lines[0]]
        for line, below in pairwise(lines):
            fits = _reach(line, below) < margin * (0.8 if _mid_sentence(line, below) else 1)
            if fits or not _can_join(line, below):
                pieces += "\n", below
                continue
            last, below = pieces.pop().rstrip(), below.lstrip()
            # A hyphen goes if the text has the word elsewhere without it.
            parted = re.search(r"(\w+)-\n(\w+)", f"{last[-30:]}\n{below[:30]}")
            mended = parted and parted[1] + parted[2] in words
            pieces += (last[:-1], below) if mended else (last, gap_between(last, below), below)
        return "".join(pieces)

    return _FENCE_OR_BLOCK.sub(paragraphs, text)


def gap_between(line: str, below: str) -> str:
    """What a line break stood for: a space, but nothing in Chinese or after a dash."""
    tight = _SPACELESS.search(f"{line[-4:]}\n{below[:4]}") or re.search(r"\S[-—]$", line[-2:])
    return "" if tight and not line.endswith(" --") else " "


def _margin(text: str) -> int | None:
    """The column that a line and the next word must reach, if the text is wrapped prose."""
    if len(text) > 3 * SAMPLE:
        text = "\n\n".join(text[at : at + SAMPLE] for at in range(0, len(text), len(text) // 3 + 1))
    lines = re.sub(_FENCED, "", text).split("\n")
    breaks = [pair for pair in pairwise(lines) if _can_join(*pair)]
    broken = [pair for pair in breaks if _mid_sentence(*pair)]
    widths = sorted(_width(line) for line, _ in broken)
    if len(broken) < 2 or sum(widths) < sum(map(_width, lines)) / 5:
        return None
    width = widths[len(widths) * 9 // 10]
    # Printed letters differ in width, so a line need only come near the margin.
    least = width - 1 if width < VERSE and not _WIDE.search(text) else 0.8 * width
    full = sorted(reach for pair in broken if (reach := _reach(*pair)) >= least)
    chosen = sum(_reach(*pair) < least and pair[0].endswith(tuple(",;:")) for pair in breaks)
    is_prose = (
        NARROWEST <= width <= WIDEST
        and len(full) >= 0.8 * len(broken)
        and chosen <= len(full) / 10  # verse and plays end a line at a pause, with room to spare
        and sum(bool(_MARK.search(line)) for line, _ in broken) > len(full) / 8  # not a bare list
        and sum(bool(_CODE.search(line)) for line in lines) <= len(lines) / 30
    )
    return min(full[len(full) // 50], widths[-1] + 1) if is_prose else None


def _mid_sentence(line: str, below: str) -> bool:
    first = below.lstrip()[:1]
    goes_on = first.isalpha() and not first.isupper() and _OPEN_END.search(line.rstrip()[-2:])
    return bool(goes_on) or first in set("，。！？；：、”）")


def _can_join(line: str, below: str) -> bool:
    """Both are prose, and the second begins no item or indented paragraph."""
    if not line.strip() or not below.strip() or _ITEM.match(below):
        return False
    hangs = _ITEM.match(line) or _indent(below) <= _indent(line)
    return bool(hangs) and not _NOT_PROSE.search(line) and not _NOT_PROSE.search(below)


def _reach(line: str, below: str) -> int:
    """How wide the line would be with the next word on it."""
    word = _FIRST_WORD.search(below)
    return _width(line) + (_width(word[0]) + len(gap_between(line, word[0])) if word else 0)


def _width(line: str) -> int:
    return len(line.rstrip()) + len(_WIDE.findall(line))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
