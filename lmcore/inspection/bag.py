"""Why a bag of words gave its label. It has no hidden parts, so each word's share is exact."""

from collections import Counter
from dataclasses import dataclass

from lmcore.errors import LmError
from lmcore.inference.healing import checked_prompt
from lmcore.inference.reader import Reader
from lmcore.language import _
from lmcore.text.lookup import TermTokenizer
from lmcore.text.percent import fine_percent
lazy from lmcore.models.bow import BagOfWords

MOST_TRIED = 60  # words, those with the largest pushes


@dataclass(frozen=True)
class Entry:
    """One place of the vector."""

    word: str
    count: int
    value: float  # 0 for a word that the model does not know
    weight: float  # for the label, less that for its rival
    probability: float | None = None  # of the label, in the text without this word

    @property
    def push(self) -> float:
        return self.value * self.weight


@dataclass(frozen=True)
class Bag:
    label: str
    rival: str  # the likeliest other label
    probability: float
    bias: float  # with the pushes, it adds up to the log-odds of the label against its rival
    words: tuple[Entry, ...]  # the largest push for the label first

    @property
    def summary(self) -> str:
        if not any(word.value for word in self.words):
            return _("It knows none of these words, so it goes by how common each label was.")
        if (lead := self.words[0]).push <= 0 or lead.probability is None:
            return _("No word of the text speaks for “{label}”.", label=self.label)
        return _(
            "“{word}” speaks most for “{label}”: without it, {before} becomes {after}.",
            word=lead.word,
            label=self.label,
            before=fine_percent(self.probability),
            after=fine_percent(lead.probability),
        )


def bag(reader: Reader, text: str, label: str | None = None, rival: str | None = None) -> Bag:
    """About one label against another: by default, the likeliest against the next."""
    model, tokenizer, names = reader.model, reader.bundle.tokenizer, reader.bundle.card.labels
    if not (isinstance(tokenizer, TermTokenizer) and isinstance(model, BagOfWords)):
        raise LmError("{name} is not a bag of words", name=reader.bundle.name)
    if unknown := {label, rival} - {None, *names}:
        raise LmError("{name} has no label “{word}”", name=reader.bundle.name, word=unknown.pop())
    text = checked_prompt(text)
    tokens, typed = tuple(tokenizer.encode(text)), Counter(tokenizer.split(text))
    (chances,), (vector,) = model.classify([tokens]), model.vectors([tokens]).toarray()
    ranked = sorted(range(len(names)), key=lambda n: -chances[n])
    ours = names.index(label) if label else next(n for n in ranked if names[n] != rival)
    theirs = names.index(rival) if rival else next(n for n in ranked if n != ours)
    ids = {word: tokenizer.ids.get(word, 0) for word in typed}
    weights = model.weights[:, ours] - model.weights[:, theirs]
    tried = sorted(ids, key=lambda word: -abs(vector[ids[word]] * weights[ids[word]]))[:MOST_TRIED]
    shorter = [tuple(token for token in tokens if token != ids[word]) for word in tried]
    without = dict(zip(tried, model.classify([*shorter, ()])[:, ours].tolist(), strict=False))
    words = (
        Entry(word, typed[word], float(vector[n]), float(weights[n]), without.get(word))
        for word, n in ids.items()
    )
    bias = float(model.bias[ours] - model.bias[theirs])
    ordered = sorted(words, key=lambda one: (-round(one.push, 9), one.word))
    return Bag(names[ours], names[theirs], float(chances[ours]), bias, tuple(ordered))
