"""Byte-pair encoding, replayed: how a word's letters were merged into its tokens.

Training made a token of the commonest pair of neighbours, again and again. Encoding repeats those
merges in the order in which they were learned, which is the order of the tokens' ids.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from lmcore.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Merged:
    tokens: tuple[int, ...]
    new: int | None = None  # the place of the token that this merge made; None before the first


@lru_cache(maxsize=8)
def _ids(tokenizer: Tokenizer) -> dict[bytes, int]:
    return {piece: token for token, piece in enumerate(tokenizer.pieces)}


def merges(tokenizer: Tokenizer, tokens: Sequence[int]) -> Iterator[Merged]:
    """From the smallest pieces to these tokens, one merge at a time."""
    if not tokenizer.has_merges:
        return
    ids = _ids(tokenizer)
    # No merge crossed from one of the final tokens to the next, so each is built by itself.
    groups = [_smallest(tokenizer, token) for token in tokens]
    yield Merged(tuple(token for group in groups for token in group))
    while options := [
        (ids[joined], number, at)
        for number, group in enumerate(groups)
        for at, pair in enumerate(pairwise(group))
        if (joined := tokenizer.spell(pair)) in ids
    ]:
        merged, number, at = min(options)
        groups[number][at : at + 2] = [merged]
        before = sum(map(len, groups[:number]))
        yield Merged(tuple(token for group in groups for token in group), before + at)


def _smallest(tokenizer: Tokenizer, token: int) -> list[int]:
    piece, ids = tokenizer.pieces[token], _ids(tokenizer)
    if tokenizer.merges_bytes:
        parts = [bytes([byte]) for byte in piece]
    else:
        parts = [character.encode() for character in piece.decode(errors="ignore")]
    is_built = tokenizer.kind == "bpe" and len(parts) > 1 and all(part in ids for part in parts)
    return [ids[part] for part in parts] if is_built else [token]
