"""How surprised a model is by each word of a text: -log2 of its probability, in bits."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from lmcore.card import Score
from lmcore.evaluation.scoring import Tally, bytes_to_score, parts_to_score, score_in_chunks
from lmcore.inference.reader import Reader
from lmcore.inference.words import word_spans
from lmcore.models.protocol import Floats
from lmcore.text.lookup import LookupTokenizer
from lmcore.text.normal import nfc
from lmcore.text.tokenizer import END, START, Tokenizer


@dataclass(frozen=True, eq=False)
class Surprisal:
    ends: Floats  # where each token ends, in characters; a part's `</s>` is half a one later
    bits: Floats
    score: Score


@dataclass(frozen=True)
class Word:
    start: int
    text: str  # empty for the end of a part
    bits: tuple[float, ...]  # for each model


def surprisal(reader: Reader, text: str, with_end: bool = True) -> Surprisal:
    """Places are counted in the text's composed form, here and in `line_up`."""
    tokenizer, cut, text = reader.bundle.tokenizer, reader.bundle.card.cut, nfc(text)
    reader.require("next-token", "fill")
    runs, ends, scores = [], [], []
    for first, end, closed in parts_to_score(text, reader.bundle.card, with_end):
        tokens = tokenizer.encode(text[first:end])
        runs.append([START, *tokens, *[END] * closed])
        ends += [first + at for at in _token_ends(tokenizer, tokens, text[first:end])]
        ends += [end + 0.5] * closed
    unknown = tokenizer.first_unknown(text if cut == "stream" else text.replace("\n", " "))
    tally = Tally(tokenizer, unknown)
    for packed, found in score_in_chunks(reader, runs):
        tally.add(packed, found)
        scores.append(found)
    bits = -np.concatenate([[], *scores]) / math.log(2)
    return Surprisal(np.array(ends, float), bits, tally.score(bytes_to_score(text, cut, with_end)))


def _token_ends(tokenizer: Tokenizer, tokens: list[int], text: str) -> Iterator[float]:
    if isinstance(tokenizer, LookupTokenizer):
        return iter(tokenizer.ends(text))
    # A character is counted at its first byte, so all its byte tokens end where it does.
    pieces = (tokenizer.pieces[token] for token in tokens)
    lengths = [sum(byte & 0xC0 != 0x80 for byte in piece) for piece in pieces]
    added = sum(lengths) - len(text)  # some guests put a space in front
    return (max(1, end - added) for end in accumulate(lengths))


def line_up(text: str, found: Sequence[Surprisal]) -> list[Word]:
    """Each word with the bits of its tokens and of the spaces before it. They sum to the totals.

    Where some model has a token across two words, the two are taken together.
    """
    text = nfc(text)
    cuts = np.array([end for _, end in word_spans(text)], float)
    for one in found:
        cuts = cuts[np.isin(cuts, one.ends)]
    for one in found:  # the ends of parts, and whatever follows the last word
        cuts = np.union1d(cuts, [*one.ends[one.ends % 1 > 0], *one.ends[-1:]])
    # One model's end of a part is set beside the line breaks that another predicts there.
    breaks = {gap.start(): gap.end() for gap in re.finditer(r"\n(?:\s*\n)?", text)}
    reach = [breaks.get(int(cut), cut) if cut % 1 else cut for cut in cuts.tolist()]
    slots = np.maximum.accumulate([0, *reach])[1:]
    bits = [np.bincount(slots.searchsorted(s.ends), s.bits, len(cuts)).tolist() for s in found]
    words, start = [], 0
    for cut, row in zip(cuts.tolist(), zip(*bits, strict=True), strict=True):
        piece = text[start : int(cut)]
        words.append(Word(start + len(piece) - len(piece.lstrip()), piece.strip() or piece, row))
        start = int(cut)
    return words
