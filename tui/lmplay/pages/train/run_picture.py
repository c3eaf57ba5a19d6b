"""A training run: its curves, its figures and what the model writes."""

import re
from dataclasses import replace

from lmcore.language import _
from lmcore.models.registry import family_of
from lmcore.text.percent import percent
from lmcore.training.events import Measured, Pairing, Placed
from lmplay.drawing import lines
from lmplay.drawing.cards import describe_score, describe_start
from lmplay.drawing.chart import Curve, Level, draw_chart
from lmplay.drawing.column import draw_column
from lmplay.drawing.lines import Line, bar, beside, cells, left, pad, restyle, right, spread, wrap
from lmplay.drawing.plain import count, duration
from lmplay.drawing.report import draw_report
from lmplay.drawing.scatter import draw_scatter
from lmplay.drawing.theme import series
from lmplay.engine.run import Run, Track
from lmplay.pages.train.watch import Watch

CANDIDATES = 10


def draw_run(watch: Watch, width: int, height: int) -> list[Line]:
    run, track, look = watch.run, watch.track, watch.look
    problem = wrap(_(run.error), width, "bad") if run.error else []
    if track and track.finished and track.finished.report and watch.snapshot is None:
        notes = (_("Note: {note}.", note=note) for note in track.finished.notes)
        report = draw_report(track.finished.report, width)
        report[2:2] = [*wrap(note, width, "ngram") for note in notes]
        return [[(describe_start(track.started), "dim")], *report]
    if not track or not look:
        return problem or [[(_(run.doing or "starting") + "…", "dim")]]
    state = _("paused") if run.paused else _(run.doing) + "…" if run.doing else ""
    about = describe_start(track.started)
    while cells(f"{about} {state}") > width and (shorter := re.match(r"(.+)(, |，)", about)):
        about = shorter[1]  # without its last detail
    caption = spread([(about, "dim")], [(f" {state}", "accent")], width)

    earlier, is_race = watch.earlier if watch.overlay else [], len(run.tracks) > 1
    marks = {True: "▸ " * is_race, False: "  " * is_race}
    below = [_progress(one, marks[one is track], width) for one in run.tracks.values()]
    below += [restyle(_progress(old, "", width), "dim") for old in earlier[-max(1, height // 8) :]]
    below += _measurements(look, roomy=height > 30)
    for note in track.finished.notes if track.finished else []:
        below += wrap(_("Note: {note}.", note=note), width, "ngram")
    below += problem
    if track.started.read:
        below.append([*left(_("read"), 8, "dim"), ("; ".join(track.started.read), "dim")])

    rows = max(4, height - 1 - len(below))
    side = min(40, max(20, width // 4)) if width >= 50 else 0
    mark = None if watch.snapshot is None else look.point.seconds
    accuracy, wide = watch.is_task and not watch.prefers_loss, width - side - 2
    if look.word_map and not watch.prefers_loss:
        chart = pad(_word_map(look.word_map, wide, rows), rows)
    else:
        chart = pad(_curves(run, earlier, accuracy, mark, wide, rows), rows)
    return [caption, *beside([(chart, wide), (_candidates(watch, look, side, rows), side)]), *below]


def _candidates(watch: Watch, look: Measured, width: int, height: int) -> list[Line]:
    if not (column := watch.column) or not width or watch.model_is_gone:
        return []
    point = (watch.column_look or look).point
    title = _("step {step:,}", step=point.step) if watch.column_look else _("saved model")
    share = "" if point.accuracy is None else _("{share} right", share=percent(point.accuracy))
    column = replace(column, heading=column.heading._replace(title=title, detail=share))
    longest = max([1e-9, *(candidate.probability for candidate in column.candidates[:1])])
    return draw_column(column, width, min(CANDIDATES, height - 3), longest)


def _word_map(words: list[Placed], width: int, height: int) -> list[Line]:
    spots = [
        (one.word, one.x, one.y, series(one.group) if one.group else "skipgram") for one in words
    ]
    told = _("Words that keep like company move together")
    return [[(told, "bold")], *draw_scatter(spots, width, height - 1)]


def _pairing(asked: Pairing) -> list[Line]:
    """With how sure the model is that each pair is real."""
    styles = {asked.beside: "bold underline good", asked.middle: "bold reverse"}
    window = [*[(word, styles.get(at, "")), (" ", "")] for at, word in enumerate(asked.window)]
    middle, beside = asked.window[asked.middle], asked.window[asked.beside]
    fakes = [
        *[(word + " ", "bad"), (percent(chance) + "  ", "dim")] for word, chance in asked.negatives
    ]
    real = [(f"{middle} + {beside} ", "good"), (percent(asked.real), "")]
    return [
        left(_("window"), 10, "dim") + window,
        [
            *left(_("real pair"), 10, "dim"),
            *real,
            ("  " + _("should rise; the negatives, fall"), "dim"),
        ],
        left(_("negatives"), 10, "dim") + fakes,
    ]


def _points(track: Track, field: str, scale: float = 1.0) -> tuple[tuple[float, float], ...]:
    points = track.steps if field == "train_loss" else [look.point for look in track.looks]
    found = ((point.seconds, getattr(point, field)) for point in points)
    return tuple((x, y * scale) for x, y in found if y is not None)


def _curves(
    run: Run, earlier: list[Track], accuracy: bool, mark: float | None, width: int, height: int
) -> list[Line]:
    """The legend, and the chart under it."""
    tracks = list(run.tracks.values())
    neural = [track for track in tracks if family_of(track.started.family).has_steps]
    field, scale = ("accuracy", 100.0) if accuracy else ("valid_loss", 1.0)
    curves = [Curve(_points(track, field, scale), "faint") for track in earlier]
    legend: Line = [(_("% right") if accuracy else _("loss in nats"), "bold"), (" ", "")]
    if len(neural) == 1 and not accuracy:
        curves.append(Curve(_points(neural[0], "train_loss"), "dim", joined=False))
        legend.append((" ⠂⠄ " + _("training"), "dim"))
    curves += [Curve(_points(track, field, scale), track.started.family) for track in neural]
    style = neural[0].started.family if len(neural) == 1 else "dim"
    legend.append((" ⠒⠒ " + (_("held out") if earlier else _("held-out sample")), style))
    legend += [(" ⠒⠒ " + _("earlier runs"), "faint")] * bool(earlier)

    levels = [] if accuracy else [Level(tracks[0].started.uniform_loss, _("uniform guess"), "dim")]
    if run.baseline and not accuracy:
        levels.append(Level(run.baseline.loss, run.baseline.title, "ngram"))
    for track in tracks:
        if track not in neural:
            title = (
                f"{track.started.config.order}-gram"
                if "counts" in family_of(track.started.family).parts
                else track.name
            )
            levels[1:] = [Level(y, title, "ngram") for _x, y in _points(track, field, scale)]

    values = [y for curve in curves for _x, y in curve.points] + [level.value for level in levels]
    low, high = (0.0, 100.0) if accuracy else (max(0.0, min(values) - 0.1), max(values))
    ends = [x for curve in curves for x, _y in curve.points[-1:]]
    for track in neural:
        if track.latest and not track.finished and track.latest.progress > 0.02:
            ends.append(float(f"{track.latest.point.seconds + track.latest.seconds_left:.2g}"))
    end = max([1.0, *ends])
    labels = "0", _("{time} of training", time=duration(end))
    chart = draw_chart((*curves,), (*levels,), (end, low, high), labels, width, height - 1, mark)
    return [legend, *chart]


def _progress(track: Track, mark: str, width: int) -> Line:
    """How far a model is, and how good."""
    family, latest, finished = track.started.family, track.latest, track.finished
    wide = min(28, width // 3)
    line = [(mark, family), *left(lines.shortened(track.name, wide), wide, f"bold {family}")]
    if finished and finished.score:
        line += [(f" {_('held out:')} ", "dim"), (describe_score(finished.score), "")]
    elif finished and finished.valid_loss:
        line += [
            (f" {_('held out:')} ", "dim"),
            (_("{loss:.3f} nats a guess", loss=finished.valid_loss), ""),
        ]
    elif finished:
        line += [(" " + _("saved after {seconds:.1f} s", seconds=finished.train_seconds), "dim")]
    elif latest:
        losses = [look.point.valid_loss for look in track.looks if look.point.valid_loss]
        pace = _(
            "step {step:,}  {speed} tokens/s  {time} left",
            step=latest.point.step,
            speed=count(latest.tokens_per_second),
            time=duration(latest.seconds_left),
        )
        line += [(" ", ""), bar(latest.progress, 8, f"{family} on:panel")]
        line += [*right(f"{losses[-1]:.3f}" if losses else "", 7), ("  " + pace, "dim")]
    return spread(line, [], width)


def _measurements(look: Measured, roomy: bool) -> list[Line]:
    """What the model wrote at this point, and how it used its experts."""
    drawn = [[*left(_("writes"), 8, "dim"), (look.sample, "")]] if look.sample else []
    drawn += _pairing(look.pairing) if look.pairing else []
    loads = {_("layer {layer}", layer=n + 1): load for n, load in enumerate(look.expert_load)}
    if roomy:
        for layer, load in loads.items():
            shares = [(f" {n + 1}:{percent(share):4}", "moe") for n, share in enumerate(load)]
            drawn.append([(layer, "dim"), *shares])
    elif loads:
        line = left(_("experts"), 7, "dim")
        for layer, load in loads.items():
            steps = "".join(" ▁▂▃▄▅▆▇█"[min(8, round(share * len(load) * 4))] for share in load)
            line += [(f" {layer} ", "dim"), (steps, "moe")]
        drawn.append([*line, ("  " + _("▄ is an even share"), "dim")])
    return drawn
