"""How the worksheets and pictures of the lessons look."""

from collections.abc import Sequence
from typing import Any

from lmcore.language import _
from lmplay.drawing.lines import Line, bar, beside, fit, left, right, rule, window
from lmplay.drawing.theme import heat, series
from lmplay.lessons.worksheets import Blocks, Embeddings

WORDS = "苹果", "手机", "好用"
SHADES = " ░▒▓█"


def _editable(numbers: Sequence[float], chosen: int, row: int) -> Line:
    places = range(3 * row, min(3 * row + 3, len(numbers)))
    return [
        span
        for at in places
        for span in [
            (" ", ""),
            *right(f"{numbers[at]:g}", 6, "bold reverse" if at == chosen else "on:panel"),
        ]
    ]


def _figures(values: Sequence[float], form: str, style: str = "") -> Line:
    return [span for value in values for span in right(format(value, "z" + form), 9, style)]


def draw_attention(numbers: Sequence[float], chosen: int, found: dict[str, Any]) -> list[Line]:
    headings = [span for title in ("q·k", "÷ √3", "softmax") for span in right(title, 9, "dim")]
    lines = [[*left(_("query q"), 13, "bold"), *_editable(numbers, chosen, 0), *headings]]
    for n, word in enumerate(WORDS):
        line = [*left(_("key k") * (n == 0), 8, "bold"), *left(word, 5, series(n))]
        line += _editable(numbers, chosen, 1 + n) + _figures([found["products"][n]], ".2f")
        line += _figures([found["scores"][n]], ".4f") + _figures(
            [found["weights"][n]], ".4f", "bold"
        )
        lines.append([*line, (" ", ""), bar(found["weights"][n], 14, series(n))])
    lines.append([*left("", 34), *right(_("weight × value"), 27, "dim")])
    for n, word in enumerate(WORDS):
        weighted = [found["weights"][n] * value for value in numbers[12 + 3 * n : 15 + 3 * n]]
        line = [*left(_("value v") * (n == 0), 8, "bold"), *left(word, 5, series(n))]
        lines.append(line + _editable(numbers, chosen, 4 + n) + _figures(weighted, ".4f"))
    total = right(_("their sum is the output"), 34, "dim")
    return [*lines, total + _figures(found["output"], ".4f", "bold transformer")]


def draw_router(numbers: Sequence[float], chosen: int, found: dict[str, Any]) -> list[Line]:
    given = [[*left(_("token x"), 12, "bold"), *_editable(numbers, chosen, 0)], []]
    given.append(
        [
            *left(_("expert"), 12, "dim"),
            *(s for n in range(3) for s in right(str(n + 1), 7, series(n))),
        ]
    )
    for row in range(3):
        given.append(
            [*left(_("router W") * (row == 0), 12, "bold"), *_editable(numbers, chosen, 1 + row)]
        )
    given += [[], [*left(_("temperature"), 12, "bold"), *_editable(numbers, chosen, 4)]]
    titles = "x·W ÷ T", "softmax", _("top two")
    worked = [[], [], [(" ", ""), *(span for title in titles for span in right(title, 9, "dim"))]]
    for n, weight in enumerate(found["weights"]):
        line = [(str(n + 1), f"bold {series(n)}"), *_figures([found["logits"][n]], ".2f")]
        line += _figures([found["gates"][n]], ".4f")
        line += _figures([weight], ".4f", "bold") if weight else right("—", 9, "dim")
        worked.append([*line, (" ", ""), bar(weight, 10, series(n))])
    return beside([(given, 33), (worked, 40)], gap=4)


def _shaded(value: float, family: str) -> tuple[str, str]:
    """From -1 to 1. The glyph carries the value, so it shows without colour too."""
    return SHADES[round((max(-1.0, min(value, 1.0)) + 1) / 2 * (len(SHADES) - 1))], family


def draw_sinusoids(table: list[list[float]]) -> list[Line]:
    lines: list[Line] = [
        [(_("A column for each position, from 0 on. █ is 1, and a blank is −1"), "dim")]
    ]
    for n, row in enumerate(zip(*table, strict=True)):
        name = left(f"{'cos' if n % 2 else 'sin'} {n // 2 + 1}", 8, "dim")
        lines.append([*name, *(_shaded(value, "ssm" if n % 2 else "transformer") for value in row)])
    return lines


def draw_vectors(words: Sequence[str], found: Embeddings, width: int) -> list[Line]:
    room = max(1, width - 12 - 7 * len(words))

    def block(title: str, pictures: list[Line], cosines: list[list[float]]) -> list[Line]:
        names = [span for word in words for span in right(word, 7, "dim")]
        lines = [[*rule(title, 12 + room), *names]]
        for word, picture, row in zip(words, pictures, cosines, strict=True):
            figures = [s for c in row for s in right(f"{c:.2f}", 7, heat("transformer", c))]
            lines.append([*left(word, 12, "bold"), *picture, *figures])
        return lines

    one_hot: list[Line] = []
    for token in found.tokens:  # only the places at which some word has its 1 are drawn
        row = [("0", "dim")]
        for place in sorted(set(found.tokens)):
            row += [("…", "faint"), ("1", "bold reverse") if place == token else ("0", "dim")]
        where = "  " + _("in place {number:,}", number=token + 1)
        one_hot.append(fit([*row, ("…", "faint"), ("0", "dim"), (where, "")], room))
    alike = [[float(a == b) for b in found.tokens] for a in found.tokens]
    largest = max((abs(value) for vector in found.vectors for value in vector[:room]), default=1.0)
    dense = [
        [
            *(_shaded(v / largest, "transformer") for v in vector[:room]),
            (" " * (room - len(vector)), ""),
        ]
        for vector in found.vectors
    ]
    size = len(found.vectors[0]) if words else 0
    return [
        *block(_("One-hot: {size:,} numbers", size=found.vocabulary), one_hot, alike),
        *block(_("Embedding: the first of {size} numbers", size=size), dense, found.cosines),
    ]


def draw_blocks(found: Blocks, width: int, height: int) -> list[Line]:
    margin = min(30, width - 48)
    titles = [span for title in (_("largest"), _("sum")) for span in right(title, 9, "dim")]
    lines = [
        [
            *left(_("block of keys"), margin, "dim"),
            *titles,
            *right(_("the output begins"), 27, "dim"),
        ]
    ]
    for n in window(len(found.words), len(found.words), height - 2):
        running = found.running[n]
        line = left(found.words[n].strip(), margin) + _figures(running[:2], ".4f")
        lines.append(line + _figures(running.output[:3].tolist(), ".4f"))
    whole = left(_("all at once, in the model"), margin + 18, "bold transformer")
    return [*lines, whole + _figures(found.full[:3].tolist(), ".4f", "bold transformer")]


def draw_vote(mine: bool | None, yes: int, no: int, width: int) -> list[Line]:
    lines: list[Line] = []
    for pressed, title, count, value in ("y", _("yes"), yes, True), ("n", _("no"), no, False):
        name = left(f" {title}{' ✓' * (mine is value)}", 8, "bold")
        drawn = bar(count / max(1, yes + no), min(50, width - 16), "good" if value else "rose")
        lines += [[(pressed, "accent"), *name, *right(str(count), 4), (" ", ""), drawn], []]
    return lines
