"""CSV, TSV, spreadsheets, JSON and JSON Lines as rows under headings."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from statistics import mean, mode
from typing import Any, NamedTuple

import msgspec
lazy import python_calamine

from lmcore.errors import LmError
from lmcore.language import _
from lmcore.text.normal import nfc
from lmcore.text.reading import ZIP, cannot_read, check_archive, decode, read_bytes

NUMBER = re.compile(r"[(#]?\d+[.)、]?")
FULL_STOP = re.compile(r"[.?!。？！]\W*$")
TOP = 10  # rows in which to look for the headings
SAMPLE = 50_000  # characters that decide the separator
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_ABOVE_JSON = re.compile(r'(?:.*\n){0,3}?(?=\s*(?:\{\s*"|\[\s*[\[{"\]]))')  # a title or comment
_JSON_LINES = re.compile(r"\s*+.*[}\]][^\S\n]*\n\s*[{\[]")  # one item closes, the next opens
_NO_ROW = re.compile(r'\A"?sep=.*|^```\w*$', re.MULTILINE)  # Excel's note, and Markdown's fences
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|\x00")  # colour codes and padding

type IsHeadings = Callable[
    [list[str]], bool
]  # whether a row holds the headings that are looked for


class Row(NamedTuple):
    line: int  # from 1: the file's line, the sheet's row or the array's item
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    name: str
    headings: list[str]  # empty if it has none
    rows: list[Row]

    @cached_property  # it is asked for at every row
    def width(self) -> int:
        parted = [len(row.cells) for row in self.rows if len(row.cells) > 1]
        return len(self.headings) or mode(parted or [1])

    def wrong(self, row: Row, problem: str) -> LmError:
        return LmError(
            "{name}, line {line}: {problem}", name=self.name, line=row.line, problem=problem
        )

    def too_wide(self, row: Row) -> str:
        return _("expected {width} columns, found {found}", width=self.width, found=len(row.cells))

    def describe_columns(self) -> str:
        names = self.headings or self.rows[0].cells
        listed = ", ".join(f"{n} “{name[:30]}”" for n, name in enumerate(names[:20], start=1))
        if self.headings:
            return _("its columns are {listed}", listed=listed)
        return _("its columns begin {listed}", listed=listed)


def column_named(headings: list[str], name: str) -> int | None:
    """A column by its heading, in any case, or else by its number from 1."""
    folded = [heading.casefold() for heading in headings]
    if name.strip().casefold() in folded:
        return folded.index(name.strip().casefold())
    return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= len(headings) else None


def read_table(path: Path, encoding: str | None, is_headings: IsHeadings) -> Table:
    return parse_table(*read_bytes(path), encoding, is_headings)


def parse_table(name: str, data: bytes, encoding: str | None, is_headings: IsHeadings) -> Table:
    """The headings are the row that `is_headings` accepts, or else a first row unlike the rest."""
    if data.startswith((ZIP, _OLD_EXCEL)):
        sheets = _sheets(data, name) or [[]]
        rows = max(sheets, key=lambda s: (_headings_at(s, is_headings) is not None, len(s)))
    elif above := _ABOVE_JSON.match(text := _NO_ROW.sub("", decode(data, name, encoding).content)):
        items = _json_items("\n" * above[0].count("\n") + text[above.end() :], name)
        if items and all(isinstance(item, dict) for _, item in items):
            keys = list(dict.fromkeys(chain.from_iterable(item for _, item in items)))
            rows = [Row(line, [_text(item.get(key)) for key in keys]) for line, item in items]
            return Table(name, keys, rows)
        rows = _tidy([(n, item if isinstance(item, list) else [item]) for n, item in items])
    else:
        rows = _split(text, max("\t;|,", key=lambda mark: _fit(text[:SAMPLE], mark, is_headings)))
    if (at := _headings_at(rows, is_headings)) is None:
        while len(rows) > 1 and _is_title(rows):
            rows = rows[1:]
        if not _has_headings(rows):
            return Table(name, [], rows)
        at = 0
    return Table(name, rows[at].cells, rows[at + 1 :])


def _headings_at(rows: list[Row], is_headings: IsHeadings) -> int | None:
    return next((at for at, row in enumerate(rows[:TOP]) if is_headings(row.cells)), None)


def _is_title(rows: list[Row]) -> bool:
    """A line above the table: a single cell, or words with commas that stand apart."""
    first, second, *rest = rows[:3]
    apart = second.line > first.line + 1 and (not rest or rest[0].line == second.line + 1)
    if first.line > TOP or len(rows[-1].cells) < 2:
        return False
    if len(first.cells) == 1:
        return apart or not FULL_STOP.search(first.cells[0])
    return apart and " " in first.cells[0] and not any(map(FULL_STOP.search, first.cells))


def _has_headings(rows: list[Row]) -> bool:
    """Whether the first row is unlike the others: it lacks their numbers, stops or spaces."""
    if len(rows) < 2:
        return False
    first, rest = rows[0].cells, rows[1:50]
    columns = [(top, [row.cell(n) for row in rest]) for n, top in enumerate(first)]
    if any(not NUMBER.fullmatch(top) and all(map(NUMBER.fullmatch, c)) for top, c in columns):
        return True
    return not any(map(FULL_STOP.search, first)) and any(
        mean(bool(FULL_STOP.search(cell)) for cell in cells) > 0.5
        or (" " not in "".join(first) and all(" " in cell for cell in cells))
        for _, cells in columns
    )


def _sheets(data: bytes, name: str) -> list[list[Row]]:
    if data.startswith(ZIP):
        check_archive(data, name)
    try:
        book = python_calamine.load_workbook(io.BytesIO(data))
        sheets = (book.get_sheet_by_name(s, load_merged_cells=False) for s in book.sheet_names)
        return [_tidy(enumerate(sheet.to_python(skip_empty_area=False), 1)) for sheet in sheets]
    except python_calamine.CalamineError as error:
        raise LmError(cannot_read(name, error)) from None


def _json_items(text: str, name: str) -> list[tuple[int, Any]]:
    """The lines of JSON Lines, or the items of an array, which may stand inside an object."""
    lines = [(n, line) for n, line in enumerate(text.split("\n"), start=1) if line.strip()]
    by_line = _JSON_LINES.match(text) is not None
    items = []
    for number, source in lines if by_line else [(1, text)]:
        try:
            items.append((number, msgspec.json.decode(source)))
        except (msgspec.DecodeError, RecursionError) as error:
            where = _("{name}, line {line}", name=name, line=number) if by_line else name
            raise LmError("{name}: {problem}", name=where, problem=error) from None
    if not by_line:
        whole = items[0][1]
        for value in whole.values() if isinstance(whole, dict) else [whole]:
            if isinstance(value, list) and value and isinstance(value[0], dict | list):
                return list(enumerate(value, start=1))
    return items


def _fit(text: str, separator: str, is_headings: IsHeadings) -> tuple[int, ...]:
    """Sentences hold commas too. The separator parts the most lines, and cuts no quotation."""
    rows = _split(text, separator)
    has_headings = _headings_at(rows, is_headings) is not None
    parted = sum(len(row.cells) > 1 for row in rows)
    # A title may hold a comma where it holds no tab.
    tabs = separator == "\t" and parted > len(rows) / 2
    cut_quotations = sum(cell.count('"') % 2 for row in rows for cell in row.cells)
    return has_headings, tabs, parted, separator == "\t", -cut_quotations


def _split(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return _tidy([(reader.line_num, cells) for cells in reader])
    except csv.Error:  # then its quotes belong to the sentences
        return _tidy([(n, line.split(separator)) for n, line in enumerate(text.split("\n"), 1)])


def _tidy(found: Iterable[tuple[int, Sequence[object]]]) -> list[Row]:
    """Without empty cells at the end of a row, empty rows, or a rule under the headings."""
    rows = [Row(line, [_text(value) for value in values]) for line, values in found]
    for row in rows:
        while row.cells and not row.cells[-1]:
            row.cells.pop()
    return [row for row in rows if "".join(row.cells).strip("-:")]


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():  # a spreadsheet has no whole numbers
        value = int(value)
    # Spreadsheets and web pages leave no-break spaces, and JSON's escapes hide accents from NFC.
    return "" if value is None else nfc(" ".join(_UNSEEN.sub("", str(value)).split()))
