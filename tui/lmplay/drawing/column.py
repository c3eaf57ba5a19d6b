"""One model's candidates, in a column or in a row."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from lmcore.language import _
from lmcore.text.percent import fine_percent, percent
from lmplay.drawing import lines
from lmplay.drawing.heading import Heading
from lmplay.drawing.lines import Line, bar, cells, fit, left, pad, right, spread, width_of, wrap
from lmplay.drawing.plain import plural, token_label
lazy from lmcore.inference.candidates import Candidate, Prediction
lazy from lmcore.inference.word_rank import WordRank

ONE_LINE_PINS = 26  # the least width for a pin and its figures

# An alias is read late, so these do not import numpy before the first paint.
type Answer = Prediction | None
type Chances = dict[Candidate, float]
type Pins = dict[str, tuple[str, WordRank]]  # label and rank, by word


@dataclass(frozen=True)
class Column:
    heading: Heading
    raw: bool = False  # the candidates are tokens
    change: str = ""  # such as "edited": then each figure is shown with what it was
    prediction: Answer = None
    before: Chances = field(default_factory=dict)  # without the change
    pins: Pins = field(default_factory=dict)
    problem: str = ""

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        return self.prediction.candidates if self.prediction else ()

    @property
    def task(self) -> str:
        return self.prediction.task if self.prediction else "next-token"


def draw_title(model: Heading, width: int, current: bool) -> Line:
    return [(lines.shortened(model.title, width), f"bold {model.family}" + " underline" * current)]


def draw_column(
    column: Column,
    width: int,
    rows: int,
    longest: float,
    chosen: int | None = None,
    lit: Candidate | None = None,
    current: bool = False,
    with_sight: bool = True,
) -> list[Line]:
    """Two lines of heading, `rows` candidates, and the rest. `longest` is a full bar's value."""
    model, prediction = column.heading, column.prediction
    title, detail = draw_title(model, width, current), _(model.detail, **model.figures)
    note = (detail if width_of(title) + cells(detail) < width else "", "dim")
    if column.change == "edited":
        note = (" " + _("edited"), "bold bad")
    heading = spread(title, [note], width)
    if prediction is None:
        problem = column.problem or model.problem
        body = wrap(problem, width, "bad") if problem else [[(_("loading…"), "dim")]]
        return [heading, *pad(body, rows + 2)]
    shown = prediction.candidates[:rows]
    body = []
    for row, candidate in enumerate(shown):
        line = _candidate(candidate, column, width, longest)
        if row == chosen:
            word = [(text, f"bold reverse {model.family}") for text, _style in line[:2]]
            line = word + lines.restyle(line[2:], "bold on:panel")
        elif lit and (candidate.word, candidate.typed) == (lit.word, lit.typed):
            line = lines.restyle(line, "bold on:panel")
        body.append(line)
    if not shown:
        body = wrap(_("no word that it knows has a chance here"), width, "dim")
    other = max(0.0, 1 - sum(candidate.probability for candidate in shown))
    rest = spread([(_("(other)"), "dim")], [(percent(round(other, 6)), "dim")], width)
    rest = [(_("cosine: 1 is alike"), "dim")] if column.task == "vectors" else rest
    under = (sight(prediction, width), "dim") if with_sight else ("─" * width, "faint")
    return [heading, [under], *pad(body, rows), rest]


def sight(prediction: Prediction, width: int) -> str:
    """What the model sees of the text, if that is short, or else how much."""
    if prediction.task != "next-token" or not 0 < prediction.seen_tokens <= min(
        5, prediction.tokens - 1
    ):
        return how_much(prediction, width)
    room = width - cells(_("sees “{text}”", text=""))
    return _("sees “{text}”", text=lines.ending(prediction.seen.lstrip(" "), room))


def how_much(prediction: Prediction, width: int) -> str:
    seen, total = prediction.seen_tokens, prediction.tokens
    if prediction.task == "vectors":
        return _("nearest to “{text}”", text=prediction.seen)
    if not seen:
        return _("sees no text")
    if prediction.task == "fill" and seen == total:
        return _("sees both sides")
    if seen == total:
        return plural(total, "sees {count:,} token", "sees all {count:,} tokens")
    whole = _("sees {seen} of {total:,} tokens", seen=seen, total=total)
    return whole if cells(whole) <= width else _("last {seen} of {total:,}", seen=seen, total=total)


def begun(word: str, typed: int) -> str:
    """What is typed of a completion, with the mark that tells it from a next word."""
    return word[:typed] + "+" * bool(word[:typed].strip("·"))


def _candidate(candidate: Candidate, column: Column, width: int, longest: float) -> Line:
    word = token_label(candidate.word) if column.raw else candidate.word
    spelled = [(begun(word, candidate.typed), "dim"), (word[candidate.typed :], "")]
    if not candidate.adds and not column.raw and column.task == "next-token":
        spelled = [(_("end") if word == "</s>" else word, "dim italic")]
    if column.change:
        was = f"{percent(column.before[candidate]):>4}→" if candidate in column.before else ""
        figures = [(f" {was}", "dim"), *right(percent(candidate.probability), 4)]
        return spread(spelled, figures, width)
    shown = (
        f"{candidate.probability:.2f}"
        if column.task == "vectors"
        else percent(candidate.probability)
    )
    usual = min(16, max(9, width * 2 // 5))
    # A long word takes room from its bar, and then the bar is left out rather than drawn short.
    room = max(0, width - usual - 5)
    drawn, style = bar(candidate.probability / longest, room, column.heading.family)
    if width_of(spelled) > usual:
        return fit(spelled, width - 5) + right(shown, 5)
    figure = right(shown, min(5, width))
    return [*fit(spelled, min(usual, width - 5)), (drawn, style), *figure]


def draw_pin(column: Column, word: str, width: int) -> list[Line]:
    """A pinned word's probability and rank: on one line where there is room, else on two."""
    label, figures = word, "…" if column.task in ("next-token", "fill") else "—"
    if word in column.pins:
        label, found = column.pins[word]
        rank = f"#{found.rank:,}{'+' * found.at_least}" if found.rank else "#…"
        figures = f"{rank}  {fine_percent(found.probability)}" if found.probability else "0%"
    name = token_label(label) if column.raw else label
    if width >= ONE_LINE_PINS:
        return [spread([(name, column.heading.family)], [(" " + figures, "")], width)]
    return [left(name, width, column.heading.family), right(figures, width)]


def draw_guesses(guesses: Iterable[tuple[str, float]], width: int) -> Line:
    """Tokens in a row, each with its probability: as many as fit."""
    line: Line = []
    for label, probability in guesses:
        entry = [(" " + label, ""), (f" {percent(probability)} ", "dim")]
        if width_of(line + entry) > width:
            break
        line += entry
    return line
