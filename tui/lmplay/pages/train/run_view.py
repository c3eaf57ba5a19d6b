"""A training run: its curves, its figures and what the model writes."""

from typing import TYPE_CHECKING

from lmcore.language import _
from lmplay.drawing.cards import describe_score
from lmplay.drawing.chart import Curve, Level, draw_chart
from lmplay.drawing.lines import Line, bar, left, right, shortened, spread, wrap
from lmplay.drawing.plain import count, duration, percent

if TYPE_CHECKING:
    from lmcore.training.events import Measured
    from lmplay.engine.run import Run, Track


def _points(track: Track, field: str, scale: float = 1.0) -> tuple[tuple[float, float], ...]:
    points = track.steps if field == "train_loss" else [look.point for look in track.looks]
    found = ((point.seconds, getattr(point, field)) for point in points)
    return tuple((x, y * scale) for x, y in found if y is not None)


def draw_curves(
    run: Run, earlier: list[Track], accuracy: bool, mark: float | None, width: int, height: int
) -> list[Line]:
    """The legend, and the chart under it."""
    tracks = list(run.tracks.values())
    neural = [track for track in tracks if track.started.family != "ngram"]
    field, scale = ("accuracy", 100.0) if accuracy else ("valid_loss", 1.0)
    curves = [Curve(_points(track, field, scale), "faint") for track in earlier]
    legend: Line = [(_("% right") if accuracy else _("loss"), "bold"), (" ", "")]
    if len(neural) == 1 and not accuracy:
        curves.append(Curve(_points(neural[0], "train_loss"), "dim", joined=False))
        legend.append((" ⠂⠄ " + _("training"), "dim"))
    curves += [Curve(_points(track, field, scale), track.started.family) for track in neural]
    style = neural[0].started.family if len(neural) == 1 else "dim"
    legend.append((" ⠒⠒ " + _("held-out sample"), style))
    legend += [(" ⠒⠒ " + _("earlier runs"), "faint")] * bool(earlier)

    levels = [] if accuracy else [Level(tracks[0].started.uniform_loss, _("uniform guess"), "dim")]
    if run.baseline and not accuracy:
        levels.append(Level(run.baseline.loss, run.baseline.title, "ngram"))
    for track in tracks:
        if track not in neural:
            title = f"{track.started.config.order}-gram"
            levels[1:] = [Level(y, title, "ngram") for _x, y in _points(track, field, scale)]

    values = [y for curve in curves for _x, y in curve.points] + [level.value for level in levels]
    low, high = (0.0, 100.0) if accuracy else (max(0.0, min(values) - 0.1), max(values))
    ends = [x for curve in curves for x, _y in curve.points[-1:]]
    for track in neural:
        if track.latest and not track.finished and track.latest.progress > 0.02:
            ends.append(float(f"{track.latest.point.seconds + track.latest.seconds_left:.2g}"))
    end = max([1.0, *ends])
    labels = "0", _("{time} of training", time=duration(end))
    return [
        legend,
        *draw_chart((*curves,), (*levels,), (end, low, high), labels, width, height - 1, mark),
    ]


def draw_standings(tracks: list[Track], chosen: Track, width: int) -> list[Line]:
    """A line a model: how far it is, and how good."""
    lines = []
    for track in tracks:
        family, latest, finished = track.started.family, track.latest, track.finished
        wide = min(28, width // 3)
        name = left(shortened(track.name, wide), wide, f"bold {family}")
        if len(tracks) > 1:
            name.insert(0, ("▸ " if track is chosen else "  ", family))
        state: Line = []
        if finished and finished.score:
            state = [(" " + _("held out:") + " ", "dim"), (describe_score(finished.score), "")]
        elif finished:
            state = [
                (" " + _("saved after {seconds:.1f} s", seconds=finished.train_seconds), "dim")
            ]
        elif latest:
            losses = [look.point.valid_loss for look in track.looks if look.point.valid_loss]
            pace = _(
                "step {step:,}  {speed} tokens/s  {time} left",
                step=latest.point.step,
                speed=count(latest.tokens_per_second),
                time=duration(latest.seconds_left),
            )
            state = [(" ", ""), (bar(latest.progress, 8, family)[0], f"{family} on:panel")]
            state += right(f"{losses[-1]:.3f}" if losses else "", 7)
            state.append(("  " + pace, "dim"))
        lines.append(spread([*name, *state], [], width))
    return lines


def draw_look(look: Measured, notes: list[str], width: int, roomy: bool) -> list[Line]:
    """What the model wrote at this point, how it used its experts, and any warnings."""
    lines = []
    if look.sample:
        lines.append([*left(_("writes"), 8, "dim"), (look.sample, "")])
    for layer, load in enumerate(look.expert_load if roomy else []):
        shares = [(f" {expert + 1}:{percent(share):4}", "moe") for expert, share in enumerate(load)]
        lines.append([(_("layer {layer}", layer=layer + 1), "dim"), *shares])
    if look.expert_load and not roomy:
        line = left(_("experts"), 7, "dim")
        for layer, load in enumerate(look.expert_load):
            steps = "".join(" ▁▂▃▄▅▆▇█"[min(8, round(share * len(load) * 4))] for share in load)
            line += [(" " + _("layer {layer}", layer=layer + 1) + " ", "dim"), (steps, "moe")]
        lines.append([*line, ("  " + _("▄ is an even share"), "dim")])
    for note in notes:
        lines += wrap(_("Note: {note}.", note=note), width, "ngram")
    return lines
