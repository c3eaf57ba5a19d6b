"""How well a model predicts a text, a chunk at a time, so that memory does not grow with it."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from lmcore.card import Card, Score
from lmcore.errors import LmError
from lmcore.evaluation.pseudo import pseudo_scores
from lmcore.inference.reader import Reader, check_cancelled
from lmcore.inference.words import tail_of
from lmcore.language import _
from lmcore.models.protocol import Floats
from lmcore.text.normal import nfc
from lmcore.text.parts import Cut, count_bytes, part_spans
from lmcore.text.tokenizer import END, START, UNKNOWN, Tokenizer, Tokens

CHUNK = 8192  # tokens
SLICE = 8192  # characters that are tokenised at once


@dataclass
class Tally:
    """Running totals, which end as a `Score`."""

    tokenizer: Tokenizer
    first_unknown: str = ""  # the first unknown word or character, to be blamed by name
    tokens: int = 0
    unknown: int = 0
    nats: float = 0.0
    impossible: str | None = None

    def add(self, packed: Tokens, scores: Floats) -> None:
        """`scores` belong to the last tokens of `packed`, leaving out every `<s>`."""
        places = np.flatnonzero(packed != START)[::-1][: len(scores)][::-1]
        self.tokens += len(scores)
        self.unknown += int(np.count_nonzero(packed[places] == UNKNOWN))
        self.nats -= float(scores.sum(dtype=np.float64))
        if not self.impossible and len(zeros := places[np.isneginf(scores)]):
            tokens = packed[max(0, zeros[0] - 5) : zeros[0] + 1].tolist()
            *labels, word = self.tokenizer.labels(tokens)
            word = self.first_unknown or word if tokens[-1] == UNKNOWN else word
            token, before = word.strip() or word, "".join(labels).strip()
            self.impossible = _("“{token}” after “{before}”", token=token, before=before)

    def score(self, text_bytes: int) -> Score:
        if not self.tokens or not math.isfinite(self.nats):
            return Score(self.tokens, self.unknown, None, None, None, self.impossible)
        loss = self.nats / self.tokens
        perplexity = math.exp(loss) if loss < 700 else None
        bits_per_byte = self.nats / math.log(2) / text_bytes
        return Score(self.tokens, self.unknown, loss, perplexity, bits_per_byte)


def cut_alike(cards: Iterable[Card]) -> bool:
    """Whether these models' scores may count the end of a text, and still be set side by side.

    A stream model never predicts an end, where another may pay twenty bits for it.
    """
    return len({card.cut for card in cards}) <= 1


def parts_to_score(text: str, card: Card, with_end: bool) -> Iterator[tuple[int, int, bool]]:
    """Where each part lies, and whether `</s>` follows it."""
    last = len(text) if with_end else len(text.rstrip())
    for first, end in part_spans(text, card.cut):
        yield first, min(end, last), card.has_ends and (with_end or end < last)


def bytes_to_score(text: str, cut: Cut, with_end: bool) -> int:
    """Without the end, all models stop at the same character and divide by the same bytes."""
    if with_end:
        return sum(count_bytes([text[first:end]], cut) for first, end in part_spans(text, cut))
    return len(text.rstrip().encode())


def score(
    reader: Reader,
    text: str,
    on_progress: Callable[[float], object] = lambda _: None,
    with_end: bool = True,
) -> Score:
    """Cut the text as the model's training text was cut, and score every token of it."""
    bundle, tally, text = reader.bundle, Tally(reader.bundle.tokenizer), nfc(text)
    reader.require("next-token", "fill")

    def runs() -> Iterator[list[int]]:
        for first, end, closed in parts_to_score(text, bundle.card, with_end):
            yield [START]
            for at, piece in _slices(text, first, end, bundle.tokenizer):
                tally.first_unknown = tally.first_unknown or bundle.tokenizer.first_unknown(piece)
                yield bundle.tokenizer.encode(piece)
                on_progress(at / len(text))
            yield [END] * closed

    for packed, scores in score_in_chunks(reader, runs()):
        tally.add(packed, scores)
    if not tally.tokens:
        raise LmError("there is no text to score")
    return tally.score(bytes_to_score(text, bundle.card.cut, with_end))


def _slices(text: str, at: int, end: int, tokenizer: Tokenizer) -> Iterator[tuple[int, str]]:
    """A long part in slices, cut where no token could cross."""
    while at < end:
        piece = text[at : min(end, at + SLICE) if tokenizer.cuts_anywhere else end]
        if at + len(piece) < end:
            last = re.split(r"(?=\s)", piece)[-1] if tokenizer.kind == "word" else tail_of(piece)
            last_word = len(piece) - len(last)
            piece = piece[:last_word].rstrip(" ") or piece if last_word > 0 else piece
        at += len(piece)
        yield at, piece


def score_in_chunks(reader: Reader, runs: Iterable[list[int]]) -> Iterator[tuple[Tokens, Floats]]:
    """Chunks of tokens, with the log-probabilities of those that are new in each.

    A chunk begins with the window that its first new token is predicted from, so the numbers are
    those of one pass.
    """
    if reader.bundle.card.task == "fill":
        yield from pseudo_scores(reader, runs)
        return
    buffer: list[int] = []
    old = 1  # tokens at the front that are only there as context

    def scored(count: int) -> tuple[Tokens, Floats]:
        check_cancelled()
        packed = np.array(buffer[:count])
        scores = reader.model.score(packed, reader.tap)
        return packed, scores[len(scores) - np.count_nonzero(packed[old:] != START) :]

    for run in runs:
        buffer += run
        while len(buffer) >= old + CHUNK:
            packed, scores = scored(old + CHUNK)
            yield packed, scores
            began = int(np.flatnonzero(packed == START).max(initial=0))
            dropped = began + reader.first_seen(len(packed) - began)
            del buffer[:dropped]
            old = len(packed) - dropped
    if len(buffer) > old:
        yield scored(len(buffer))
