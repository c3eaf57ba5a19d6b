"""Activation patching (Vig et al. 2020; Meng et al. 2022).

The model reads a text, but at one place it is given what it computed for another text. If its guess
then moves toward the other text's, that place carries the difference between the two.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from lmcore.inference.reader import Reader
from lmcore.inspection.ablation import Change, Experiment, outcomes
from lmcore.inspection.parts import Part
from lmcore.inspection.vectors import vectors_of
from lmcore.models.protocol import Floats, TokenIds
from lmcore.text.tokenizer import shared_length

MEMORY = "state", "cell"  # what a recurrent layer hands to the next token


def alignment(tokens: TokenIds, other: TokenIds) -> list[int]:
    """For each token, its place in the other text. Where they differ, their ends are lined up."""
    same = min(shared_length(tokens, other), len(tokens) - 1)
    shift = len(other) - len(tokens)
    return [at if at < same else max(at + shift, same - 1, 0) for at in range(len(tokens))]


@dataclass(frozen=True, eq=False)
class Patched:
    """The guess's probability when one token's vector is patched, in each row of a grid."""

    first: int  # the first token that differs; patching an earlier one changes nothing
    probabilities: list[Floats]  # a row for the embedding, then one for each layer done so far
    rivals: list[Floats]  # the same for the rival, if there is one


class Patcher:
    def __init__(self, reader: Reader, tokens: TokenIds, other: TokenIds) -> None:
        self.reader, self.tokens, self.places = reader, tokens, alignment(tokens, other)
        self.first = min(shared_length(tokens, other), len(tokens) - 1)
        tap = reader.recording("embedding", "output", "mix", "feed_forward_output", *MEMORY)
        self.other_outcome = vectors_of(reader).last(np.array([other]), tap)[0]
        self.sites = tap.sites

    def of_part(self, part: Part) -> Experiment:
        """Its output at every token."""
        return {part.site: self._patch(part.site, None if part.kind == "mlp" else part.index)}

    def grid(self, target: int, rival: int | None = None) -> Iterator[Patched]:
        """Over layers and tokens: the residual stream, or a recurrent layer's memory."""
        rows = [["embedding"]]
        for layer in range(self.reader.model.config.layers):
            stepwise = [n for site in MEMORY if self._is_stepwise(n := f"{layer}.{site}")]
            rows.append(stepwise or [f"{layer}.output"])
        grid = Patched(self.first, [], [])
        for names in rows:
            places = range(self.first, len(self.tokens))
            patches = [{name: self._patch(name, at=at) for name in names} for at in places]
            found = np.exp(np.concatenate([*outcomes(self.reader, self.tokens, patches)]))
            rivals = [] if rival is None else [*grid.rivals, found[:, rival]]
            grid = replace(
                grid, probabilities=[*grid.probabilities, found[:, target]], rivals=rivals
            )
            yield grid

    def _is_stepwise(self, name: str) -> bool:
        return name in self.sites and isinstance(self.sites[name].value, list)

    def _patch(self, name: str, index: int | None = None, at: int | None = None) -> Change:
        """Put in the other text's values: of one head or unit or of all, at one token or at all."""
        site, steps = self.sites[name], count()
        piece = slice(None) if index is None else index

        def one_step(values: Any) -> Any:  # (1, units), once for each token
            step, values = next(steps), values.clone()
            if at in (None, step):
                values[:, piece] = site.value[self.places[step]][:, piece]
            return values

        def whole(values: Any) -> Any:  # (1, heads, tokens, units) or (1, tokens, units)
            values, places = values.clone(), slice(None) if at is None else at
            if site.axes[0] == "head":
                values[:, piece, places] = site.value[:, :, self.places][:, piece, places]
            else:
                values[:, places, piece] = site.value[:, self.places][:, places, piece]
            return values

        return one_step if self._is_stepwise(name) else whole
