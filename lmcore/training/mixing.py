"""From a recipe's sources to parts of text: reading, reshaping, and holding some out."""

import re
from collections.abc import Iterator
from random import Random

from lmcore.errors import LmError
from lmcore.language import _
from lmcore.limits import MAX_BYTES
from lmcore.paths import user_path
from lmcore.text.builtin import builtin_at
from lmcore.text.normal import nfc
from lmcore.text.parts import Cut, cut_into_parts
from lmcore.text.reading import plain_line_ends, read_path, too_large
from lmcore.text.wrapping import unwrap
from lmcore.training.practice import PRACTICES
from lmcore.training.recipe import Source

TINY = 2000  # characters; below this, nothing is held out
MOST_HELD_OUT = 150_000  # characters
SLICE = 20_000  # characters; a stream is sampled in slices of this length


def read_source(source: Source, cut: Cut, encoding: str | None) -> tuple[list[str], str]:
    """The parts of a source, and a line that says what was read."""
    detail = ""
    if builtin := builtin_at(source.path):
        contents = [builtin.load()]
    elif source.path:
        texts, skipped = read_path(user_path(source.path), encoding)
        contents = [unwrap(text.content, cut) for text in texts]
        detail = _(", ") + _(" and ").join(sorted({text.encoding for text in texts}))
        detail += _(", {count} files", count=len(texts)) if len(texts) > 1 else ""
        if count := len(skipped):
            detail += _(
                ", {count} passed over as not text ({first})", count=count, first=skipped[0]
            )
    elif source.text.strip():
        contents = [unwrap(nfc(plain_line_ends(source.text)), cut)]
    else:
        raise LmError("the pasted text is empty")
    parts = cut_into_parts(("\n" if cut == "stream" else "\n\n").join(contents), cut)
    title, count = source.label, size(parts)
    if count > MAX_BYTES:
        raise too_large(title)
    return parts, _(
        "{title}: {count:,} characters{detail}", title=title, count=count, detail=detail
    )


def size(parts: list[str]) -> int:
    return sum(map(len, parts))


def hold_out(parts: list[str], most: int, whole_words: bool) -> tuple[list[str], list[str]]:
    """Set a tenth aside: parts drawn at random if there are many, else the end of the longest."""
    wanted = min(size(parts) - size(parts) * 9 // 10, most)
    chosen, held = set(), 0
    for index in Random(0).sample(range(len(parts)), min(len(parts), wanted)):
        if len(parts) >= 10 and held < wanted and held + len(parts[index]) <= 2 * wanted:
            chosen.add(index)
            held += len(parts[index])
    if held >= wanted / 2:
        kept = [part for index, part in enumerate(parts) if index not in chosen]
        return kept, [parts[index] for index in sorted(chosen)]
    longest = max(range(len(parts)), key=lambda index: len(parts[index]))
    text = parts[longest]
    at = max(len(text) - wanted, len(text) // 2)
    if whole_words:
        at -= len(re.split(r"\s", text[max(0, at - 100) : at])[-1]) % 100
    return [*parts[:longest], text[:at], *parts[longest + 1 :]], [text[at:]]


def reshape(parts: list[str], source: Source, cut: Cut) -> list[str]:
    """Apply a source's options. The draws are the same in every run."""
    random = Random(0)
    if source.paragraphs and cut == "documents":
        parts = [piece for part in parts for piece in _pieces(part, source.paragraphs, random)]
    for word, keep in source.thin.items():
        holds = re.compile(rf"(?<![A-Za-z]){re.escape(word)}(?![A-Za-z])").search
        parts = [part for part in parts if not holds(part) or random.random() < keep]
    if source.practice:
        parts = list(PRACTICES[source.practice](parts, random))
    if source.curl:
        parts = [curl_quotes(part) if random.random() < source.curl else part for part in parts]
    return parts


def _pieces(document: str, paragraphs: int, random: Random) -> Iterator[str]:
    lines, at = document.split("\n"), 0
    while at < len(lines):
        count = random.randint(1, 2 * paragraphs - 1)
        yield "\n".join(lines[at : at + count])
        at += count


def curl_quotes(text: str) -> str:
    text = re.sub(r"""(?<![^\s(\[—])"|(?<=[\s(\[—]')"(?=\w)""", "“", text).replace('"', "”")
    return re.sub(r"(?<![^\s(\[—“])'", "‘", text).replace("'", "’")


def sample(parts: list[str], share: float) -> list[str]:
    """An even sample of the parts, or of slices of the parts that are long."""
    if share >= 1:
        return parts
    step = max(1, min(SLICE, size(parts) // 20))
    slices = [part[at : at + step] for part in parts for at in range(0, len(part), step)]
    # Keep a slice each time the running share passes a whole number.
    return [s for n, s in enumerate(slices) if int((n + 1) * share) > int(n * share)] or slices[:1]


def repeated_share(train: list[str], valid: list[str]) -> float:
    """About how much of the held-out text is also in the training text, from 50 passages."""
    seen, held = "\n" + "\n".join(train) + "\n", "\n" + "\n".join(valid) + "\n"
    if size(valid) < 60 * len(valid):  # short parts count only when they are there whole
        passages = [f"\n{part}\n" for part in valid[:: -(-len(valid) // 50)]]
    else:
        held = held.strip("\n")
        passages = [held[at : at + 60] for at in range(0, len(held) - 59, len(held) // 50 + 1)]
    return sum(passage in seen for passage in passages) / max(1, len(passages))
