"""An edit: one change to a model's forward pass, such as the ablation of a head.

It acts through the tap, so the weights are never touched.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace
lazy import numpy as np

from lmcore.checking import check_fields
from lmcore.errors import LmError
from lmcore.language import _, later
from lmcore.models.config import Smoothing
lazy from lmcore.models.ngram.counted import Counted
lazy from lmcore.models.ngram.model import Ngram
lazy from lmcore.models.orderless import Orderless
lazy from lmcore.models.protocol import HasVectors, Model
lazy from lmcore.models.tap import Tap

Index = Annotated[int, Meta(ge=0, le=100_000)]
Kind = Literal[
    "silence_head",
    "silence_mlp",
    "silence_time",
    "unscaled",
    "hold",
    "ban_expert",
    "force_expert",
    "temperature",
    "top_k",
    "order",
    "smoothing",
]
ROUTING = "ban_expert", "force_expert"
FAR = 1e4  # a logit this much lower has a softmax of exactly 0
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
            "silence_mlp": _("MLP {layer} silenced", layer=layer),
            "silence_time": _("attention across time silenced"),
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
        if self.kind in ROUTING and other.kind in ROUTING:
            both_forced = self.kind == other.kind == "force_expert"
            return self.layer == other.layer and (self.index == other.index or both_forced)
        mine, theirs = ((e.kind, e.layer, e.index, e.site) for e in (self, other))
        return mine == theirs

    @property
    def target(self) -> str:
        """The site that it changes."""
        sites = {
            "silence_head": "mix",
            "unscaled": "scale",
            "hold": self.site,
            "top_k": "top_k",
            "silence_mlp": "feed_forward_output",
            "silence_time": "time_output",
        }
        return sites.get(self.kind, "router_logits")

    def change(self, values: Any) -> Any:
        """What the pass carries on with, in place of the site's values."""
        match self.kind:
            case "unscaled":
                return 1.0
            case "top_k":
                return int(self.value)
            case "temperature":
                return values / self.value
        changed = values.clone()
        match self.kind:
            case "silence_head":
                changed[:, self.index] = 0
            case "silence_mlp" | "silence_time":
                changed[:] = 0
            case "hold":
                changed[..., self.index] = self.value
            case "ban_expert":
                changed[..., self.index] = -FAR
            case "force_expert":
                changed[..., : self.index] = changed[..., self.index + 1 :] = -FAR
        return changed

    def applied_to(self, model: Model, tap: Tap) -> tuple[Model, Tap]:
        """The model to run, and the tap to run it with."""
        check_fields(self)
        if isinstance(model, Ngram):
            return self._recounted(model), tap
        if isinstance(model, Orderless):
            raise LmError("this model cannot have {edit}", edit=self)
        if not isinstance(model, HasVectors):
            raise LmError(
                "of the guests, only the GPT-2, Llama, BERT and ViT families can be edited"
            )
        probe = Tap()
        model.predict(
            np.zeros((1, model.config.context if model.config.patch else 1), int), None, probe
        )
        everywhere = self.kind in ("unscaled", "temperature", "top_k", "silence_time")
        for layer in range(model.config.layers) if everywhere else [self.layer]:
            site = probe.sites.get(name := f"{layer}.{self.target}")
            if not (site and self._fits(site.axes, site.array().shape, model.config.experts)):
                raise LmError("this model cannot have {edit}", edit=self)
            tap = tap.editing(name, self.change)
        return model, tap

    def _fits(self, axes: tuple[str, ...], shape: tuple[int, ...], experts: int) -> bool:
        match self.kind:
            case "silence_head":
                return self.index < shape[0]
            case "hold":
                return axes == ("token", "unit") and self.index < shape[-1]
            case "temperature":
                return 0.01 <= self.value <= 100
            case "top_k":
                return self.value in range(1, experts + 1)
        return self.index < experts if self.kind in ROUTING else self.target != "router_logits"

    def _recounted(self, model: Ngram) -> Ngram:
        if self.kind == "order" and self.value in range(1, model.config.order + 1):
            config = replace(model.config, order=int(self.value))
        elif self.kind == "smoothing" and not isinstance(model, Counted):
            raise LmError("smoothing needs counts, and an imported N-gram has none")
        elif self.kind == "smoothing" and self.smoothing in smoothings(model):
            config = replace(model.config, smoothing=self.smoothing)
        else:
            raise LmError("this N-gram cannot have {edit}", edit=self)
        return type(model)(config, model.tables[: config.order])


def smoothings(model: Ngram) -> tuple[Smoothing, ...]:
    """Maximum likelihood and add-k use the top order alone, so they need all of its counts."""
    whole = isinstance(model, Counted) and not model.pruned
    return ("kneser-ney", "interpolated", *(("add-k", "mle") if whole else ()))
