"""Minimal pairs from a table: a good sentence and a bad one."""

import re
from difflib import SequenceMatcher
from itertools import batched
from pathlib import Path

from lmcore.errors import LmError
from lmcore.language import _
from lmcore.text.tables import FULL_STOP, NUMBER, Row, Table, column_named, read_table

_NOUN = "(?:sentences?|sent|form|version|example|text|的?句子?)"
_HEADING = rf"(?:{_NOUN}[-_ ]?)?(?:{{}})(?:[-_ ]?{_NOUN})?"

_GOOD = _HEADING.format("good|correct|right|grammatical|acceptable|正确|好")
_BAD = _HEADING.format("bad|wrong|incorrect|ungrammatical|unacceptable|错误|坏|病")
# BLiMP has plain headings. The others are those of RuBLiMP and CrowS-Pairs.
_HEADINGS = [(_GOOD, _BAD), ("source_sentence", "target_sentence"), ("sent_more", "sent_less")]
_CLIMP = ["", "0", "1", "2", "3"]  # a sentence a row: number, phenomenon, paradigm, sentence, label
_HEADING_WORD = re.compile(r"(?i)\b(sentence|version|option|variant|column|item|text)(\b|_)|句")
_NUMBERING = re.compile(r"\(?\d+[.)、](?!\d) *")


def read_pairs(
    path: Path, encoding: str | None = None, good: str | None = None, bad: str | None = None
) -> list[tuple[str, str]]:
    """`good` and `bad` name the columns, by heading or number, where the file does not."""

    def is_headings(cells: list[str]) -> bool:
        by_heading = [None if name and name.isdecimal() else name for name in (good, bad)]
        return cells == _CLIMP or _named_columns(cells, *by_heading) is not None

    table = read_table(path, encoding, is_headings)
    if not table.rows:
        raise LmError("{name} holds no pairs", name=table.name)
    if not table.headings and _begins_with_headings(table.rows):
        table = Table(table.name, table.rows[0].cells, table.rows[1:])
    columns = _named_columns(table.headings or [""] * table.width, good, bad)
    if not (columns or good or bad):
        columns = _sentence_columns(table)
    if not columns:
        problem = _("name two columns with --good and --bad; ") + table.describe_columns()
        raise LmError("{name}: {problem}", name=table.name, problem=problem)
    for row in table.rows:
        if len(row.cells) > table.width:  # as when a sentence holds the separator
            raise table.wrong(row, table.too_wide(row))
        for column in columns:
            if not row.cell(column):
                name = table.headings[column] if table.headings else column + 1
                raise table.wrong(row, _("no sentence in column {name}", name=name))
    sentences = [row.cells[column] for row in table.rows for column in columns]
    if len(sentences) % 2:
        raise table.wrong(table.rows[-1], _("this sentence has no partner"))
    if all(map(_NUMBERING.match, sentences[::2])):
        sentences = [s[n.end() :] if (n := _NUMBERING.match(s)) else s for s in sentences]
    # Linguists put a star before a bad sentence, which would decide the pair by itself.
    return [(a, b.removeprefix("*").lstrip()) for a, b in batched(sentences, 2, strict=True)]


def _named_columns(headings: list[str], good: str | None, bad: str | None) -> list[int] | None:
    def find(name: str | None, usual: str) -> int | None:
        if name:
            return column_named(headings, name)
        return next((n for n, h in enumerate(headings) if re.fullmatch(usual, h.lower())), None)

    for usual_good, usual_bad in _HEADINGS:
        first, second = find(good, usual_good), find(bad, usual_bad)
        if first is not None and second is not None and first != second:
            return [first, second]
    return None


def _sentence_columns(table: Table) -> list[int] | None:
    """Two columns, or one in which good and bad take turns, if the rest only number or label."""
    if table.headings == _CLIMP:
        labels = [row.cell(4) for row in table.rows]
        return [3] if {*labels[::2]} == {"1"} and {*labels[1::2]} == {"0"} else None
    if table.headings:
        return None
    cells = [[row.cell(n) for row in table.rows] for n in range(table.width)]
    # One of CLiMP's files has no headings, and the paradigm's name in every row.
    names = [c for c in cells if len(c) > 3 and len({*c}) == 1 and re.fullmatch(r"(?a)\w+", c[0])]
    numbers = [c for c in cells if all(map(NUMBER.fullmatch, c))]
    columns = [n for n, c in enumerate(cells) if any(c) and c not in names + numbers]
    return columns if len(columns) == 2 or (len(columns) == 1 and names) else None


def _begins_with_headings(rows: list[Row]) -> bool:
    """Among bare phrases: a row that speaks of sentences, or is the only one that is no pair."""
    if len(rows) < 2 or any(len(row.cells) < 2 for row in rows[:20]):
        return False
    pairs = [(row.cells[-2], row.cells[-1]) for row in rows[:20]]
    first, *rest = (SequenceMatcher(None, good, bad).ratio() for good, bad in pairs)
    named = all(_HEADING_WORD.search(cell) and len(cell.split()) < 3 for cell in pairs[0])
    capital, *other_capitals = (bad[:1].isupper() for _good, bad in pairs)
    stands_out = capital and not any(other_capitals)
    no_pair = first < (min(rest) if stands_out else min(0.5, min(rest) - 0.2))
    return not any(map(FULL_STOP.search, pairs[0])) and (named or no_pair)
