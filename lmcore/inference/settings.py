"""How the next token is drawn. It is kept apart from the drawing, which needs numpy."""

from typing import Annotated

from msgspec import Meta, Struct


class Sampling(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    temperature: Annotated[float, Meta(ge=0, le=100)] = 1.0  # 0 always takes the likeliest
    top_k: Annotated[int, Meta(ge=0)] = 0  # keep this many tokens; 0 keeps all
    top_p: Annotated[float, Meta(gt=0, le=1)] = 1.0  # keep the fewest tokens that sum to this
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0
