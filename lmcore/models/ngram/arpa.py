"""Writing an N-gram in the ARPA format that KenLM and SRILM read.

A line holds an N-gram's full log10 probability, its tokens, and its back-off weight as a context.
"""

import math
import re
from collections.abc import Iterator

import numpy as np

from lmcore.models.ngram.counted import Counted
from lmcore.models.ngram.listed import LOG_OF_ZERO, UNLISTED, Entries, Listed, spell_out
from lmcore.models.ngram.model import Ngram
from lmcore.models.protocol import Floats
from lmcore.text.lookup import MARKS, WordTokenizer
from lmcore.text.parts import Cut
from lmcore.text.tokenizer import SPECIALS, START, UNKNOWN, Tokenizer, Tokens

# ARPA takes a text to be lines of words. Any other way of reading is named in a comment.
COMMENT = "# lmplay: tokenizer {}, cut {}"
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


def arpa_words(tokenizer: Tokenizer) -> list[str]:
    """The tokens' names: all different, and without white space."""
    if isinstance(tokenizer, WordTokenizer):
        words = [*SPECIALS, *("\\" * (word in MARKS) + word for word in tokenizer.units)]
        # If a model has learned `<unk>` as a word, that is the one KenLM must find in a text.
        if literal := tokenizer.ids.get("<unk>"):
            words[UNKNOWN], words[literal] = words[literal], words[UNKNOWN]
        return words
    words = [*SPECIALS, *BYTES * (tokenizer.kind == "bpe")]
    for piece in tokenizer.pieces[len(words) :]:
        spelled = re.sub(r"[^\S ]|[▁\0]", lambda found: f"<U+{ord(found[0]):04X}>", piece.decode())
        words.append(spelled.replace(" ", "▁"))
    return words


def arpa_lines(model: Ngram, tokenizer: Tokenizer, cut: Cut = "lines") -> Iterator[str]:
    words, orders = np.array(arpa_words(tokenizer), object), _entries(model)
    if len(orders) == 1:  # KenLM reads nothing below order 2
        orders.append(Entries(np.zeros((0, 2), int), np.zeros(0), np.zeros(0)))
    if (tokenizer.kind, cut) != ("word", "lines"):
        yield COMMENT.format(tokenizer.kind, cut)
    yield "\\data\\"
    for n, entries in enumerate(orders, start=1):
        yield f"ngram {n}={len(entries.ngrams)}"
    for n, (ngrams, log10, backoff) in enumerate(orders, start=1):
        yield f"\n\\{n}-grams:"
        line = "{:.7g}\t{}" if n == model.config.order else "{:.7g}\t{}\t{:.7g}"
        spelled = map(" ".join, words[ngrams])
        yield from map(line.format, log10.tolist(), spelled, backoff.tolist(), strict=True)
    yield "\n\\end\\"


def _entries(model: Ngram) -> list[Entries]:
    if isinstance(model, Listed):
        return list(_all_listed(model))
    assert isinstance(model, Counted)
    orders = list(_smoothed(model))
    return orders if model.has_parts else list(_with_opening(model, orders))


def _all_listed(model: Listed) -> Iterator[Entries]:
    """KenLM wants every context listed, so any other gets the probability that it backs off to."""
    for ngrams, table in zip(spell_out(model.tables), model.tables, strict=True):
        log10, unlisted = table.log10.copy(), table.log10 == UNLISTED
        log10[unlisted] = _of_last(model, ngrams[unlisted])
        yield Entries(ngrams, log10, table.backoff)


def _smoothed(model: Counted) -> Iterator[Entries]:
    """Each order's probabilities with the lower orders mixed in, so that back-off finds them."""
    size, order = model.config.vocabulary, model.config.order
    probabilities = model.unigrams(top=order == 1)
    tails = np.zeros(size, np.int64)  # the row, one order down, of each N-gram less its first token
    *lower, highest = spell_out(model.tables)
    for n, ngrams in enumerate(lower, start=1):
        # A context is the longest in use at the top order, and where it begins with `<s>`.
        top = (ngrams[:, 0] == START) | (n + 1 == order)
        (top_own, top_backoff), (own, backoff) = model.weights(n, True), model.weights(n, False)
        backoff = np.where(top, top_backoff[:-1], backoff[:-1])
        yield Entries(ngrams, _log10(probabilities), _log10(backoff))

        contexts, tokens = np.divmod(model.tables[n].keys, size)
        tails = model.tables[n - 1].find(tails[contexts] * size + tokens)
        own = np.where(top[contexts], top_own[:-1], own[:-1])
        probabilities = own + backoff[contexts] * probabilities[tails]
    yield Entries(highest, _log10(probabilities), np.zeros(len(highest)))


def _with_opening(model: Counted, orders: list[Entries]) -> Iterator[Entries]:
    """A stream's first tokens have a short context, which is not the same as an unseen one.

    ARPA can say so by listing N-grams once more, after `<s>`. Kneser-Ney treats the first token
    differently, and add-k every token until the context is full.
    """
    add_k = model.config.smoothing == "add-k"
    yield orders[0]
    for n in range(1, len(orders)):
        ngrams, log10, backoff = orders[n]
        kept = ngrams[:, 0] != START
        entries = Entries(ngrams[kept], log10[kept], backoff[kept])
        if n == 1 or add_k:
            inner = orders[n - 1].ngrams[:, 0] != START
            shorter = orders[n - 1].ngrams[inner]
            weights = model.weights(n, True)[1][:-1][inner] if add_k else np.ones(len(shorter))
            opened = np.insert(shorter, 0, START, axis=1)
            yield Entries(opened, _of_last(model, shorter), _log10(weights)).followed_by(entries)
        else:
            yield entries


def _of_last(model: Ngram, ngrams: Tokens) -> Floats:
    """The log10 probability of each N-gram's last token, were its others all that is known."""
    rows, n = ngrams.shape
    found = model.log_probabilities(ngrams.ravel(), np.tile(np.arange(n), rows))
    return (found[n - 1 :: n] / math.log(10)).clip(min=LOG_OF_ZERO)


def _log10(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log10(values).clip(LOG_OF_ZERO, 0)
