"""Why a model made a guess: each part is really taken out, and ranked by what that costs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched

import numpy as np

from lmcore.errors import LmError
from lmcore.inference.reader import Reader
from lmcore.inference.words import words_of_tokens
from lmcore.inspection.ablation import general_harm, is_large, outcomes, without
from lmcore.inspection.causes import Cause, Why, WordCause
from lmcore.inspection.influence import MOST_WORDS
from lmcore.inspection.parts import Part, parts_of
from lmcore.inspection.patching import Patched, Patcher
from lmcore.inspection.trace import Trace
from lmcore.inspection.tracing import trace
from lmcore.inspection.vectors import vectors_of
from lmcore.models.ngram.model import Ngram
from lmcore.models.protocol import Floats, HasVectors, TokenIds
from lmcore.text.tokenizer import END, GAP, START, shared_length

LEADERS = 6  # the strongest parts are also tried on ordinary text
NO_CHANCE = math.log(1e-30)  # stands for the log of 0, so that differences stay finite


def why(
    reader: Reader,
    text: str,
    guess: str | None = None,
    versus: str | None = None,
    other: str | None = None,
) -> Why:
    """`guess` and `versus` are what two candidates add, as for `trace`. With an `other` text,
    each part is given its output from there, in place of being taken out."""
    *_partial, whole = Investigation(reader, trace(reader, text, guess), versus, other).findings()
    return whole


@dataclass(eq=False)
class Investigation:
    reader: Reader
    trace: Trace
    versus: str | None = None
    other: str | None = None
    place: int | None = None  # of the token after which to ask, if not where the guess begins

    def __post_init__(self) -> None:
        """Find the token to explain: the guess's first, or the first that its rival lacks."""
        if not self.trace.has_tokens:
            raise LmError("{name} has no parts to take out", name=self.reader.bundle.name)
        self.at = self.trace.guess_at if self.place is None else self.place
        self.rival, self.rival_label = None, None
        if self.versus is not None:
            second = trace(self.reader, self.trace.text, self.versus)
            ours, theirs = (t.earlier + t.tokens for t in (self.trace, second))
            fork = shared_length(ours, theirs)
            if fork in (len(ours), len(theirs)) or fork <= len(self.trace.earlier):
                raise LmError("this model has no token at which the two guesses part")
            self.at, self.rival = fork - 1 - len(self.trace.earlier), theirs[fork]
            self.rival_label = second.labels[fork - len(second.earlier)]
        read = self.trace.after(self.at)
        self.tokens, self.target = self.trace.tokens[:read], self.trace.tokens[read]

    def findings(self) -> Iterator[Why]:
        """The ranking so far, after each batch. The last is complete."""
        whole = self._outcome(self.reader, self.tokens)
        found = Why(
            self.trace.labels[: len(self.tokens)],
            self.trace.labels[len(self.tokens)],
            *self._chances(whole),
            self.rival_label,
            both_ways=bool(self.trace.deciding),
        )
        if self.other is not None:
            there = self._chances(self._outcome(self.reader, self.other_tokens))
            found = replace(found, other=there)
        words = batched(self._words(whole) if self.other is None else (), 8, strict=False)
        for causes, left in self._rankings(whole):
            yield (found := found.with_causes(causes, left))
            if left and is_large(self.reader):  # its words need not wait for all of its parts
                found = found.with_words(next(words, ()))
        for more in words:
            yield (found := found.with_words(more))

    def patched(self) -> Iterator[Patched]:
        return self.patcher.grid(self.target, self.rival)

    @cached_property
    def other_tokens(self) -> TokenIds:
        if self.trace.deciding:
            return trace(self.reader, self.other or "").tokens[:-1]
        other = trace(self.reader, self.other or "", self.trace.guess or self._guess_as_text())
        end = other.guess_at + self.at - self.trace.guess_at + 1
        return other.tokens[: max(1, min(end, len(other)))]

    def _guess_as_text(self) -> str:
        """What the likeliest token adds, so that the other text is read up to the same place."""
        piece = self.trace.tokenizer.pieces[self.trace.tokens[-1]]
        return piece[self.trace.to_end[-1] :].decode(errors="ignore")

    @cached_property
    def patcher(self) -> Patcher:
        return Patcher(self.reader, self.tokens, self.other_tokens)

    def _rankings(self, whole: Floats) -> Iterator[tuple[list[Cause], int]]:
        """The causes so far, and how many parts are left."""
        if not isinstance(model := self.reader.model, HasVectors):
            counted = isinstance(model, Ngram) and self.other is None
            yield list(self._orders(whole) if counted else ()), 0
            return
        effects = model.direct_effects(self.tokens, self.target, self.rival, self.reader.tap)
        direct = parts_of(self.trace, self.at, effects)
        # The likeliest suspects go first. An expert has no output for a token that it did not get.
        parts = sorted(direct, key=lambda part: -abs(direct[part]))
        parts = [part for part in parts if self.other is None or part.kind != "expert"]
        change = without if self.other is None else self.patcher.of_part
        causes: list[Cause] = []
        for batch in outcomes(self.reader, self.tokens, [*map(change, parts)]):
            for part, outcome in zip(parts[len(causes) :], batch, strict=False):
                causes.append(self._cause(part, whole, outcome, direct[part]))
            causes.sort(key=lambda cause: -cause.lost)
            new = [n for n, cause in enumerate(causes[:LEADERS]) if cause.harm is None]
            if new and self.other is None:
                harms = general_harm(self.reader, [causes[n].part for n in new])
                for n, harm in zip(new, harms, strict=True):
                    causes[n] = replace(causes[n], harm=harm)
            yield causes, len(parts) - len(causes)
        if not parts:
            yield [], 0

    def _orders(self, whole: Floats) -> Iterator[Cause]:
        """An N-gram's logit is its log-probability, to which each order adds."""
        above, edits = whole, self.reader.edits
        for index in reversed(range(1, self.reader.model.config.order)):
            part = Part("order", index=index)
            below = self._outcome(Reader(self.reader.bundle, (*edits, part.edit)), self.tokens)
            yield self._cause(part, whole, below, self._score(above) - self._score(below))
            above = below

    def _words(self, whole: Floats) -> Iterator[WordCause]:
        """Read the text without each of its words in turn, nearest first."""
        labels, tokens = self.trace.labels, self.tokens
        kept = {START, GAP, END} if self.trace.deciding else {START}
        for places in words_of_tokens(labels[: len(tokens)])[: -MOST_WORDS - 1 : -1]:
            if not kept.intersection(tokens[places.start : places.stop]) and len(places) < len(
                tokens
            ):
                outcome = self._outcome(self.reader, tokens[: places.start] + tokens[places.stop :])
                word = "".join(labels[places.start : places.stop])
                yield WordCause(places, word, self._chances(outcome)[0], self._lost(whole, outcome))

    def _cause(self, part: Part, whole: Floats, outcome: Floats, direct: float) -> Cause:
        looked_at = _looked_at(self.trace, part, self.at) if part.kind == "head" else ()
        return Cause(part, *self._chances(outcome), self._lost(whole, outcome), direct, looked_at)

    def _lost(self, whole: Floats, outcome: Floats) -> float:
        return (self._score(whole) - self._score(outcome)) / math.log(2)

    def _outcome(self, reader: Reader, tokens: TokenIds) -> Floats:
        if self.trace.deciding:
            return vectors_of(reader).last(np.array([tokens]), reader.tap)[0]
        with np.errstate(divide="ignore"):
            return np.log(reader.after(tokens)[0])

    def _score(self, outcome: Floats) -> float:
        """The guess's log-probability, or its log-odds against its rival."""
        logs = outcome.clip(min=NO_CHANCE)
        return float(logs[self.target] - (0 if self.rival is None else logs[self.rival]))

    def _chances(self, outcome: Floats) -> tuple[float, float | None]:
        rival = None if self.rival is None else math.exp(outcome[self.rival])
        return math.exp(outcome[self.target]), rival


def _looked_at(trace: Trace, head: Part, at: int) -> tuple[tuple[int, float], ...]:
    weights = trace.attention_of(head.layer, at)[head.index]
    return tuple((int(key), float(weights[key])) for key in np.argsort(-weights, kind="stable")[:3])
