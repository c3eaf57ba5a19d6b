"""Reading an ARPA file, as KenLM, SRILM and IRSTLM write them.

    \\data\\
    ngram 1=3
    ngram 2=1

    \\1-grams:
    -0.52   Sam   -0.30        a log10 probability, N words, and perhaps a back-off weight
    ...
    \\end\\
"""

import gzip
import re
import zlib
from array import array
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lmcore.errors import LmError
from lmcore.language import _
from lmcore.limits import MAX_LISTED, MAX_ORDER, MAX_VOCABULARY
from lmcore.models.ngram.listed import LOG_OF_ZERO, Entries
from lmcore.text.tokenizer import SPECIALS, UNKNOWN

LONGEST_LINE = 10_000  # bytes
MOST_IDLE_LINES = 1000  # of comments at the top, or of blank lines in a row
MISSING = -100.0  # KenLM's log10 probability for a special token that the file lacks
ROUNDING = 1e-3  # IRSTLM can write a log probability that is a little above 0
MOST_BACKOFF = 100.0  # SRILM's largest is 99.999
_COUNT = re.compile(rb"ngram\s+(\d{1,3})\s*=\s*(\d{1,18})")


class Arpa(NamedTuple):
    comments: bytes
    words: list[bytes]  # by token
    orders: list[Entries]
    missing: list[str]  # of the special tokens


class Lines:
    """The lines that are not blank, and the number of the last one read."""

    def __init__(self, source: Iterator[bytes]) -> None:
        self.number = 0
        self.rest = self._read(source)

    def _read(self, source: Iterator[bytes]) -> Iterator[bytes]:
        last = 0
        for self.number, line in enumerate(source, start=1):
            if len(line) == LONGEST_LINE or self.number - last > MOST_IDLE_LINES:
                raise self.wrong(_("this is not what an ARPA file holds"))
            if line := line.strip():
                last = self.number
                yield line

    def wrong(self, problem: str) -> LmError:
        return LmError("line {number:,}: {problem}", number=self.number, problem=problem)


def read_arpa(file: Path) -> Arpa:
    with file.open("rb") as plain:
        source = gzip.GzipFile(fileobj=plain) if plain.peek(2)[:2] == b"\x1f\x8b" else plain
        try:
            return _parse(Lines(iter(partial(source.readline, LONGEST_LINE), b"")))
        except EOFError, zlib.error, gzip.BadGzipFile:
            raise LmError("its gzip data is damaged or cut off") from None


def _parse(lines: Lines) -> Arpa:
    comments, counts = _comments(lines), []
    while declared := _COUNT.fullmatch(line := next(lines.rest, b"")):
        counts.append(int(declared[2]))
        if int(declared[1]) != len(counts):
            raise lines.wrong(_("expected ngram {n}=COUNT", n=len(counts)))
    _check_size(counts)

    tokens = {word.encode(): token for token, word in enumerate(SPECIALS)} | {b"<UNK>": UNKNOWN}
    words, orders = [word.encode() for word in SPECIALS], []
    for n, count in enumerate([*counts, None], start=1):
        heading = "\\end\\" if count is None else f"\\{n}-grams:"
        if line != heading.encode():
            raise lines.wrong(
                _("expected {heading}, by the counts at the top of the file", heading=heading)
            )
        if count is not None:
            orders.append(_section(lines, n, count, tokens, words))
            line = next(lines.rest, b"")
    while not len(orders[-1].ngrams):
        orders.pop()

    missing = np.setdiff1d(np.arange(len(SPECIALS)), orders[0].ngrams)
    added = Entries(missing[:, None], np.full(len(missing), MISSING), np.zeros(len(missing)))
    orders[0] = orders[0].followed_by(added)
    orders[-1].backoff[:] = 0  # the longest N-grams are never a context
    return Arpa(comments, words, orders, [SPECIALS[token] for token in missing])


def _comments(lines: Lines) -> bytes:
    comments = b""
    for line in islice(lines.rest, MOST_IDLE_LINES):
        line = line.removeprefix("\ufeff".encode())
        if line == b"\\data\\":
            return comments
        if line.startswith(b"mmap lm "):
            raise LmError("it is one of KenLM's binary files; give the ARPA file it was built from")
        if line.startswith((b"iARPA", b"qARPA", b"blmt", b"Qblmt")):
            raise LmError("it is in one of IRSTLM's own formats; compile-lm --text=yes makes ARPA")
        comments += line + b"\n"
    raise LmError("it has no \\data\\ line, so it is not an ARPA file, plain or in gzip")


def _check_size(counts: list[int]) -> None:
    if not counts or not counts[0]:
        raise LmError("it lists no words")
    for size, limit, what in (
        (len(counts), MAX_ORDER, _("orders")),
        (counts[0], MAX_VOCABULARY - len(SPECIALS), _("words")),
        (sum(counts), MAX_LISTED, "N-grams"),
    ):
        if size > limit:
            raise LmError(
                "it has {size:,} {what}, and the limit is {limit:,}",
                size=size,
                what=what,
                limit=limit,
            )


def _section(
    lines: Lines, n: int, count: int, tokens: dict[bytes, int], words: list[bytes]
) -> Entries:
    """Order 1 adds its words to `tokens` and `words`."""
    ngrams, log10, backoff = array("i"), array("f"), array("f")
    for line in islice(lines.rest, count):
        if line.startswith(b"\\"):
            break
        fields = line.split()
        try:
            [weight] = fields[n + 1 :] or [b"0"]
            chance, weight_log = float(fields[0]), float(weight)
            if len(fields) <= n or not (chance <= ROUNDING and weight_log <= MOST_BACKOFF):
                raise ValueError
        except ValueError:
            problem = _(
                "expected a log10 probability, a {n}-gram, and perhaps a back-off weight", n=n
            )
            raise lines.wrong(problem) from None
        if n == 1 and tokens.setdefault(fields[1], len(words)) == len(words):
            words.append(fields[1])
        try:
            ngrams.extend(map(tokens.__getitem__, fields[1 : n + 1]))
        except KeyError as error:
            word = error.args[0].decode(errors="replace")[:40]
            raise lines.wrong(_("“{word}” is not among the 1-grams", word=word)) from None
        log10.append(chance)
        backoff.append(weight_log)
    if len(log10) < count:
        raise lines.wrong(
            _(
                "the {n}-grams end after {found:,} of the {count:,} promised",
                n=n,
                found=len(log10),
                count=count,
            )
        )
    logs, weights = (np.nan_to_num(np.array(a), neginf=LOG_OF_ZERO) for a in (log10, backoff))
    return Entries(np.asarray(ngrams).reshape(-1, n), logs.clip(max=0), weights)
