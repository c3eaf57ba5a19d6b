"""An edit: one change to a model's forward pass. The weights are never touched."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from lmcore.models.shape import Smoothing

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
        held = f"{self.site.replace('_', ' ')} {layer}.{index} held at {self.value:g}"
        return {
            "silence_head": f"head {layer}.{index} silenced",
            "unscaled": "no ÷√d",
            "hold": f"unit {layer}.{index} silenced"
            if (self.site, self.value) == ("state", 0)
            else held,
            "ban_expert": f"expert {layer}.{index} banned",
            "force_expert": f"expert {layer}.{index} forced",
            "temperature": f"router temperature {self.value:g}",
            "top_k": f"top {self.value:g} experts",
            "order": f"order {self.value:g}",
            "smoothing": f"{self.smoothing} smoothing",
        }[self.kind]

    def rivals(self, other: "Edit") -> bool:
        """Whether the two set the same thing, so that only one can hold."""
        if self.kind in ("ban_expert", "force_expert") and other.kind in (
            "ban_expert",
            "force_expert",
        ):
            both_forced = self.kind == other.kind == "force_expert"
            return self.layer == other.layer and (self.index == other.index or both_forced)
        mine, theirs = ((e.kind, e.layer, e.index, e.site) for e in (self, other))
        return mine == theirs
