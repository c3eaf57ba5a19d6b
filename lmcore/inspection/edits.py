"""An edit: one change to a model's forward pass. The weights are never touched."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from lmcore.language import _, later
from lmcore.models.config import Smoothing

Index = Annotated[int, Meta(ge=0, le=100_000)]
Kind = Literal[
    "silence_head",
    "unscaled",
    "hold",
    "ban_expert",
    "force_expert",
    "temperature",
    "top_k",
    "order",
    "smoothing",
]
# One message, since a lone word such as "step" means something else in another place.
_SITES = later("forget gate|input gate|proposal|cell|output gate|step|keep|state")


def site_label(site: str) -> str:
    labels = dict(zip(_SITES.split("|"), _(_SITES).split("|"), strict=True))
    return labels.get(plain := site.replace("_", " "), plain)


class Edit(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Layers, heads, units and experts count from 0 here, and from 1 on the screen."""

    kind: Kind
    layer: Index = 0  # `unscaled`, `temperature` and `top_k` act in every layer
    index: Index = 0  # the head, unit or expert
    value: Annotated[float, Meta(ge=-1000, le=1000)] = 0.0
    site: str = "state"  # what `hold` holds at `value`; a state held at 0 is a silenced unit
    smoothing: Smoothing = "kneser-ney"

    def __str__(self) -> str:
        layer, index = self.layer + 1, self.index + 1
        held = _(
            "{site} {layer}.{index} held at {value:g}",
            site=site_label(self.site),
            layer=layer,
            index=index,
            value=self.value,
        )
        return {
            "silence_head": _("head {layer}.{index} silenced", layer=layer, index=index),
            "unscaled": _("no ÷√d"),
            "hold": _("unit {layer}.{index} silenced", layer=layer, index=index)
            if (self.site, self.value) == ("state", 0)
            else held,
            "ban_expert": _("expert {layer}.{index} banned", layer=layer, index=index),
            "force_expert": _("expert {layer}.{index} forced", layer=layer, index=index),
            "temperature": _("router temperature {value:g}", value=self.value),
            "top_k": _("top {value:g} experts", value=self.value),
            "order": _("order {value:g}", value=self.value),
            "smoothing": _("{smoothing} smoothing", smoothing=_(self.smoothing)),
        }[self.kind]

    def rivals(self, other: Edit) -> bool:
        """Whether the two set the same thing, so that only one can hold."""
        if self.kind in ("ban_expert", "force_expert") and other.kind in (
            "ban_expert",
            "force_expert",
        ):
            both_forced = self.kind == other.kind == "force_expert"
            return self.layer == other.layer and (self.index == other.index or both_forced)
        mine, theirs = ((e.kind, e.layer, e.index, e.site) for e in (self, other))
        return mine == theirs
