"""Labelled texts from a table, to train a classifier on."""

import re
from collections import Counter
from statistics import mean
from typing import NamedTuple
from unicodedata import normalize

from lmcore.errors import LmError
from lmcore.language import _
from lmcore.limits import MAX_LABELS, MAX_PROMPT
from lmcore.text.tables import NUMBER, Table, column_named, parse_table

_TEXT = (
    r"texts?|reviews?|review[ _]text|sentences?|comments?|content|message|tweet|文本|评论|内容|句子"
)
_LABEL = r"labels?|class|category|sentiment|polarity|target|标签|类别|分类|情感"
LONGEST_LABEL = 60  # characters


class Example(NamedTuple):
    text: str
    label: str


def read_labelled(
    name: str, data: bytes, encoding: str | None, text: str | None, label: str | None
) -> list[Example]:
    """`text` and `label` name the columns, by heading or number, where the table is not plain."""

    def is_headings(cells: list[str]) -> bool:
        wanted = [n if n and not n.isdecimal() else None for n in (text, label)]
        return None not in map(_named, [cells] * 2, wanted, (_TEXT, _LABEL), strict=True)

    table = parse_table(name, data, encoding, is_headings)
    if not table.rows:
        raise LmError("{name} has no rows", name=name)
    at_text, at_label = _columns(table, text, label)
    rows = [row for row in table.rows if row.cells != table.headings]  # files that were joined
    others = Counter(row.cell(at_label).casefold() for row in rows[1:])
    if not table.headings and rows[0].cell(at_label).casefold() not in others:
        rows = rows[min(others.values(), default=0) > 1 :]  # a label of its own: it is a heading
    for row in rows:
        if len(row.cells) > table.width:
            hint = _("; a text that holds the separator needs quotes")
            raise table.wrong(row, table.too_wide(row) + hint)
        for column, most in (at_text, MAX_PROMPT), (at_label, LONGEST_LABEL):
            if not 0 < len(row.cell(column)) <= most:
                what = _("the text") if column == at_text else _("the label")
                long = _("{what} is over {most:,} characters", what=what, most=most)
                raise table.wrong(
                    row, long if row.cell(column) else _("{what} is empty", what=what)
                )
    return [Example(row.cells[at_text], row.cells[at_label]) for row in rows]


def with_one_spelling(examples: list[Example], known: list[str]) -> list[Example]:
    """`Positive.` and `positive` are one label, spelled as it is known or else as it mostly is."""
    usual: dict[str, str] = {}
    spelled = {
        label: usual.setdefault(normalize("NFKC", label).casefold().rstrip(".。"), label)
        for label in (*known, *dict(Counter(e.label for e in examples).most_common()))
    }
    return [Example(text, spelled[label]) for text, label in examples]


def labels_of(examples: list[Example]) -> list[str]:
    labels = sorted({example.label for example in examples})
    if len(labels) < 2:
        raise LmError("every row has the label “{label}”; a classifier needs two", label=labels[0])
    if len(labels) > MAX_LABELS:
        sizes = {"count": len(labels), "limit": MAX_LABELS}
        raise LmError("there are {count:,} different labels; the limit is {limit}", **sizes)
    return labels


def _named(headings: list[str], name: str | None, usual: str) -> int | None:
    if name:
        return column_named(headings, name)
    found = [n for n, heading in enumerate(headings) if re.fullmatch(usual, heading, re.I)]
    return found[0] if len(found) == 1 else None


def _columns(table: Table, text: str | None, label: str | None) -> tuple[int, int]:
    """By name; or else the one column of long, varied cells, and the one of few short ones."""
    headings = table.headings or [""] * table.width
    at_text, at_label = _named(headings, text, _TEXT), _named(headings, label, _LABEL)
    cells = {n: [row.cell(n) for row in table.rows[:2000]] for n in range(table.width)}
    free = {n: c for n, c in cells.items() if n not in (at_text, at_label) and any(c)}
    wordy = {n: mean(map(len, c)) for n, c in free.items() if not all(map(NUMBER.fullmatch, c[1:]))}
    if at_text is None and not text and wordy:
        longest = max(wordy, key=wordy.__getitem__)
        if all(size < wordy[longest] / 1.5 for n, size in wordy.items() if n != longest):
            at_text = longest
    if at_label is None and not label:
        rest = [n for n in free if n != at_text]
        few = [n for n in rest if 1 < len(set(free[n])) <= min(MAX_LABELS, len(free[n]) / 2 + 1)]
        at_label = next((found[0] for found in (rest, few) if len(found) == 1), None)
    if at_text is None or at_label is None or at_text == at_label:
        names = {"name": table.name, "columns": table.describe_columns()}
        raise LmError("{name}: name its text column and its label column; {columns}", **names)
    return at_text, at_label
