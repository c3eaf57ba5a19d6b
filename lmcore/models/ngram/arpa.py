"""Writing an N-gram in the ARPA format that KenLM and SRILM read.

A line holds an N-gram's full log10 probability, its tokens, and its back-off weight as a context.
"""

import re
from collections.abc import Iterator

import numpy as np

from lmcore.models.ngram.model import Ngram
from lmcore.models.protocol import Floats
from lmcore.text.tokenizer import SPECIALS, START, Tokenizer

LOG_OF_ZERO = -99.0  # the format's custom


def arpa_word(tokenizer: Tokenizer, token: int) -> str:
    """A token's name: different for every token, and without white space."""
    if token < len(SPECIALS):
        return SPECIALS[token]
    piece = tokenizer.pieces[token]
    if tokenizer.kind == "word":
        word = piece.decode()[1:]
        return "\\" + word if word.lstrip("\\") in (*SPECIALS, "<UNK>") else word
    if tokenizer.kind == "bpe" and token < len(SPECIALS) + 256:
        return f"<0x{piece[0]:02X}>"
    spelled = re.sub(r"[^\S ]|[▁\0]", lambda found: f"<U+{ord(found[0]):04X}>", piece.decode())
    return spelled.replace(" ", "▁")


def arpa_lines(model: Ngram, tokenizer: Tokenizer) -> Iterator[str]:
    size, order = model.shape.vocabulary, model.shape.order
    words = [arpa_word(tokenizer, token) for token in range(size)]
    yield "\\data\\"
    for n, table in enumerate(model.tables, start=1):
        yield f"ngram {n}={len(table.keys)}"
    if order == 1:
        yield "ngram 2=0"  # KenLM reads nothing below order 2

    names, probabilities = words, model.unigrams(top=order == 1)
    begins_part = np.arange(size) == START
    tails = np.zeros(size, np.int64)  # the row, one order down, of each N-gram less its first token
    for n in range(1, order + 1):
        if n == order:
            yield from _section(n, names, probabilities, None)
            break
        # A context is the longest in use at the top order, and where it begins with `<s>`.
        top = begins_part | (n + 1 == order)
        (top_own, top_backoff), (own, backoff) = model.weights(n, True), model.weights(n, False)
        backoff = np.where(top, top_backoff[:-1], backoff[:-1])
        yield from _section(n, names, probabilities, backoff)

        contexts, tokens = np.divmod(model.tables[n].keys, size)
        tails = model.tables[n - 1].find(tails[contexts] * size + tokens)
        own = np.where(top[contexts], top_own[:-1], own[:-1])
        probabilities = own + backoff[contexts] * probabilities[tails]
        names = [f"{names[c]} {words[t]}" for c, t in np.column_stack([contexts, tokens]).tolist()]
        begins_part = begins_part[contexts]
    if order == 1:
        yield "\n\\2-grams:"
    yield "\n\\end\\"


def _section(n: int, names: list[str], own: Floats, backoff: Floats | None) -> Iterator[str]:
    yield f"\n\\{n}-grams:"
    ends = [""] * len(names) if backoff is None else [f"\t{b:.7g}" for b in _log10(backoff)]
    for probability, name, end in zip(_log10(own), names, ends, strict=True):
        yield f"{probability:.7g}\t{name}{end}"


def _log10(values: Floats) -> list[float]:
    with np.errstate(divide="ignore"):
        return np.log10(values).clip(LOG_OF_ZERO, 0).tolist()
