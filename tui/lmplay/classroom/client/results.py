"""How a question to the class looks, before and after its reveal, and a challenge's board."""

from bisect import bisect
from collections import Counter
from itertools import pairwise

from lmcore.language import _
from lmcore.text.percent import percent
from lmplay.classroom.client.challenges import describe
from lmplay.classroom.messages import Asking, Beat, Standings
from lmplay.drawing.lines import Line, bar, beside, cells, left, restyle, right, rule, wrap
from lmplay.lessons.answering import Answering, draw_question
from lmplay.lessons.questions import number_in, same_word

BINS = 8

type Row = tuple[str, float, bool]  # an answer, its share, and whether it is the right one


def draw_open(
    asking: Asking, form: Answering, students: int, can_answer: bool, width: int
) -> list[Line]:
    students = max(students, asking.answered)  # some who have answered may have left
    count = _("{count} of {students} have answered", count=asking.answered, students=students)
    drawn = bar(asking.answered / max(1, students), min(20, width // 4), "accent on:panel")
    lines = [[], *form.draw(width, can_answer), [], [drawn, (" " + count, "dim")], []]
    if asking.mine:
        mine = asking.question.spelled(asking.mine)
        lines += wrap(_("You answered “{answer}”. You can change it.", answer=mine), width, "good")
    return lines


def draw_answers(asking: Asking, width: int, height: int) -> list[Line]:
    question = asking.question
    true, mine = question.spelled(asking.right), question.spelled(asking.mine)
    lines = [[], *draw_question(question, width)]
    columns = [(_("The class ({count})", count=asking.answered), "rose", class_rows(asking))]
    for entry in asking.entries[: (width + 2) // 16 - 1]:
        rows = [(word, chance, same_word(word, true)) for word, chance in entry.guesses]
        columns.append((entry.title, entry.family, rows))
    wide, tall = min(90, (width + 2) // len(columns) - 2), max(1, height - len(lines) - 4)
    longest = max((share for *_heading, rows in columns for _a, share, _r in rows), default=1.0)
    blocks = [
        ([[(title, f"bold {style}")], *_bars(rows[:tall], longest or 1.0, style, wide)], wide)
        for title, style, rows in columns
    ]
    said = [_("You said: {answer}", answer=mine)] * bool(mine)
    said += [_("It is: {answer}", answer=true)] * bool(true)
    return [*lines, *beside(blocks), [], *wrap("   ".join(said), width, "good")]


def class_rows(asking: Asking) -> list[Row]:
    question, total = asking.question, max(1, asking.answered)
    if question.kind == "number":
        return _histogram(asking, total)
    counts = dict(asking.tally)
    answers = [str(number + 1) for number in range(len(question.choices))] or list(counts)
    return [
        (question.spelled(a), counts.get(a, 0) / total, same_word(a, asking.right)) for a in answers
    ]


def _histogram(asking: Asking, total: int) -> list[Row]:
    """Each number that was given; or, where there are many, runs of neighbouring ones."""
    counts = Counter[float]()
    for answer, count in asking.tally:
        counts[number_in(answer) or 0.0] += count
    true, numbers = number_in(asking.right), sorted(counts)
    if len(numbers) <= BINS:
        is_right = asking.question.is_right
        return [(f"{n:g}", counts[n] / total, is_right(str(n), asking.right)) for n in numbers]
    # The outermost tenth at each end goes into the end bins, so one wild answer flattens nothing.
    low, high = numbers[len(numbers) // 10 + 1], numbers[-2 - len(numbers) // 10]
    edges = [low + (high - low) * n / (BINS - 2) for n in range(BINS - 1)]
    labels = [f"< {low:.3g}", *(f"{a:.3g} – {b:.3g}" for a, b in pairwise(edges)), f"≥ {high:.3g}"]
    binned = Counter(bisect(edges, number) for number in counts.elements())
    marked = None if true is None else bisect(edges, true)
    return [(label, binned[n] / total, n == marked) for n, label in enumerate(labels)]


def _bars(rows: list[Row], longest: float, style: str, width: int) -> list[Line]:
    names = ["✓" * is_right + (_("end") if a == "</s>" else a) for a, _share, is_right in rows]
    margin = min(max(map(cells, names), default=0) + 1, max(7, width * 2 // 3))
    lines = []
    for name, (_answer, share, is_right) in zip(names, rows, strict=True):
        drawn = bar(share / longest, max(0, width - margin - 5), style)
        line = [*left(name, margin), drawn, *right(percent(share), 5)]
        lines.append(restyle(line, "bold on:panel") if is_right else line)
    return lines


def draw_standings(standings: Standings, me: str, width: int, height: int) -> list[Line]:
    lines = [rule(_("Challenge") if standings.is_open else _("The challenge has ended"), width)]
    lines += wrap(describe(standings.rules), width, "bold")
    unit = _("bits a byte saved") if isinstance(standings.rules, Beat) else _("bits a byte")
    room = max(2, height - len(lines) - 2)
    mine = [row for row in standings.ranked[room:] if row[1] == me]
    for place, name, attempt in standings.ranked[: room - len(mine)] + mine:
        line = [*right(f"{place} ", 4, "dim"), *left(name, 14, "bold" * (name == me))]
        lines.append(
            [*line, *right(f"{attempt.score:.3f}", 7, "accent"), ("  " + attempt.what, "")]
        )
    return [*lines, [(" " * 20 + unit if standings.ranked else _("No entries yet."), "dim")], []]
