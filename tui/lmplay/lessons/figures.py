"""How the worksheets and pictures of the lessons look."""

from collections.abc import Sequence

from lmcore.language import _
from lmplay.drawing.lines import Line, bar, beside, fit, left, right, rule, window
from lmplay.drawing.theme import heat, series
from lmplay.lessons.worksheets import Blocks, Embeddings, Results

WORDS = {"en": ("Apple", "phone", "works"), "zh": ("苹果", "手机", "好用")}
SHADES = " ░▒▓█"


def _editable(numbers: Sequence[float], chosen: int, row: int) -> Line:
    line: Line = []
    for at in range(3 * row, min(3 * row + 3, len(numbers))):
        style = "bold reverse" if at == chosen else "on:panel"
        line += [(" ", ""), *right(f"{numbers[at]:g}", 6, style)]
    return line


def _titles(*titles: str, width: int = 9) -> Line:
    return [span for title in titles for span in right(title, width, "dim")]


def _figures(*values: float, digits: int = 4, style: str = "") -> Line:
    return [span for value in values for span in right(f"{value:z.{digits}f}", 9, style)]


def draw_attention(
    numbers: Sequence[float], chosen: int, found: Results, spoken: str
) -> list[Line]:
    def given(title: str, n: int, row: int) -> Line:
        name = left(title * (n == 0), 8, "bold") + left(WORDS[spoken][n], 5, series(n))
        return name + _editable(numbers, chosen, row)

    query = left(_("query q"), 13, "bold") + _editable(numbers, chosen, 0)
    keys = [query + _titles("q·k", "÷ √3", "softmax")]
    values = [left("", 34) + _titles(_("weight × value"), width=27)]
    for n, weight in enumerate(found["weights"]):
        line = given(_("key k"), n, 1 + n) + _figures(found["products"][n], digits=2)
        line += _figures(found["scores"][n]) + _figures(weight, style="bold")
        keys.append([*line, (" ", ""), bar(weight, 14, series(n))])
        weighted = (weight * value for value in numbers[12 + 3 * n : 15 + 3 * n])
        values.append(given(_("value v"), n, 4 + n) + _figures(*weighted))
    total = _titles(_("their sum is the output"), width=34)
    return [*keys, *values, total + _figures(*found["output"], style="bold transformer")]


def draw_router(numbers: Sequence[float], chosen: int, found: Results) -> list[Line]:
    def row(title: str, number: int) -> Line:
        return left(title, 12, "bold") + _editable(numbers, chosen, number)

    experts = [span for n in range(3) for span in right(str(n + 1), 7, series(n))]
    given = [row(_("token x"), 0), [], left(_("expert"), 12, "dim") + experts]
    given += [row(_("router W"), 1), row("", 2), row("", 3), [], row(_("temperature"), 4)]
    worked = [[], [], [(" ", ""), *_titles("x·W ÷ T", "softmax", _("top two"))]]
    for n, weight in enumerate(found["weights"]):
        line = [(str(n + 1), f"bold {series(n)}"), *_figures(found["logits"][n], digits=2)]
        line += _figures(found["gates"][n])
        line += _figures(weight, style="bold") if weight else right("—", 9, "dim")
        worked.append([*line, (" ", ""), bar(weight, 10, series(n))])
    return beside([(given, 33), (worked, 40)], gap=4)


def _shaded(value: float, family: str) -> tuple[str, str]:
    """From -1 to 1. The glyph carries the value, so it shows without colour too."""
    return SHADES[round((max(-1.0, min(value, 1.0)) + 1) / 2 * (len(SHADES) - 1))], family


def draw_sinusoids(table: list[list[float]]) -> list[Line]:
    lines = [[(_("A column for each position, from 0 on. █ is 1, and a blank is −1"), "dim")]]
    for n, row in enumerate(zip(*table, strict=True)):
        name = left(f"{'cos' if n % 2 else 'sin'} {n // 2 + 1}", 8, "dim")
        lines.append([*name, *(_shaded(value, "ssm" if n % 2 else "transformer") for value in row)])
    return lines


def draw_vectors(found: Embeddings, width: int) -> list[Line]:
    words = found.words
    room = max(1, width - 12 - 7 * len(words))

    def block(title: str, pictures: list[Line], cosines: list[list[float]]) -> list[Line]:
        lines = [rule(title, 12 + room) + _titles(*words, width=7)]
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
    shaded = ([_shaded(v / largest, "transformer") for v in row[:room]] for row in found.vectors)
    dense = [fit(row, room) for row in shaded]
    size = len(found.vectors[0]) if words else 0
    return [
        *block(_("One-hot: {size:,} numbers", size=found.vocabulary), one_hot, alike),
        *block(_("Embedding: the first of {size} numbers", size=size), dense, found.cosines),
    ]


def draw_blocks(found: Blocks, width: int, height: int) -> list[Line]:
    margin = min(30, width - 48)
    titles = _titles(_("largest"), _("sum")) + _titles(_("the output begins"), width=27)
    lines = [left(_("block of keys"), margin, "dim") + titles]
    for n in window(len(found.words), len(found.words), height - 2):
        running = found.running[n]
        figures = _figures(*running[:2], *running.output[:3].tolist())
        lines.append(left(found.words[n].strip(), margin) + figures)
    whole = left(_("all at once, in the model"), margin + 18, "bold transformer")
    return [*lines, whole + _figures(*found.full[:3].tolist(), style="bold transformer")]


def draw_vote(mine: bool | None, yes: int, no: int, width: int) -> list[Line]:
    lines: list[Line] = []
    for pressed, title, count, value in ("y", _("yes"), yes, True), ("n", _("no"), no, False):
        name = left(f" {title}{' ✓' * (mine is value)}", 8, "bold")
        drawn = bar(count / max(1, yes + no), min(50, width - 16), "good" if value else "rose")
        lines += [[(pressed, "accent"), *name, *right(str(count), 4), (" ", ""), drawn], []]
    return lines
