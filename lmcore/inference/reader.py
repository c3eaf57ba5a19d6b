"""A model's next-token probabilities, remembering the work done for earlier keystrokes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
from cachetools import LRUCache

from lmcore.bundle import Bundle
from lmcore.inspection.ablation import apply
from lmcore.inspection.edits import Edit
from lmcore.models.protocol import Floats, State, TokenIds
from lmcore.models.tap import Tap

AT_ONCE = 48  # paths that a search gives to one pass of the model
CACHED_ANSWERS = 256
CACHED_STATES = 4
CACHED_LISTS = 8  # of candidates: a class often asks for the same


# Set this to stop a long analysis between two passes of its model, once nobody wants the answer.
unwanted: ContextVar[Callable[[], bool]] = ContextVar("unwanted", default=lambda: False)


class Unwanted(Exception):
    pass


def check_wanted() -> None:
    if unwanted.get()():
        raise Unwanted


class Reader:
    """The caches only save time: an answer depends on the tokens alone."""

    def __init__(self, bundle: Bundle, edits: tuple[Edit, ...] = ()) -> None:
        self.bundle, self.edits = bundle, edits
        self.model, self.tap = apply(bundle.model, edits)
        self._edited: Reader | None = None
        self.states: LRUCache[TokenIds, State] = LRUCache(CACHED_STATES)
        self.answers: LRUCache[TokenIds, Floats] = LRUCache(CACHED_ANSWERS)
        self.lists: LRUCache[Hashable, list[Any]] = LRUCache(CACHED_LISTS)

    def edited(self, edits: tuple[Edit, ...]) -> Reader:
        """A reader of the same weights, with these edits to every pass."""
        if edits == self.edits:
            return self
        if self._edited is None or self._edited.edits != edits:
            self._edited = Reader(self.bundle, edits)
        return self._edited

    def recording(self, *names: str) -> Tap:
        """A new tap with this reader's edits, which records the named sites, or else all."""
        return Tap(self.tap.edits, only=names or None)

    def forget_if_changed(self) -> None:
        """Once a program has reached for a model's weights, no earlier answer can be trusted."""
        if getattr(self.model, "may_change", False):
            for cache in self.states, self.answers, self.lists:
                cache.clear()

    def after(self, trunk: TokenIds, paths: Sequence[TokenIds] = ((),)) -> list[Floats]:
        """The (V,) probabilities of the token after `trunk + path`, for each path."""
        check_wanted()
        self.forget_if_changed()
        dropped = min(self.model.window_start(len(trunk)), len(trunk) - 1)
        visible = trunk[dropped:]
        found: dict[TokenIds, Floats] = {}
        # The stem is the part of a window that lies in the trunk, less the trunk's last token.
        missing: dict[TokenIds, list[tuple[TokenIds, TokenIds]]] = defaultdict(list)
        for path in paths:
            length = len(trunk) + len(path)
            start = min(self.model.window_start(length), length - 1) - dropped
            window = (visible + path)[start:]
            if (answer := self.answers.get(window)) is not None:
                found[path] = answer
            else:
                missing[visible[start:-1]].append((path, window))
        for stem, wanted in missing.items():
            answers = self._compute(stem, [window[len(stem) :] for _, window in wanted])
            for (path, window), answer in zip(wanted, answers, strict=True):
                found[path] = self.answers[window] = answer.copy()  # a view would hold the batch
        return [found[path] for path in paths]

    def _compute(self, stem: TokenIds, branches: list[TokenIds]) -> Floats:
        if self.bundle.card.sees_the_answer:
            # Without the mask a new token changes all the earlier ones, so no state can be reused.
            passes = (self.model.predict(np.array([stem + b]), None, self.tap)[0] for b in branches)
            return np.exp([log_probabilities[0, -1] for log_probabilities in passes])
        return self.model.branch(branches, self.state_after(stem), self.tap)

    def state_after(self, stem: TokenIds) -> State:
        """The model reads on from the longest beginning of these tokens that it remembers."""
        self.forget_if_changed()
        known = max((s for s in self.states if stem[: len(s)] == s), key=len, default=())
        state, unread = self.states.get(known), stem[len(known) :]
        if unread:
            state = self.states[stem] = self.model.advance(unread, state, self.tap)
        return state
