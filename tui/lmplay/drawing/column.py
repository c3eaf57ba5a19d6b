"""One model's column of candidates."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from lmcore.language import _
from lmplay.drawing.lines import (
    Line,
    bar,
    cells,
    ending,
    fit,
    left,
    pad,
    restyle,
    right,
    shortened,
    spread,
    width_of,
    wrap,
)
from lmplay.drawing.plain import fine_percent, percent, plural, token_label
lazy from lmcore.inference.candidates import Candidate, Prediction
lazy from lmcore.inference.word_rank import WordRank

ONE_LINE_PINS = 26  # the least width for a pin and its figures


@dataclass(frozen=True)
class Column:
    title: str
    family: str
    detail: str = ""  # in English, since a column outlasts a switch of language
    prediction: Prediction | None = None
    problem: str = ""
    raw: bool = False  # the candidates are tokens
    change: str = ""  # such as "edited": then each figure is shown with what it was
    before: dict[Candidate, float] = field(default_factory=dict)  # without the change
    pins: dict[str, tuple[str, WordRank]] = field(default_factory=dict)  # label and place, by word
    figures: dict[str, int] = field(default_factory=dict)  # for the {names} in `detail`


def draw_column(
    column: Column,
    width: int,
    rows: int,
    longest: float,
    chosen: int | None = None,
    lit: Candidate | None = None,
    current: bool = False,
) -> list[Line]:
    """Two lines of heading, `rows` candidates, and the rest. `longest` is a full bar's value."""
    title = [(shortened(column.title, width), f"bold {column.family}" + " underline" * current)]
    detail = _(column.detail, **column.figures)
    fits = width_of(title) + cells(detail) < width
    heading = spread(title, [(detail if fits else "", "dim")], width)
    if column.change == "edited":
        heading = spread(title, [(" " + _("edited"), "bold bad")], width)
    prediction = column.prediction
    if column.problem or prediction is None:
        body = wrap(column.problem, width, "bad") if column.problem else [[(_("loading…"), "dim")]]
        return [heading, *pad(body, rows + 2)]
    shown = prediction.candidates[:rows]
    body = []
    for row, candidate in enumerate(shown):
        line = _candidate(candidate, column, width, longest)
        if row == chosen:
            word = [(text, f"bold reverse {column.family}") for text, _style in line[:2]]
            line = word + restyle(line[2:], "bold on:panel")
        elif lit and (candidate.word, candidate.typed) == (lit.word, lit.typed):
            line = restyle(line, "bold on:panel")
        body.append(line)
    if not shown:
        body = wrap(_("no word that it knows has a chance here"), width, "dim")
    other = max(0.0, 1 - sum(candidate.probability for candidate in shown))
    rest = spread([(_("(other)"), "dim")], [(percent(round(other, 6)), "dim")], width)
    return [heading, [(sight(prediction, width), "dim")], *pad(body, rows), rest]


def sight(prediction: Prediction, width: int) -> str:
    """How much of the text the model can see."""
    seen, total = prediction.seen_tokens, prediction.tokens
    if not seen:
        return _("sees no text")
    if seen == total:
        return plural(total, "sees {count:,} token", "sees all {count:,} tokens")
    if seen <= 5:
        room = width - cells(_("sees “{text}”", text=""))
        return _("sees “{text}”", text=ending(prediction.seen.lstrip(" "), room))
    whole = _("sees the last {seen} of {total:,} tokens", seen=seen, total=total)
    return whole if cells(whole) <= width else _("last {seen} of {total:,}", seen=seen, total=total)


def _candidate(candidate: Candidate, column: Column, width: int, longest: float) -> Line:
    word = token_label(candidate.word) if column.raw else candidate.word
    spelled: Line = [(word[: candidate.typed], "dim"), (word[candidate.typed :], "")]
    if not candidate.adds and not column.raw:
        spelled = [(_("end") if word == "</s>" else word, "dim italic")]
    if column.change:
        was = f"{percent(column.before[candidate]):>4}→" if candidate in column.before else ""
        return spread(
            spelled, [(f" {was}", "dim"), *right(percent(candidate.probability), 4)], width
        )
    usual = min(16, max(9, width * 2 // 5))
    # A long word takes room from its bar, and then the bar is left out rather than drawn short.
    room = max(0, width - usual - 5)
    drawn, style = bar(candidate.probability / longest, room, column.family)
    if width_of(spelled) > usual:
        return fit(spelled, width - 5) + right(percent(candidate.probability), 5)
    figure = right(percent(candidate.probability), min(5, width))
    return [*fit(spelled, min(usual, width - 5)), (drawn, style), *figure]


def draw_pin(column: Column, word: str, width: int) -> list[Line]:
    """A pinned word's probability and rank: on one line where there is room, else on two."""
    label, figures = word, "…"
    if word in column.pins:
        label, standing = column.pins[word]
        rank = f"#{standing.rank:,}{'+' * standing.at_least}" if standing.rank else "#…"
        figures = f"{rank}  {fine_percent(standing.probability)}" if standing.probability else "0%"
    name = token_label(label) if column.raw else label
    if width >= ONE_LINE_PINS:
        return [spread([(name, column.family)], [(" " + figures, "")], width)]
    return [left(name, width, column.family), right(figures, width)]


def draw_guesses(guesses: Iterable[tuple[str, float]], width: int) -> Line:
    """Tokens in a row, each with its probability: as many as fit."""
    line: Line = []
    for label, probability in guesses:
        entry = [(" " + label, ""), (f" {percent(probability)} ", "dim")]
        if width_of(line + entry) > width:
            break
        line += entry
    return line
