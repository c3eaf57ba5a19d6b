"""The tap: how a forward pass is watched and edited.

A model passes each value worth seeing through `tap(name, value, *axes)` and carries on with what
comes back. The tap is an argument of the pass, so nothing is left on the model afterwards.
"""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _numpy(value: Any) -> NDArray[Any]:
    return value.numpy(force=True) if hasattr(value, "numpy") else np.asarray(value)


@dataclass(frozen=True)
class Site:
    value: Any  # from a recurrent loop, a list with one value a token
    axes: tuple[str, ...]  # the names of the axes after the batch

    def array(self) -> NDArray[Any]:
        """The value for the first text of the batch, with the axes that `axes` names."""
        if isinstance(self.value, list):
            return np.stack([_numpy(step)[0] for step in self.value])
        whole = _numpy(self.value)
        return whole[0] if whole.ndim > len(self.axes) else whole


@dataclass(frozen=True)
class Tap:
    edits: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    only: Container[str] | None = None  # the names to record, in every layer; all if None
    sites: dict[str, Site] = field(default_factory=dict)
    prefix: str = ""
    on: bool = True  # when off, the runtime may use a fused kernel that shows nothing

    def __call__[Value](self, name: str, value: Value, *axes: str) -> Value:
        if self.on:
            value = self._edited(name, value)
            if self.records(name):
                self.sites[self.prefix + name] = Site(value, axes)
        return value

    def step[Value](self, name: str, value: Value, *axes: str) -> Value:
        """For a value inside a loop over tokens. The site collects one a token."""
        if self.on:
            value = self._edited(name, value)
            if self.records(name):
                site = self.sites.setdefault(self.prefix + name, Site([], ("token", *axes)))
                site.value.append(value)
        return value

    def records(self, name: str) -> bool:
        return self.on and (self.only is None or name in self.only)

    def _edited[Value](self, name: str, value: Value) -> Value:
        edit = self.edits.get(self.prefix + name)
        return value if edit is None else edit(value)

    def editing(self, name: str, change: Callable[[Any], Any]) -> Tap:
        """A tap that records nothing, and makes this change after any that it has for the site."""
        earlier = self.edits.get(name, lambda value: value)
        return Tap({**self.edits, name: lambda value: change(earlier(value))}, only=())

    def layer(self, index: int) -> Tap:
        """The same tap, naming its sites `0.attention`, `1.attention` and so on."""
        return replace(self, prefix=f"{index}.") if self.on else self


OFF = Tap(on=False)
