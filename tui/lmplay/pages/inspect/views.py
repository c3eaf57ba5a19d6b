"""The list of Inspect's views. They are imported on first use, so that `--help` stays quick."""

from functools import cache
from pkgutil import resolve_name

lazy from lmcore.inspection.trace import Trace
lazy from lmplay.pages.inspect.view import View

# Each is file:Class. A model gets those that fit its forward pass, in this order.
VIEWS = [
    "why:Why",
    "flow:Flow",
    "tokenizer:Tokens",
    "counts:CountedNgram",
    "counts:ImportedNgram",
    "gates:Gates",
    "router:Router",
    "attention:Attention",
    "layers:Layers",
    "influence:Influence",
    "words:Words",
    "bag:BagOfWords",
    "vectors:WordVectors",
    "patches:Patches",
]
NAMES = list(dict.fromkeys(entry.partition(":")[0] for entry in VIEWS))


@cache
def all_views() -> list[View]:
    return [resolve_name(f"lmplay.pages.inspect.{entry}")() for entry in VIEWS]


def views_of(trace: Trace) -> list[View]:
    return [
        view for view in all_views() if view.has_tokens == trace.has_tokens and view.fits(trace)
    ]
