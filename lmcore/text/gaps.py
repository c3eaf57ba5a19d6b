"""Gaps in a text, which are typed as `[MASK]`."""

import re

MASK = "[MASK]"
# As BERT spells it, as RoBERTa does, and as a Chinese keyboard types it.
_GAP = re.compile(r"\[mask\]|<mask>|【mask】", re.IGNORECASE)


def has_gap(text: str) -> bool:
    return bool(_GAP.search(text))


def around_gaps(text: str) -> list[str]:
    """The stretches before, between and after them."""
    return _GAP.split(text)


def filled(text: str, word: str) -> str:
    """With the word in its first gap. A token brings its own space, or joins the last word."""
    before, after = [*_GAP.split(text, maxsplit=1), ""][:2]
    if before.endswith(" "):
        return before[:-1] + word + after
    return before + (word.lstrip(" ") if has_gap(text) else word) + after
