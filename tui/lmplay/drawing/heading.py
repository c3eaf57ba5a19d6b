"""What a model is called on screen, and its colour. Only its card is read."""

from collections.abc import Sequence
from typing import NamedTuple

from lmcore import store
from lmcore.errors import LmError
from lmcore.guests import PREFIX, is_guest
from lmcore.language import _, later
from lmcore.models.registry import family_of
from lmplay.drawing.plain import count
from lmplay.state.session import languages_of


class Heading(NamedTuple):
    title: str
    family: str  # which is also its colour
    detail: str = ""  # in English, since a heading outlasts a switch of language
    figures: dict[str, int] = {}  # for the {names} in `detail`
    problem: str = ""  # why its card cannot be read


def models_of(codes: Sequence[str]) -> str:
    """What the shipped models of these languages are called together."""
    names = {"en": _("English models"), "zh": _("Chinese models")}
    return _("mixed models") if codes[1:] else "".join(names.get(c, c) for c in codes)


def heading_of(name: str, others: tuple[str, ...] = ()) -> Heading:
    """A shipped model goes by its family, with its language if two are among `others`."""
    try:
        card = store.card_of(name)
    except LmError as error:
        return Heading(name, "bad", problem=str(error))
    if is_guest(name):
        title = name.removeprefix(PREFIX).rstrip("/").rpartition("/")[2]
        return Heading(title, "rose", later("guest"))
    family, config, title = family_of(card.family), card.config, name
    if name in store.shipped_names() and languages_of([name]):
        title = f"{name[:2]} " * (len(languages_of(others)) > 1) + _(family.title)
    if card.labels:
        return Heading(title, card.family, later("labels"))
    if card.sees_the_answer:
        return Heading("⚠ " + title, card.family, later("sees the answer"))
    if "counts" in family.parts:
        return Heading(title, card.family, f"N = {config.order}")
    if "experts" in family.parts:
        figures = {"top_k": config.top_k, "experts": config.experts}
        return Heading(title, card.family, later("{top_k} of {experts} experts"), figures)
    return Heading(title, card.family, count(card.parameters))
