"""The Read page's pictures: a text with each word's surprisal beneath it, a row a model."""

import math
from bisect import bisect_right

from lmcore.language import _
from lmplay.drawing.lines import Line, cells, left, right, shortened, width_of, window
from lmplay.drawing.plain import percent, token_label
from lmplay.drawing.theme import heat
lazy from lmcore.evaluation.surprisal import Word
lazy from lmcore.inference.candidates import Candidate
lazy from lmplay.drawing.column import Column

MARGIN = 13
HOTTEST = 16  # bits


def shown(word: Word) -> str:
    return word.text if word.text.strip() else token_label(word.text) or _("end")


def cell_width(word: Word) -> int:
    return min(20, max(4, cells(shown(word)))) + 1


def break_rows(words: list[Word], width: int) -> list[int]:
    """The first word of each row, and one more for the end."""
    firsts, used = [0], 0
    for index, word in enumerate(words):
        if used and used + cell_width(word) > width - MARGIN:
            firsts.append(index)
            used = 0
        used += cell_width(word)
    return [*firsts, len(words)]


def draw_words(
    words: list[Word], firsts: list[int], models: list[Column], focus: int, height: int
) -> list[Line]:
    lines: list[Line] = []
    for row in window(
        len(firsts) - 1, bisect_right(firsts, focus) - 1, (height + 1) // (len(models) + 2)
    ):
        heading, stacks = (
            left("", MARGIN),
            [left(shortened(m.title, MARGIN - 1), MARGIN, m.family) for m in models],
        )
        for index in range(firsts[row], firsts[row + 1]):
            word, wide = words[index], cell_width(words[index])
            style = "bold reverse" if index == focus else "bold" if word.text else "dim italic"
            heading += [(" ", ""), *right(shown(word), wide - 1, style)]
            for stack, model, bits in zip(stacks, models, word.bits, strict=True):
                stack += right(
                    "∞" if math.isinf(bits) else f"{bits:.1f}",
                    wide,
                    heat(model.family, bits / HOTTEST),
                )
        lines += [heading, *stacks, []]
    return lines


def draw_expected(tokens: tuple[Candidate, ...], width: int) -> Line:
    """As many as fit."""
    line: Line = []
    for token in tokens:
        entry = [(" " + token_label(token.word), ""), (f" {percent(token.probability)} ", "dim")]
        if width_of(line + entry) > width:
            break
        line += entry
    return line


def verdict(a: float, b: float) -> str:
    """From the bits of the two sentences."""
    winner, loser = "AB" if a < b else "BA"
    if math.isinf(max(a, b)):
        return _("neither has a chance") if a == b else _("{loser} has no chance", loser=loser)
    if abs(a - b) > 20:
        return _("{winner} is far likelier", winner=winner)
    if a == b:
        return _("a tie")
    return _("{winner} is {times:,.1f} times as likely", winner=winner, times=2 ** abs(a - b))
