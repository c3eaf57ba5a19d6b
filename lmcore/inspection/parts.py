"""The parts that a model can be asked to do without."""

from typing import Literal

import numpy as np
from msgspec import Struct

from lmcore.inspection.edits import Edit
from lmcore.inspection.trace import Trace
from lmcore.language import _
from lmcore.models.protocol import Tensors


class Part(Struct, frozen=True):
    """Layers and indexes count from 0, so the index of an N-gram's order n is n - 1."""

    kind: Literal["head", "mlp", "expert", "unit", "order"]
    layer: int = 0
    index: int = 0

    def __str__(self) -> str:
        names = {
            "head": _("layer {layer}, head {index}"),
            "mlp": _("layer {layer}, MLP"),
            "expert": _("layer {layer}, expert {index}"),
            "unit": _("layer {layer}, unit {index}"),
            "order": _("order {index}"),
        }
        return names[self.kind].format(layer=self.layer + 1, index=self.index + 1)

    @property
    def phrase(self) -> str:
        """Its name inside a sentence."""
        names = {
            "head": _("head {index} of layer {layer}"),
            "mlp": _("the MLP of layer {layer}"),
            "expert": _("expert {index} of layer {layer}"),
            "unit": _("unit {index} of layer {layer}"),
            "order": _("runs of {index} tokens"),
        }
        return names[self.kind].format(layer=self.layer + 1, index=self.index + 1)

    @property
    def edit(self) -> Edit:
        """What takes it out. An order takes the longer ones with it, since they build on it."""
        return {
            "head": Edit("silence_head", self.layer, self.index),
            "mlp": Edit("silence_mlp", self.layer),
            "expert": Edit("ban_expert", self.layer, self.index),
            "unit": Edit("hold", self.layer, self.index),
            "order": Edit("order", value=self.index),
        }[self.kind]

    @property
    def site(self) -> str:
        return f"{self.layer}.{self.edit.target}"


def parts_of(trace: Trace, at: int, effects: Tensors) -> dict[Part, float]:
    """A neural model's parts, each with its share of the direct `effects` at one token.

    An expert that no token up to there went to is left out, since it changes nothing.
    """
    parts: dict[Part, float] = {}

    def add(kind: Literal["head", "unit"], layer: int, site: str) -> None:
        for index, effect in enumerate(effects[f"{layer}.{site}"].tolist()):
            parts[Part(kind, layer, index)] = effect

    for layer in range(trace.config.layers):
        if trace.has("mix"):
            add("head", layer, "mix")
        if trace.has("feed_forward_output"):
            parts[Part("mlp", layer)] = float(effects[f"{layer}.feed_forward_output"].sum())
        if trace.has("chosen"):
            chosen, answers = trace.sites[f"{layer}.chosen"], effects[f"{layer}.answers"]
            for expert in np.unique(chosen[: at + 1]).tolist():
                parts[Part("expert", layer, expert)] = float(answers[chosen[at] == expert].sum())
        if trace.has("state"):
            add("unit", layer, "state" if trace.has("added") else "output")
    return parts
