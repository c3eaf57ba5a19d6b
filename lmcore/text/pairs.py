"""Files of minimal pairs: BLiMP's JSON Lines, or two columns with the good sentence first."""

import csv
import io
import re

import msgspec

from lmcore.errors import LmError
from lmcore.text.reading import Text

_HEADING = r"(sentence[_ ]?)?({})([_ ]sentence|句子?)?"
_GOOD = re.compile(_HEADING.format("good|correct|right|grammatical|acceptable|正确"))
_BAD = re.compile(_HEADING.format("bad|wrong|incorrect|ungrammatical|unacceptable|错误"))


class _Blimp(msgspec.Struct):
    sentence_good: str
    sentence_bad: str


def read_pairs(text: Text) -> list[tuple[str, str]]:
    is_json = text.content.lstrip().startswith("{") or ".json" in text.name.lower()[-9:]
    numbered = _from_json(text) if is_json else _from_columns(text)
    for line, pair in numbered:
        if len(pair) != 2 or not all(pair):
            raise LmError(
                f"{text.name}, line {line}: expected 2 sentences, found {sum(map(bool, pair))}"
            )
    if not numbered:
        raise LmError(f"{text.name} holds no pairs")
    # Spreadsheets and web pages leave no-break spaces, which would decide a pair by themselves.
    return [(" ".join(good.split()), " ".join(bad.split())) for _, (good, bad) in numbered]


def _from_json(text: Text) -> list[tuple[int, list[str]]]:
    pairs = []
    for number, line in enumerate(text.content.split("\n"), start=1):
        if line.strip():
            try:
                row = msgspec.json.decode(line, type=_Blimp)
            except msgspec.DecodeError as error:
                raise LmError(f"{text.name}, line {number}: {error}") from None
            pairs.append((number, [row.sentence_good.strip(), row.sentence_bad.strip()]))
    return pairs


def _from_columns(text: Text) -> list[tuple[int, list[str]]]:
    """Sentences hold commas, so the separator is the one that most often gives two cells."""
    readings = [_rows(text, separator) for separator in "\t;|,"]
    rows = max(
        readings,
        key=lambda rows: (_header(rows) is not None, sum(len(cells) == 2 for _, cells in rows)),
    )
    if (header := _header(rows)) is None:
        if (
            rows
            and all(re.fullmatch(r"[A-Za-z_]+\d*", cell) for cell in rows[0][1])
            and " " in text.content
        ):
            raise LmError(f"{text.name}, line {rows[0][0]}: the headings must be good and bad")
        return rows
    at, columns = header  # what stands above a header is a title
    return [
        (line, [cells[c] if c < len(cells) else "" for c in columns] + cells[len(rows[at][1]) :])
        for line, cells in rows[at + 1 :]
    ]


def _rows(text: Text, separator: str) -> list[tuple[int, list[str]]]:
    reader, rows = (
        csv.reader(
            io.StringIO(text.content), delimiter=separator, skipinitialspace=True, strict=True
        ),
        [],
    )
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
        rows += [(line, cells)] if cells else []
    return rows


def _header(rows: list[tuple[int, list[str]]]) -> tuple[int, list[int]] | None:
    """Which row names the columns, and which columns are the good and the bad."""
    for at, (_, cells) in enumerate(rows[:10]):
        found = [
            [n for n, cell in enumerate(cells) if name.fullmatch(cell.lower())]
            for name in (_GOOD, _BAD)
        ]
        if all(found):
            return at, [columns[0] for columns in found]
    return None
