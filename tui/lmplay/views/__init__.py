"""The views of Inspect. A model gets the ones whose sites its forward pass has."""

from lmcore.analysis.trace import Trace
from lmplay.views.attention import Attention
from lmplay.views.counts import Counts
from lmplay.views.gates import Gates
from lmplay.views.influence import Influence
from lmplay.views.lens import Lens
from lmplay.views.listed import Lists
from lmplay.views.router import Router
from lmplay.views.view import View
from lmplay.views.words import Words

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
