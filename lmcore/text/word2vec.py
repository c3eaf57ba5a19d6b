"""The word2vec text format: a line with the two sizes, then a word and its numbers on each line."""

import gzip
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lmcore.errors import LmError
from lmcore.limits import MAX_VOCABULARY
from lmcore.text.normal import nfc
from lmcore.text.reading import OPENERS, decode, read_bytes

_SIZES = re.compile(r"\s*(\d{1,12})[ \t]+(\d{1,6})\s*")
_ENTRY = re.compile(r"\s*\S+([ \t]+-?[\d.][\d.e+-]*){2,}\s*", re.IGNORECASE)  # GloVe has no sizes


def holds_vectors(file: Path) -> bool:
    """By its first line."""
    with suppress(OSError, EOFError, gzip.BadGzipFile, LmError):
        with OPENERS.get(file.suffix.lower(), open)(file, "rb") as opened:
            start = opened.read(40_000)
        first = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \r\n").splitlines()[:1]
        line = b"".join(first).decode(errors="replace")
        return bool(_SIZES.fullmatch(line) or _ENTRY.fullmatch(line))
    return False


def read_vectors(file: Path) -> tuple[list[str], NDArray[np.float32]]:
    """Of a word that is listed twice, the first vector is kept."""
    name, data = read_bytes(file)
    try:
        lines = enumerate(io.StringIO(decode(data, name).content), start=1)
    except LmError:
        raise LmError("it is not text; save word2vec's binary format as text first") from None
    found: dict[str, NDArray[np.float32]] = {}
    count, size, listed = None, 0, 0
    for number, line in ((n, line.strip(" \t\n")) for n, line in lines if line.strip()):
        if not size and (sizes := _SIZES.fullmatch(line)):
            count, size = int(sizes[1]), int(sizes[2])
            continue
        word, *rest = re.split(r"[ \t]+", line, maxsplit=1)
        try:
            vector = np.array("".join(rest).split(), np.float32)
        except ValueError:
            vector = np.array([np.nan], np.float32)
        size, listed = size or len(vector), listed + 1
        if len(vector) != size or not np.isfinite(vector).all():
            raise LmError(
                "line {number:,}: expected a word and {size} numbers", number=number, size=size
            )
        if listed > MAX_VOCABULARY - 3:
            raise LmError("it is over the limit of {limit:,} words", limit=MAX_VOCABULARY - 3)
        found.setdefault(nfc(word), vector)
    if not found or count not in (None, listed):
        raise LmError(
            "its first line promises {count:,} words, and it has {listed:,}",
            count=count or 1,
            listed=listed,
        )
    return list(found), np.stack(list(found.values()))


def vector_lines(words: Sequence[str], vectors: NDArray[np.floating]) -> Iterator[str]:
    yield f"{len(words)} {vectors.shape[1]}"
    numbers = " ".join(["%.9g"] * vectors.shape[1])  # enough digits for any 32-bit float
    for word, vector in zip(words, vectors, strict=True):
        yield f"{word} {numbers % tuple(vector.tolist())}"
