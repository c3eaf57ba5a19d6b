"""A model's next-token probabilities, with the caches that make each keystroke cheap.

A model's *state* is all that it needs to know of the tokens that it has read. For a Transformer
that is the KV cache: the keys and values of every earlier token, in every layer. For a recurrent
model it is the hidden state. A text changes little from one key to the next, so the reader keeps
the last few states, and runs the model only on the tokens that are new. V vocabulary.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from typing import Any, Protocol

import numpy as np
from cachetools import LRUCache

from lmcore.bundle import Bundle
from lmcore.errors import LmError
from lmcore.language import later
from lmcore.models.protocol import Floats, Model, State, TokenIds
from lmcore.models.registry import Task
from lmcore.models.tap import OFF, Tap

AT_ONCE = 48  # paths that a search gives to one pass of the model
CACHED_ANSWERS = 256
CACHED_STATES = 4
CACHED_LISTS = 8  # of candidates: a class often asks for the same

MADE_FOR = {
    "next-token": later("{name} is a language model: it predicts the next word"),
    "fill": later("{name} is an encoder: it fills gaps, and does not predict the next word"),
    "classify": later("{name} is a classifier: it gives labels, and does not predict words"),
    "vectors": later("{name} has a vector for each word, and does not read a text"),
}

# Set this to stop long work between two passes of its model, once nobody wants the answer.
is_cancelled: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)


class Cancelled(Exception):
    pass


def check_cancelled() -> None:
    if is_cancelled.get()():
        raise Cancelled


class Intervention(Hashable, Protocol):
    """A change to every forward pass, such as an `Edit` that ablates a head."""

    def applied_to(self, model: Model, tap: Tap) -> tuple[Model, Tap]: ...


class Reader:
    """A model, its edits and its caches. A cache only saves time, and never changes an answer."""

    def __init__(self, bundle: Bundle, edits: tuple[Intervention, ...] = ()) -> None:
        self.bundle, self.edits, self.model, self.tap = bundle, edits, bundle.model, OFF
        for edit in edits:
            self.model, self.tap = edit.applied_to(self.model, self.tap)
        self._edited: Reader | None = None
        self.states: LRUCache[TokenIds, State] = LRUCache(CACHED_STATES)
        self.answers: LRUCache[TokenIds, Floats] = LRUCache(CACHED_ANSWERS)
        self.lists: LRUCache[Hashable, list[Any]] = LRUCache(CACHED_LISTS)

    def edited(self, edits: tuple[Intervention, ...]) -> Reader:
        """A reader of the same weights, with these edits to every pass."""
        if edits == self.edits:
            return self
        if self._edited is None or self._edited.edits != edits:
            self._edited = Reader(self.bundle, edits)
        return self._edited

    def require(self, *tasks: Task) -> None:
        """A model that is made for another task says what it is for."""
        if (task := self.bundle.card.task) not in tasks:
            raise LmError(MADE_FOR[task], name=self.bundle.name)

    def recording(self, *names: str) -> Tap:
        """A new tap with this reader's edits, which records the named sites, or else all."""
        return Tap(self.tap.edits, only=names or None)

    def forget_if_changed(self) -> None:
        """Once a program has reached for a model's weights, no earlier answer can be trusted."""
        if getattr(self.model, "may_change", False):
            for cache in self.states, self.answers, self.lists:
                cache.clear()

    def first_seen(self, length: int) -> int:
        """Where the context window begins, in a text of so many tokens. It has at least one."""
        return min(self.model.window_start(length), length - 1)

    def after(self, context: TokenIds, paths: Sequence[TokenIds] = ((),)) -> list[Floats]:
        """The (V,) probabilities of the token after `context + path`, for each path."""
        check_cancelled()
        self.forget_if_changed()
        dropped = self.first_seen(len(context))
        visible = context[dropped:]
        found: dict[TokenIds, Floats] = {}
        # Windows with the same prefix are computed in one pass, from that prefix's state. It stops
        # a token short of the context's end, so that even the empty path has a token to read.
        by_prefix: dict[TokenIds, list[tuple[TokenIds, TokenIds]]] = defaultdict(list)
        for path in paths:
            start = self.first_seen(len(context) + len(path)) - dropped
            window = (visible + path)[start:]
            if (answer := self.answers.get(window)) is not None:
                found[path] = answer
            else:
                by_prefix[visible[start:-1]].append((path, window))
        for prefix, missing in by_prefix.items():
            answers = self._compute(prefix, [window[len(prefix) :] for _, window in missing])
            for (path, window), answer in zip(missing, answers, strict=True):
                found[path] = self.answers[window] = answer.copy()  # a view would hold the batch
        return [found[path] for path in paths]

    def _compute(self, prefix: TokenIds, paths: list[TokenIds]) -> Floats:
        if self.bundle.card.sees_the_answer:
            # Without the causal mask a new token changes all earlier ones, so no state is reused.
            passes = (self.model.predict(np.array([prefix + p]), None, self.tap)[0] for p in paths)
            return np.exp([log_probabilities[0, -1] for log_probabilities in passes])
        return self.model.branch(paths, self.state_after(prefix), self.tap)

    def state_after(self, tokens: TokenIds) -> State:
        """Prefix caching: the model reads on from the longest prefix whose state is cached."""
        self.forget_if_changed()
        known = max((s for s in self.states if tokens[: len(s)] == s), key=len, default=())
        state, unread = self.states.get(known), tokens[len(known) :]
        if unread:
            state = self.states[tokens] = self.model.advance(unread, state, self.tap)
        return state
