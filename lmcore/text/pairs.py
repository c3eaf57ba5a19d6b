"""Files of minimal pairs: BLiMP's JSON Lines, or two columns with the good sentence first."""

import csv
import io
import re

import msgspec

from lmcore.errors import LmError
from lmcore.text.reading import Text

_HEADING = r"(sentence[_ ]?)?({})([_ ]sentence|句子?)?"
_GOOD = re.compile(_HEADING.format("good|correct|right|grammatical|acceptable|正确|好"))
_BAD = re.compile(_HEADING.format("bad|wrong|incorrect|ungrammatical|unacceptable|错误|坏|病"))
_STOP = re.compile(r"[.?!。？！]\W*$")

Rows = list[tuple[int, list[str]]]  # each line's number, and its cells


class _Blimp(msgspec.Struct):
    sentence_good: str
    sentence_bad: str


def read_pairs(text: Text) -> list[tuple[str, str]]:
    is_json = text.content.lstrip().startswith("{") or ".json" in text.name.lower()[-9:]
    numbered = _from_json(text) if is_json else _from_columns(text)
    for line, pair in numbered:
        if len(pair) != 2 or not all(pair):
            found = len(pair) if len(pair) > 2 else sum(map(bool, pair))
            raise LmError(f"{text.name}, line {line}: expected 2 sentences, found {found}")
    if not numbered:
        raise LmError(f"{text.name} holds no pairs")
    # Spreadsheets and web pages leave no-break spaces, which would decide a pair by themselves.
    return [(" ".join(good.split()), " ".join(bad.split())) for _, (good, bad) in numbered]


def _from_json(text: Text) -> Rows:
    pairs = []
    for number, line in enumerate(text.content.split("\n"), start=1):
        if line.strip():
            try:
                row = msgspec.json.decode(line, type=_Blimp)
            except msgspec.DecodeError as error:
                raise LmError(f"{text.name}, line {number}: {error}") from None
            pairs.append((number, [row.sentence_good.strip(), row.sentence_bad.strip()]))
    return pairs


def _from_columns(text: Text) -> Rows:
    rows = _rows(text, max("\t;|,", key=lambda separator: _fit(text, separator)))
    if (header := _header(rows)) is None:
        if rows and _has_other_headings(rows):
            raise LmError(f"{text.name}, line {rows[0][0]}: the headings must be good and bad")
        return rows
    at, columns = header  # what stands above a header is a title
    return [
        (line, [cells[c] if c < len(cells) else "" for c in columns] + cells[len(rows[at][1]) :])
        for line, cells in rows[at + 1 :]
    ]


def _fit(text: Text, separator: str) -> tuple[int, ...]:
    """Sentences hold commas too. The separator parts the most lines, and cuts no quotation."""
    rows = _rows(text, separator)
    parted = sum(len(cells) > 1 for _, cells in rows)
    cut_quotations = sum(cell.count('"') % 2 for _, cells in rows for cell in cells)
    return _header(rows) is not None, parted, separator == "\t", -cut_quotations


def _has_other_headings(rows: Rows) -> bool:
    """Whether the first row is unlike the rest: single words, or the only one with no full stop."""
    first, rest = rows[0][1], [cell for _, cells in rows[1:] for cell in cells]
    if all(re.fullmatch(r"[A-Za-z_]+\d*", cell) for cell in first) and " " in "".join(rest):
        return True
    return bool(rest) and all(map(_STOP.search, rest)) and not any(map(_STOP.search, first))


def _rows(text: Text, separator: str) -> Rows:
    lines, rows = io.StringIO(text.content), []
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        found = [(reader.line_num, cells) for cells in reader]
    except csv.Error:  # then its quotes belong to the sentences
        found = [
            (n, line.split(separator)) for n, line in enumerate(text.content.split("\n"), start=1)
        ]
    for line, cells in found:
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (line == 1 and cells[0].startswith("sep=")):  # Excel's note to itself
            rows.append((line, cells))
    return rows


def _header(rows: Rows) -> tuple[int, list[int]] | None:
    """Which row names the columns, and which columns are the good and the bad."""
    for at, (_, cells) in enumerate(rows[:10]):
        found = [
            [n for n, cell in enumerate(cells) if name.fullmatch(cell.lower())]
            for name in (_GOOD, _BAD)
        ]
        if all(found):
            return at, [columns[0] for columns in found]
    return None
