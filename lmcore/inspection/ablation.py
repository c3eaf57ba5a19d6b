"""Turning edits into a tap that changes values as the model computes them."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from msgspec.structs import replace

from lmcore.checking import check_fields
from lmcore.errors import LmError
from lmcore.inspection.edits import Edit
from lmcore.models.config import Smoothing
from lmcore.models.ngram.counted import Counted
from lmcore.models.ngram.model import Ngram
from lmcore.models.protocol import HasVectors, Model
from lmcore.models.tap import OFF, Tap

Change = Callable[[Any], Any]
FAR = 1e4  # a logit this much lower has a softmax of exactly 0


def apply(model: Model, edits: tuple[Edit, ...]) -> tuple[Model, Tap]:
    """The model to run, and the tap to run it with."""
    if not edits:
        return model, OFF
    for edit in edits:
        check_fields(edit)
    if isinstance(model, Ngram):
        return _recount(model, edits), OFF
    if not isinstance(model, HasVectors):
        raise LmError("a guest can be watched, but not edited")
    probe = Tap()
    model.predict(np.zeros((1, 1), int), None, probe)
    changes: dict[str, list[Change]] = defaultdict(list)
    for edit in edits:
        name, change = _change(edit)
        everywhere = edit.kind in ("unscaled", "temperature", "top_k")
        for layer in range(model.config.layers) if everywhere else [edit.layer]:
            if not _fits(edit, probe, f"{layer}.{name}", model.config.experts):
                raise LmError("this model cannot have {edit}", edit=edit)
            changes[f"{layer}.{name}"].append(change)
    in_turn = {name: partial(reduce, lambda v, f: f(v), fs) for name, fs in changes.items()}
    return model, Tap(in_turn, only=())


def _change(edit: Edit) -> tuple[str, Change]:
    def held(where: Any, to: float, values: Any) -> Any:
        values = values.clone()
        values[where] = to
        return values

    def alone(logits: Any) -> Any:
        others = [expert for expert in range(logits.shape[-1]) if expert != edit.index]
        return held((..., others), -FAR, logits)

    changes: dict[str, tuple[str, Change]] = {
        "silence_head": ("mix", partial(held, (slice(None), edit.index), 0.0)),
        "unscaled": ("scale", lambda _: 1.0),
        "hold": (edit.site, partial(held, (..., edit.index), edit.value)),
        "ban_expert": ("router_logits", partial(held, (..., edit.index), -FAR)),
        "force_expert": ("router_logits", alone),
        "temperature": ("router_logits", lambda logits: logits / edit.value),
        "top_k": ("top_k", lambda _: int(edit.value)),
    }
    return changes.get(edit.kind, ("", lambda value: value))


def _fits(edit: Edit, probe: Tap, name: str, experts: int) -> bool:
    if name not in probe.sites:
        return False
    size = probe.sites[name].array().shape
    match edit.kind:
        case "silence_head":
            return edit.index < size[0]
        case "hold":
            return probe.sites[name].axes == ("token", "unit") and edit.index < size[-1]
        case "temperature":
            return 0.01 <= edit.value <= 100
        case "top_k":
            return edit.value in range(1, experts + 1)
    return edit.kind == "unscaled" or edit.index < experts


def smoothings(model: Counted) -> tuple[Smoothing, ...]:
    """Maximum likelihood and add-k use the top order alone, so they need all of its counts."""
    return ("kneser-ney", "interpolated", *(() if model.pruned else ("add-k", "mle")))


def _recount(model: Ngram, edits: tuple[Edit, ...]) -> Ngram:
    config = model.config
    for edit in edits:
        if edit.kind == "order" and edit.value in range(1, model.config.order + 1):
            config = replace(config, order=int(edit.value))
        elif edit.kind == "smoothing" and not isinstance(model, Counted):
            raise LmError("smoothing needs counts, and an imported N-gram has none")
        elif (
            isinstance(model, Counted)
            and edit.kind == "smoothing"
            and edit.smoothing in smoothings(model)
        ):
            config = replace(config, smoothing=edit.smoothing)
        else:
            raise LmError("this N-gram cannot have {edit}", edit=edit)
    return type(model)(config, model.tables[: config.order])
