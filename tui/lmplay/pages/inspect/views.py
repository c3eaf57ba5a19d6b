"""The views of Inspect. A model gets the ones whose sites its forward pass has."""

from lmcore.inspection.trace import Trace
from lmplay.pages.inspect.attention import Attention
from lmplay.pages.inspect.counts import Counts
from lmplay.pages.inspect.gates import Gates
from lmplay.pages.inspect.influence import Influence
from lmplay.pages.inspect.lens import Lens
from lmplay.pages.inspect.listed import Lists
from lmplay.pages.inspect.router import Router
from lmplay.pages.inspect.view import View
from lmplay.pages.inspect.words import Words

VIEWS: list[View] = [
    Counts(),
    Lists(),
    Gates(),
    Router(),
    Attention(),
    Lens(),
    Influence(),
    Words(),
]


def views_of(trace: Trace) -> list[View]:
    return [view for view in VIEWS if view.fits(trace)]


def current_view(trace: Trace, name: str) -> View:
    """The named view, or else the model's most telling one."""
    views = views_of(trace)
    return next((view for view in views if view.name == name), views[0])
