"""The Read page's pictures: a text with each word's surprisal beneath it, a row a model."""

import math
from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

from lmcore.errors import LmError
from lmcore.evaluation.surprisal import Surprisal, Word, line_up
from lmcore.inference.candidates import Candidate
from lmcore.language import _
from lmplay.drawing.column import draw_guesses
from lmplay.drawing.heading import Heading
from lmplay.drawing.lines import Line, cells, left, restyle, right, shortened, window
from lmplay.drawing.plain import plural, quotable, token_label
from lmplay.drawing.theme import heat
from lmplay.pages.read.queries import Pair, Reading

MARGIN = 13
HOTTEST = 16  # bits


class Rows(NamedTuple):
    words: list[Word]
    firsts: list[int]  # the first word of each row


def shown(word: Word) -> str:
    return word.text if word.text.strip() else token_label(word.text) or _("end")


def cell_width(word: Word) -> int:
    return min(20, max(4, cells(shown(word)))) + 1


@lru_cache(maxsize=1)
def break_rows(text: str, surprisals: tuple[Surprisal, ...], width: int) -> Rows:
    words, firsts, used = line_up(text, surprisals) if surprisals else [], [0], 0
    for index, word in enumerate(words):
        if used and used + cell_width(word) > width - MARGIN:
            firsts.append(index)
            used = 0
        used += cell_width(word)
    return Rows(words, firsts)


def draw_words(rows: Rows, models: list[Heading], focus: int, height: int) -> list[Line]:
    (words, firsts), fitting = rows, (height + 1) // (len(models) + 2)
    lines, ends = list[Line](), [*firsts[1:], len(words)]
    for row in window(len(firsts), bisect_right(firsts, focus) - 1, fitting):
        heading = left("", MARGIN)
        stacks = [left(shortened(m.title, MARGIN - 1), MARGIN, m.family) for m in models]
        for index in range(firsts[row], ends[row]):
            word, wide = words[index], cell_width(words[index])
            style = "bold reverse" if index == focus else "bold" if word.text else "dim italic"
            heading += [(" ", ""), *right(shown(word), wide - 1, style)]
            for stack, model, bits in zip(stacks, models, word.bits, strict=True):
                figure = "∞" if math.isinf(bits) else f"{bits:.1f}"
                stack += right(figure, wide, heat(model.family, bits / HOTTEST))
        lines += [heading, *stacks, []]
    return lines


def most_surprising(rows: Rows, model: int, title: str) -> str:
    """Not by the end of the text, which is often only where the typing has got to."""
    word = max(rows.words, key=lambda word: word.bits[model] if word.text else -1)
    bits = f"{word.bits[model]:.1f}".replace("inf", "∞")
    message = _("{model} is most surprised by “{word}”: {bits} bits.")
    return message.format(model=title, word=quotable(shown(word)), bits=bits)


def draw_label(model: Heading, current: bool) -> Line:
    mark = "▸" if current else " "
    return left(mark + shortened(model.title, MARGIN - 1), MARGIN, f"bold {model.family}")


def draw_total(found: Reading | LmError | None, one_tokenizer: bool) -> Line:
    """Perplexity is per token, so it is shown only if all the models share a tokenizer."""
    if not isinstance(found, Reading):
        return [(f" {found}", "bad") if found else (" " + _("reading…"), "dim")]
    score = found.surprisal.score
    if score.bits_per_byte is None:
        return [(" " + _("no chance for {token}", token=score.impossible), "bad")]
    line = [*right(f"{score.bits_per_byte:.3f}", 6, "bold"), (f" {_('bits per byte')}  ", "dim")]
    if found.caveat:
        return [*line, (_("not comparable: {problem}", problem=found.caveat), "bad")]
    if not one_tokenizer:
        own = plural(
            score.tokens,
            "{count:,} token of its own tokenizer",
            "{count:,} tokens of its own tokenizer",
        )
        return [*line, (own, "dim")]
    figure = right(f"{score.perplexity or math.inf:,.1f}", 8)
    over = plural(score.tokens, "over {count:,} token", "over {count:,} tokens")
    return [*line, (_("perplexity"), "dim"), *figure, (" " + over, "dim")]


def draw_expected(tokens: tuple[Candidate, ...], width: int, stale: bool) -> Line:
    line = draw_guesses(((token_label(t.word), t.probability) for t in tokens), width - MARGIN)
    return restyle(line, "faint") if stale else line


def draw_pair(found: Pair | LmError) -> Line:
    if isinstance(found, LmError):
        return [(f" {found}", "bad")]
    a, b, caveat = found
    bits = _("A {a:5.1f}  B {b:5.1f} bits", a=a, b=b).replace("inf", "  ∞")
    return [(f" {bits}  ", "dim"), (caveat, "bad") if caveat else (verdict(a, b), "")]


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
