"""The words nearest to a word, or to a sum such as `king - man + woman` (Mikolov et al. 2013)."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lmcore.checking import check_range
from lmcore.errors import LmError
from lmcore.inference.candidates import Candidate, Prediction, likeliest
from lmcore.inference.healing import checked_prompt
from lmcore.inference.reader import Reader
from lmcore.limits import MAX_VOCABULARY
from lmcore.models.protocol import Floats
from lmcore.text.lookup import LookupTokenizer, TermTokenizer
from lmcore.text.tokenizer import SPECIALS

_SIGN = re.compile(r"\s*([-+−＋－])\s*")


@dataclass(frozen=True)
class Similar:
    word: str
    similarity: float  # the cosine


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


def unit_vectors(reader: Reader) -> Floats:
    """(V, D), each of length 1."""
    if getattr(reader.model, "may_change", False):
        _unit_vectors.cache_clear()
    return _unit_vectors(reader)


@lru_cache(maxsize=2)
def _unit_vectors(reader: Reader) -> Floats:
    if not hasattr(reader.model, "token_vectors") or reader.model.config.patch:
        raise LmError("{name} has no vectors", name=reader.bundle.name)
    return unit(reader.model.token_vectors())


def token_of(reader: Reader, word: str) -> int | None:
    tokenizer = reader.bundle.tokenizer
    if isinstance(tokenizer, LookupTokenizer):
        return tokenizer.ids.get(word) or tokenizer.ids.get(word.casefold().replace("’", "'"))
    tokens = tokenizer.encode_word(word)
    return tokens[0] if len(tokens) == 1 and tokens[0] >= len(SPECIALS) else None


def terms_of(reader: Reader, expression: str) -> list[tuple[int, int]]:
    """Each word's sign and token."""
    if token := token_of(reader, expression := expression.strip()):  # such as “e-mail”
        return [(1, token)]
    pieces, terms = ["+", *_SIGN.split(expression)], list[tuple[int, int]]()
    for sign, word in zip(pieces[::2], pieces[1::2], strict=True):
        if word and not (token := token_of(reader, word)):
            raise LmError(
                "{name} has no vector for “{word}”", name=reader.bundle.name, word=word[:40]
            )
        terms += [(1 if sign in "+＋" else -1, token)] if word and token else []
    if not terms:
        raise LmError("type a word, or a sum such as king - man + woman")
    return terms


def nearest(reader: Reader, terms: list[tuple[int, int]], top: int) -> dict[int, float]:
    """Cosines by token. The words asked about are left out: they would mostly come first."""
    table = unit_vectors(reader)
    cosines = table @ unit(np.sum([sign * table[token] for sign, token in terms], axis=0))
    ranks = cosines.astype(float) + 2
    ranks[[*range(len(SPECIALS)), *(token for _sign, token in terms)]] = 0
    return {token: float(cosines[token]) for token in likeliest(ranks, top)}


def similar(reader: Reader, expression: str, top: int = 10) -> list[Similar]:
    check_range("top", top, 1, MAX_VOCABULARY)
    unit_vectors(reader)
    found = nearest(reader, terms_of(reader, checked_prompt(expression)), top)
    return [Similar(reader.bundle.tokenizer.label(t).strip(), c) for t, c in found.items()]


def asked_about(text: str) -> str:
    """In a prompt: the sum that it is, or else its last word."""
    line = text.strip().rpartition("\n")[2][-200:]
    is_a_sum = not any(" " in piece for piece in _SIGN.split(line)) and _SIGN.search(line)
    return line if is_a_sum else ["", *TermTokenizer.split(line)][-1]


def similar_column(reader: Reader, text: str, top: int) -> Prediction:
    asked = text.strip() if token_of(reader, text.strip()) else asked_about(text)
    found = (Candidate(one.word, "", one.similarity) for one in similar(reader, asked, top))
    return Prediction(tuple(found), asked, 1, 1, "vectors")
