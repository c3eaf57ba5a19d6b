"""A function for each kind of measure in `kinds.py`. They run where the models are."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import cycle, islice, product

import numpy as np
from msgspec.structs import replace

from lmcore.analysis import growth, scoreboard, survey, vectors
from lmcore.analysis.candidates import raw_context
from lmcore.analysis.judging import answer_accuracy, log_probabilities
from lmcore.analysis.reader import Reader
from lmcore.analysis.retrieval import chance_with
from lmcore.analysis.sampling import after_typed_space, allowed, generate, reshape
from lmcore.analysis.scoring import score
from lmcore.analysis.settings import Sampling
from lmcore.analysis.standing import token_standing, word_probability, word_standing
from lmcore.analysis.trace import trace
from lmcore.card import Score
from lmcore.errors import LmError
from lmcore.text.builtin import builtin_at
from lmcore.text.tasks import question_and_answer
from lmplay.lessons import worksheets
from lmplay.lessons.claims import Points, Value
from lmplay.lessons.lesson import Measure

MOST_CASES = 200
GAPS = (5, 10, 20, 40)  # words

_FUNCTIONS: dict[str, Callable[[Reader, Measure], Value]] = {}


def take(measure: Measure, reader: Reader) -> Iterator[Value]:
    found = _FUNCTIONS[measure.of](reader.edited(measure.edits or ()), measure)
    if isinstance(found, list) and not found:
        raise LmError(f"{measure.of} needs a `text` with words in it")
    yield [(float(x), float(y)) for x, y in found] if isinstance(found, list) else float(found)


def kind(function: Callable[[Reader, Measure], Value]) -> Callable[[Reader, Measure], Value]:
    _FUNCTIONS[function.__name__] = function
    return function


def _text(given: str | None) -> str:
    return builtin.load() if (builtin := builtin_at(given or "")) else given or ""


def cases(template: str | None) -> list[str]:
    """`The {cat|dog} is` stands for two texts, and several such choices for all their mixtures."""
    parts = re.split(r"\{([^{}]*\|[^{}]*)\}", template or "")
    choices = [part.split("|") if n % 2 else [part] for n, part in enumerate(parts)]
    found = ["".join(case) for case in islice(product(*choices), MOST_CASES + 1)]
    if len(found) > MOST_CASES:
        raise LmError(f"the text stands for more than the limit of {MOST_CASES} cases")
    return found


def _chance(reader: Reader, m: Measure, text: str, word: str) -> float:
    if m.passages:
        return chance_with(reader, text, m.passages, m.weight or 0.0, word)
    return word_probability(reader, text, word)[0]


def _mean(values: Iterator[float]) -> float:
    return float(np.mean(list(values)))


# Guesses


@kind
def probability(reader: Reader, m: Measure) -> float:
    return _mean(_chance(reader, m, text, m.word) for text in cases(m.text))


@kind
def token(reader: Reader, m: Measure) -> float:
    return token_standing(reader, m.text or "", m.word)[1].probability


@kind
def rank(reader: Reader, m: Measure) -> float:
    if m.passages:
        raise LmError("rank is the model's own, so it needs `passages = []`")
    *_earlier, standing = word_standing(reader, m.text or "", m.word)
    return standing.rank or float("inf")


@kind
def prefers(reader: Reader, m: Measure) -> float:
    return _mean(
        _chance(reader, m, text, m.word) > _chance(reader, m, text, m.other)
        for text in cases(m.text)
    )


@kind
def sentence(reader: Reader, m: Measure) -> float:
    return float(np.exp(log_probabilities(reader, [_text(m.text)])[0]))


@kind
def bits(reader: Reader, m: Measure) -> float:
    return score(reader, _text(m.text)).bits_per_byte or float("inf")


@kind
def accuracy(reader: Reader, m: Measure) -> float:
    lines = _text(m.text).splitlines()[-MOST_CASES:]
    return answer_accuracy(reader, list(map(question_and_answer, lines)))


@kind
def recall(reader: Reader, m: Measure) -> Points:
    """How many times likelier an answer is for its cue at `{word}`, by the length of `{gap}`.

    Each of `words` is `cue=answer`. The cases with another answer's cue are what it is set beside.
    """
    cues, answers = zip(
        *((w.partition("=")[0], w.rpartition("=")[2]) for w in m.words), strict=True
    )
    firsts = np.array([reader.bundle.tokenizer.encode_word(answer)[0] for answer in answers])
    if (own := firsts[:, None] == firsts).all():
        raise LmError("recall needs two different answers")

    def lift(gap: int) -> float:
        filler = "".join(f" {word}" for word in islice(cycle(m.other.split()), gap))
        texts = ((m.text or "").replace("{word}", cue).replace("{gap}", filler) for cue in cues)
        logs = np.log([reader.after(raw_context(reader, text)[1])[0][firsts] for text in texts])
        return float(np.exp(logs[own].mean() - logs[~own].mean()))

    return [(gap, lift(gap)) for gap in GAPS]


# What a model cost, and how good it is


def _held_out(reader: Reader) -> Score:
    if not (found := reader.bundle.card.history.score):
        raise LmError(f"{reader.bundle.name} has no held-out score")
    return found


_FUNCTIONS |= {
    "parameters": lambda reader, m: reader.bundle.card.parameters,
    "active": lambda reader, m: reader.bundle.card.active_parameters,
    "tokens": lambda reader, m: reader.bundle.card.history.tokens,
    "minutes": lambda reader, m: reader.bundle.card.history.train_seconds / 60,
    "held_out": lambda reader, m: _held_out(reader).bits_per_byte or float("inf"),
    "loss": lambda reader, m: _held_out(reader).loss or float("inf"),
    "size": lambda reader, m: scoreboard.file_bytes(reader),
    "latency": lambda reader, m: scoreboard.key_milliseconds(reader),
}


@lru_cache(maxsize=8)
def _costs(family: str) -> list[tuple[int, float, int]]:
    return list(growth.costs_by_length(family))


@kind
def time(reader: Reader, m: Measure) -> Points:
    return [(length, 1e6 * seconds) for length, seconds, _size in _costs(m.word)]


@kind
def memory(reader: Reader, m: Measure) -> Points:
    return [(length, size) for length, _seconds, size in _costs(m.word)]


# Texts


@kind
def zipf(reader: Reader, m: Measure) -> Points:
    return list(enumerate(growth.word_counts(_text(m.text)), start=1))


@kind
def once(reader: Reader, m: Measure) -> float:
    return _mean(count == 1 for count in growth.word_counts(_text(m.text)))


@kind
def unseen(reader: Reader, m: Measure) -> Points:
    return growth.unseen_by_order(_text(m.text))


@kind
def orders(reader: Reader, m: Measure) -> Points:
    return growth.bits_by_order(_text(m.text))


# Inside a model


@kind
def cosine(reader: Reader, m: Measure) -> float:
    pairs = [pair for pair in product(cases(m.word), cases(m.other)) if pair[0] != pair[1]]
    return _mean(worksheets.embeddings(reader, pair).cosines[0][1] for pair in pairs[:MOST_CASES])


@kind
def likeness(reader: Reader, m: Measure) -> float:
    """Of the last tokens of two texts: as embeddings for layer 0, else after that many layers."""
    ones, others = ([trace(reader, text) for text in cases(t)[:12]] for t in (m.text, m.other))
    return _mean(
        vectors.likeness(a, len(a) - 1, b, len(b) - 1)[-1 if m.layer is None else m.layer]
        for a, b in product(ones, others)
        if a.text != b.text
    )


@kind
def gradient(reader: Reader, m: Measure) -> Points:
    """Beside that of the last token, as the geometric mean over places in the stories."""
    tokens, model, span = survey.stories(reader.bundle.tokenizer), vectors.vectors_of(reader), 41
    runs = (tokens[first : first + span + 1].tolist() for first in range(0, 800, 80))
    sizes = np.array([model.gradient_sizes(tuple(run[:-1]), run[-1], reader.tap) for run in runs])
    logs = np.log(sizes[:, ::-1].clip(min=1e-30)).mean(axis=0)
    return list(enumerate(np.exp(logs - logs[0]).tolist()))


@kind
def steadiness(reader: Reader, m: Measure) -> float:
    return survey.rank_units(reader)[m.layer or 0][m.index or 0][1]


def _head(table: np.ndarray, m: Measure) -> float:
    """One head's figure, or the largest of those that `layer` and `index` leave open."""
    return float(table[tuple(slice(None) if n is None else n for n in (m.layer, m.index))].max())


@kind
def previous(reader: Reader, m: Measure) -> float:
    return _head(survey.score_heads(reader).previous, m)


@kind
def induction(reader: Reader, m: Measure) -> float:
    return _head(survey.score_heads(reader).induction, m)


@kind
def sharpness(reader: Reader, m: Measure) -> float:
    """The mean of each row's largest attention weight."""
    tokens = survey.stories(reader.bundle.tokenizer)[: reader.model.shape.context]
    return float(np.array(survey.record(reader, tokens, "attention")).max(axis=-1).mean())


@kind
def blockwise(reader: Reader, m: Measure) -> float:
    found = worksheets.blocks(reader, m.text or "", m.layer or 0, m.index or 0)
    return float(np.abs(found.running[-1].output - found.full).max())


def _loads(reader: Reader) -> list[float]:
    layers = survey.survey_experts(reader, survey.stories(reader.bundle.tokenizer))
    return [expert.load for layer in layers for expert in layer]


_FUNCTIONS |= {
    "busiest": lambda reader, m: max(_loads(reader)),
    "idlest": lambda reader, m: min(_loads(reader)),
}


@kind
def favourite(reader: Reader, m: Measure) -> float:
    """Take the expert that most tokens of `text` reach: what share of those of `other` reach it?"""

    def chosen(text: str) -> np.ndarray:
        tokens = np.array(reader.bundle.prompt_tokens(text.replace("\n\n", " ")))
        return survey.record(reader, tokens[: survey.SURVEYED], "chosen")[m.layer or 0][1:]

    ((expert, _count),) = Counter(chosen(_text(m.text)).flatten().tolist()).most_common(1)
    return float((chosen(_text(m.other or m.text)) == expert).any(axis=-1).mean())


# Sampling


@kind
def kept(reader: Reader, m: Measure) -> float:
    (own,) = reader.after(raw_context(reader, m.text or "")[1])
    possible = allowed(after_typed_space(reader, m.text or "", own))
    return float(np.count_nonzero(reshape(possible, m.sampling or Sampling())))


@kind
def variety(reader: Reader, m: Measure) -> float:
    """The share of the words that are different, over ten continuations."""
    seeded = (replace(m.sampling or Sampling(), seed=seed) for seed in range(10))
    words = [w for s in seeded for w in growth.words_of(generate(reader, m.text or "", 25, s))]
    return len(set(words)) / max(1, len(words))


@kind
def worksheet(reader: Reader, m: Measure) -> float:
    """A weight of the attention or router worksheet, with its first numbers."""
    if m.word not in worksheets.SHEETS:
        raise LmError(f"the worksheets are {' and '.join(worksheets.SHEETS)}")
    sheet = worksheets.SHEETS[m.word]
    return float(sheet.work(sheet.numbers)["weights"][m.index or 0])
