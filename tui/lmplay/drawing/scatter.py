"""Words at their places on a plane."""

from collections.abc import Sequence

from lmplay.drawing.lines import Line, cells

type Spot = tuple[str, float, float, str]  # a name, x, y and a style


def draw_scatter(spots: Sequence[Spot], width: int, height: int) -> list[Line]:
    """A name that would cover another goes a row or two away, or is left out: the last first."""
    xs, ys = [x for _name, x, _y, _style in spots], [y for _name, _x, y, _style in spots]
    rows: list[list[tuple[int, str, str]]] = [[] for _ in range(height)]
    room = max(0, width - 2 - max(cells(spot[0][:12]) for spot in spots))
    for word, x, y, style in spots:
        name, column = "•" + word[:12], round((x - min(xs)) / (max(xs) - min(xs) or 1) * room)
        top = round((max(ys) - y) / (max(ys) - min(ys) or 1) * (height - 1))
        for row in (rows[n] for n in (top, top + 1, top - 1, top + 2, top - 2) if 0 <= n < height):
            if all(column > at + cells(other) or at > column + cells(name) for at, other, _ in row):
                row.append((column, name, style))
                break
    lines = []
    for row in rows:
        line, used = [("│", "faint")], 0
        for column, name, style in sorted(row):
            line += [(" " * (column - used), ""), (name, style)]
            used = column + cells(name)
        lines.append(line)
    return lines
