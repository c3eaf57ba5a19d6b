"""What a lesson can measure. `measuring.py` or `probing.py` has a function of each name."""

from collections.abc import Callable
from typing import NamedTuple

from lmcore.language import later
from lmplay.drawing.plain import count, fine_percent


class Kind(NamedTuple):
    shown: Callable[[float], str]
    needs: tuple[str, ...] = ()
    across: str = ""  # for a curve, what its x is
    logarithmic: tuple[bool, bool] = (False, False)  # its x and its y


_whole, _two, _three = "{:,.0f}".format, "{:.2f}".format, "{:.3f}".format


def _size(size: float) -> str:
    return f"{count(size)}B"


def _small(value: float) -> str:
    return f"{value:.2g}"


KINDS = {
    "probability": Kind(fine_percent, ("word",)),
    "token": Kind(fine_percent, ("word",)),
    "rank": Kind(_whole, ("word",)),
    "prefers": Kind(fine_percent, ("word", "other")),
    "shift": Kind(fine_percent, ("other",)),
    "sentence": Kind(fine_percent),
    "bits": Kind(_three),
    "accuracy": Kind(fine_percent),
    "recall": Kind("{:.1f}×".format, ("words", "other"), later("words in between")),
    "parameters": Kind(count),
    "active": Kind(count),
    "tokens": Kind(count),
    "minutes": Kind("{:.1f}".format),
    "setting": Kind("{:g}".format, ("word",)),
    "same_sources": Kind(_whole, ("other",)),
    "jump": Kind(fine_percent),
    "size": Kind(_size),
    "held_out": Kind(_three),
    "loss": Kind(_two),
    "latency": Kind("{:.1f} ms".format),
    "time": Kind("{:.0f} µs".format, ("word",), later("tokens")),
    "memory": Kind(_size, ("word",), later("tokens")),
    "zipf": Kind(_whole, (), later("rank"), (True, True)),
    "once": Kind(fine_percent),
    "unseen": Kind(fine_percent, (), "N"),
    "orders": Kind(_two, (), "N"),
    "cosine": Kind(_two, ("word", "other")),
    "neighbours": Kind(_whole, ("word", "other")),
    "likeness": Kind(_two, ("other",)),
    "gradient": Kind(_small, (), later("tokens back"), (False, True)),
    "steadiness": Kind(_two),
    "previous": Kind(_two),
    "induction": Kind(_two),
    "attention": Kind(fine_percent),
    "sharpness": Kind(fine_percent),
    "blockwise": Kind(_small),
    "busiest": Kind(fine_percent),
    "idlest": Kind(fine_percent),
    "favourite": Kind(fine_percent),
    "kept": Kind(_whole),
    "versions": Kind(_whole),
    "variety": Kind(fine_percent),
    "worksheet": Kind("{:.4f}".format, ("word",)),
}
