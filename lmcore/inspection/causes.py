"""What an investigation found, and the sentence that says it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from lmcore.inspection.parts import Part
from lmcore.language import _
from lmcore.text.percent import fine_percent

MATTERS = 0.25  # bits; a sixth of the probability
SPOILS = 0.4  # bits a token of ordinary text


@dataclass(frozen=True)
class Cause:
    part: Part
    probability: float  # of the guess, without this part or with it patched
    rival_probability: float | None
    lost: float  # the bits that this costs the guess, or its odds against the rival
    direct: float  # the part's own push on the guess's logit, less that on the rival's
    looked_at: tuple[tuple[int, float], ...] = ()  # a head's strongest places, with their weights
    harm: float | None = None  # the bits a token that ordinary text loses, if that was tried

    @property
    def spoils_everything(self) -> bool:
        """Whether taking it out harms other guesses in much the same measure as this one."""
        return self.harm is not None and self.harm >= max(SPOILS, self.lost / 4)


@dataclass(frozen=True)
class WordCause:
    """An earlier word, and the guess when the text is read without it."""

    places: range  # of its tokens
    word: str
    probability: float
    lost: float  # bits, as for a part


@dataclass(frozen=True)
class Why:
    labels: list[str]  # the tokens that were read
    guess: str  # the token that is explained
    probability: float
    rival_probability: float | None = None
    rival: str | None = None
    other: tuple[float, float | None] | None = None  # the two probabilities after the other text
    causes: tuple[Cause, ...] = ()  # the strongest first
    left: int = 0  # parts not yet tried
    words: tuple[WordCause, ...] = ()  # the strongest first
    by_push: bool = False  # how `listed` is ordered
    both_ways: bool = False  # the model read the whole text

    @cached_property
    def listed(self) -> list[Cause]:
        return sorted(self.causes, key=lambda c: -(c.direct if self.by_push else c.lost))

    def with_causes(self, causes: Iterable[Cause], left: int = 0) -> Why:
        return replace(self, causes=tuple(sorted(causes, key=lambda c: -c.lost)), left=left)

    def with_words(self, more: Iterable[WordCause]) -> Why:
        return replace(self, words=tuple(sorted([*self.words, *more], key=lambda w: -w.lost)))

    @property
    def particular(self) -> list[Cause]:
        """The causes of this guess, and not of every guess. An N-gram's longest run is first."""
        if self.causes and self.causes[0].part.kind == "order":
            return sorted(self.causes, key=lambda cause: -cause.part.index)
        return [cause for cause in self.causes if not cause.spoils_everything]

    @property
    def summary(self) -> str:
        if not self.causes:
            return self._no_causes()
        if self.causes[0].part.kind == "order":
            return self._ladder()
        said = [self._leading(*self.particular[:2])] if self.particular else []
        if (strongest := self.causes[0]).spoils_everything:
            message = _(
                "Taking out {part} does the most harm, but it spoils every guess, not just this."
            )
            said.append(message.format(part=strongest.part.phrase))
        return reduce(_joined, said)

    def _no_causes(self) -> str:
        if self.other is None:
            return _("This model has no part that can be taken out.")
        return _(
            "This model has nothing to patch. With the other text, {change}.",
            change=self._change(*self.other),
        )

    def _ladder(self) -> str:
        """An N-gram's guess as it is given one more token at a time, for the last three."""
        orders = sorted(self.causes, key=lambda cause: cause.part.index)
        chances = [(c.probability, c.rival_probability) for c in orders[1:]]
        rungs = []
        for seen, pair in enumerate([*chances, (self.probability, self.rival_probability)], 1):
            figures = _(" against ").join(fine_percent(p) for p in pair if p is not None)
            words = "".join(self.labels[-seen:]).strip()
            rungs.append(_("{chance} after “{words}”", chance=figures, words=words))
        return _(
            "It counts what followed the last few tokens. That gives “{word}” {rungs}.",
            word=self.guess.strip(),
            rungs=_("; ").join(list(dict.fromkeys(rungs))[-3:]),
        )

    def _leading(self, lead: Cause, second: Cause | None = None) -> str:
        change = self._change(lead.probability, lead.rival_probability)
        how = _("without it") if self.other is None else _("with its output from the other text")
        values = {"part": lead.part.phrase, "how": how, "change": change, "does": self._does(lead)}
        if lead.lost < MATTERS:
            message = _("No one part decides this. The strongest is {part}; {how}, {change}.")
            if self.other is None:
                most = max(self.causes, key=lambda cause: cause.direct)
                then = _("The largest push is from {part}.", part=most.part.phrase)
                return _joined(message.format_map(values), then)
        elif second and second.lost > lead.lost / 2:
            message = _("Several parts share the work. First is {part}{does}; {how}, {change}.")
            then = _("Next is {part}{does}.", part=second.part.phrase, does=self._does(second))
            return _joined(message.format_map(values), then)
        else:
            message = _("Mostly one part: {part}{does}; {how}, {change}.")
        return message.format_map(values)

    def _does(self, cause: Cause) -> str:
        if not cause.looked_at or cause.looked_at[0][1] < 1 / 3:
            return ""
        if (place := cause.looked_at[0][0]) == 0 and self.labels[0] == "<s>":
            return ""  # a head that rests on the start is looking at nothing
        word = self.labels[place].strip() or self.labels[place]
        if self.both_ways:
            return _(", which looks at “{word}”", word=word) * (word != "</s>")
        if place == len(self.labels) - 1:
            return _(", which looks at the last token, “{word}”", word=word)
        return _(", which looks back at “{word}”", word=word)

    def _change(self, probability: float, rival_probability: float | None) -> str:
        before, after = fine_percent(self.probability), fine_percent(probability)
        if rival_probability is not None:
            return _(
                "{before} against {rival_before} becomes {after} against {rival_after}",
                before=before,
                rival_before=fine_percent(self.rival_probability or 0),
                after=after,
                rival_after=fine_percent(rival_probability),
            )
        if before == after:
            return _("it stays at {before}", before=before)
        if probability < self.probability:
            return _("{before} falls to {after}", before=before, after=after)
        return _("{before} rises to {after}", before=before, after=after)


def _joined(first: str, second: str) -> str:
    return _("{first} {second}", first=first, second=second)  # Chinese has no space there
