"""A step's labelled measures: the numbers as bars, and the curves as a chart for each kind."""

import math
from itertools import groupby

from lmcore.language import _
from lmplay.drawing.chart import Curve, draw_chart
from lmplay.drawing.heading import heading_of
from lmplay.drawing.lines import Line, bar, beside, cells, left, right
from lmplay.drawing.plain import count
from lmplay.drawing.theme import series
from lmplay.lessons.claims import Points, Value
from lmplay.lessons.kinds import KINDS
from lmplay.lessons.measure import Kind, Measure, in_language

type Row = tuple[str, str, Value | None]  # the label, the style and the value
type Group = tuple[Kind, list[Row]]


def draw_measures(
    measures: dict[str, Measure], values: dict[str, Value], width: int, height: int
) -> list[Line]:
    groups: list[Group] = []
    labelled = [(name, m) for name, m in measures.items() if m.label]
    for of, run in groupby(labelled, lambda pair: pair[1].of):
        rows = [(in_language(m.label), _family(m), values.get(name)) for name, m in run]
        if KINDS[of].across and len({style for _label, style, _value in rows}) < len(rows):
            rows = [(label, series(n), value) for n, (label, _style, value) in enumerate(rows)]
        groups.append((KINDS[of], rows))
    lines = _bars([group for group in groups if not group[0].across], min(width, 110))
    if 2 * len(lines) <= height:  # where there is room, the bars stand apart
        lines = [spaced for line in lines for spaced in (line, [])]
    if curves := [group for group in groups if group[0].across]:
        wide, tall = (width + 2) // len(curves) - 2, min(28, height - len(lines))
        lines += beside([(_chart(kind, rows, wide, tall), wide) for kind, rows in curves])
    return lines


def draw_scaling(
    measures: dict[str, Measure], values: dict[str, Value], width: int, height: int
) -> list[Line]:
    """Each model's `held_out` against its `parameters`."""
    found = {
        (m.model, m.of): v for n, m in measures.items() if isinstance(v := values.get(n), float)
    }
    points = sorted(
        (size, found[model, "held_out"])
        for (model, of), size in found.items()
        if of == "parameters" and size and math.isfinite(found.get((model, "held_out"), math.inf))
    )
    if len({size for size, _bits in points}) < 2:
        return []
    placed = tuple((math.log10(size / points[0][0]), bits) for size, bits in points)
    curves = Curve(placed, "transformer"), Curve(placed, "bold ngram", joined=False)
    losses = [bits for _size, bits in points]
    bounds = placed[-1][0], min(losses) - 0.05, max(losses) + 0.05
    labels = (
        count(points[0][0]),
        _("parameters, on a logarithmic axis") + f": {count(points[-1][0])}",
    )
    legend = [
        span for s, b in points for span in ((f"   {count(s)} ", "dim"), (f"{b:.2f}", "bold"))
    ]
    chart = draw_chart(curves, (), bounds, labels, min(width, 110), min(height, 28) - 1)
    return [[(_("bits a byte"), "bold transformer"), *legend], *chart]


def _family(measure: Measure) -> str:
    return measure.word if measure.of in ("time", "memory") else heading_of(measure.model).family


def _bars(groups: list[Group], width: int) -> list[Line]:
    labels = (cells(label) for _kind, rows in groups for label, _style, _value in rows)
    margin, lines = min(width // 2 + 6, max(labels, default=0) + 2), []
    for kind, rows in groups:
        numbers = [v for _label, _style, v in rows if isinstance(v, float) and math.isfinite(v)]
        longest = 1.0 if kind.shown(1).endswith("%") else max([1e-30, *numbers])
        for label, style, value in rows:
            line = left(label, margin)
            if isinstance(value, float):
                line += [*right(kind.shown(value), 8, "bold"), (" ", "")]
                line += [bar(value / longest, width - margin - 9, style)]
            lines.append(line if value is not None else [*line, *right("…", 8, "dim")])
        lines.append([])
    return lines


def _chart(kind: Kind, rows: list[Row], width: int, height: int) -> list[Line]:
    legend: list[Line] = []
    curves: list[tuple[Points, str]] = []
    for label, style, value in rows:
        ends = "…"
        if isinstance(value, list):
            ends = f"{kind.shown(value[0][1])} → {kind.shown(value[-1][1])}"
            curves.append((value, style))
        legend.append([("⠒⠒ " + label, f"bold {style}"), ("  " + ends, "dim")])
    if not curves:
        return legend
    xs = [x for points, _style in curves for x, _y in points]
    log_x, log_y = "x" in kind.log, "y" in kind.log
    largest = max(y for points, _style in curves for _x, y in points)
    # The axis has room for three digits, so shares are in % and large figures in their own unit.
    unit = 0.01 if kind.shown(1).endswith("%") else 1000 ** int(math.log10(max(1, largest)) // 3)

    def placed(x: float, y: float) -> tuple[float, float]:
        across = math.log10(x / min(xs)) if log_x else x - min(xs)
        return across, math.log10(max(y, 1e-12)) if log_y else y / unit

    drawn = tuple(Curve(tuple(placed(*p) for p in points), style) for points, style in curves)
    places = [point for curve in drawn for point in curve.points]
    heights = [y for _x, y in places]
    bounds = max(x for x, _y in places), min(0.0, *heights), max(heights) + 0.01
    labels = f"{min(xs):,.0f}", f"{_(kind.across)}: {max(xs):,.0f}"
    scale = _("both axes are logarithmic; log₁₀ on the left") if log_x else "log₁₀" if log_y else ""
    scale = scale or {0.01: "%", 1000: "× 1,000", 10**6: "× 1,000,000"}.get(unit, "")
    legend += [[(scale, "dim")]] * bool(scale)
    return legend + draw_chart(drawn, (), bounds, labels, width, height - len(legend))
