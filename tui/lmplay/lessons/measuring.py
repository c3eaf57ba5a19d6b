"""The measures of what a model does: its guesses, its costs, its texts and its samples."""

from functools import lru_cache
from itertools import combinations, cycle, islice

from msgspec.structs import asdict, replace
lazy import numpy as np

from lmcore import store
from lmcore.errors import LmError
from lmcore.inference.settings import Sampling
from lmcore.language import later
from lmcore.text.percent import fine_percent
from lmplay.drawing.plain import count
from lmplay.lessons import worksheets
from lmplay.lessons.claims import Points
from lmplay.lessons.measure import MOST_CASES, Kind, Measure, cases, kind, mean, text_of, whole
lazy from lmcore.card import Score
lazy from lmcore.evaluation import growth, scoreboard
lazy from lmcore.evaluation.accuracy import answer_accuracy, log_probabilities
lazy from lmcore.evaluation.scoring import score
lazy from lmcore.inference.healing import HealedPrompt
lazy from lmcore.inference.reader import Reader
lazy from lmcore.inference.retrieval import chance_with
lazy from lmcore.inference.sampling import allowed, generate, reshape
lazy from lmcore.inference.word_rank import token_rank, word_probability, word_rank
lazy from lmcore.models.protocol import Floats
lazy from lmcore.text.tasks import question_and_answer

GAPS = (5, 10, 20, 40)  # words


def _chance(reader: Reader, m: Measure, text: str, word: str) -> float:
    if m.passages:
        return chance_with(reader, text, m.passages, m.weight or 0.0, word)
    return word_probability(reader, text, word)[0]


def _next_token(reader: Reader, text: str) -> Floats:
    chances: Floats = HealedPrompt(reader, text).chances.sum(axis=0)
    return chances


# Guesses


@kind(fine_percent, "word")
def probability(reader: Reader, m: Measure) -> float:
    return mean(_chance(reader, m, text, m.word) for text in cases(m.text))


@kind(fine_percent, "word")
def token(reader: Reader, m: Measure) -> float:
    return token_rank(reader, m.text or "", m.word)[1].probability


@kind(whole, "word")
def rank(reader: Reader, m: Measure) -> float:
    if m.passages:
        raise LmError("rank is the model's own, so it needs `passages = []`")
    *_earlier, found = word_rank(reader, m.text or "", m.word)
    return found.rank or float("inf")


@kind(fine_percent, "word", "other")
def prefers(reader: Reader, m: Measure) -> float:
    return mean(
        _chance(reader, m, text, m.word) > _chance(reader, m, text, m.other)
        for text in cases(m.text)
    )


@kind(fine_percent, "other")
def shift(reader: Reader, m: Measure) -> float:
    """The share of the next token's probability that moves, between `text` and `other`."""
    one, other = (_next_token(reader, text) for text in (m.text or "", m.other))
    return float(np.abs(one - other).sum() / 2)


@kind(fine_percent)
def sentence(reader: Reader, m: Measure) -> float:
    return float(np.exp(log_probabilities(reader, [text_of(m.text)])[0]))


@kind("{:.3f}".format)
def bits(reader: Reader, m: Measure) -> float:
    return score(reader, text_of(m.text)).bits_per_byte or float("inf")


@kind(fine_percent)
def accuracy(reader: Reader, m: Measure) -> float:
    lines = text_of(m.text).splitlines()[-MOST_CASES:]
    return answer_accuracy(reader, list(map(question_and_answer, lines)))


@kind("{:.1f}×".format, "words", "other", across=later("words in between"))
def recall(reader: Reader, m: Measure) -> Points:
    """How many times likelier an answer is for its cue at `{word}`, by the length of `{gap}`.

    Each of `words` is `cue=answer`. The cases with another answer's cue are what it is set beside.
    """
    cues, answers = [w.partition("=")[0] for w in m.words], [w.rpartition("=")[2] for w in m.words]
    firsts = np.array([reader.bundle.tokenizer.encode_word(answer)[0] for answer in answers])
    if (own := firsts[:, None] == firsts).all():
        raise LmError("recall needs two different answers")

    def lift(gap: int) -> float:
        filler = "".join(f" {word}" for word in islice(cycle(m.other.split()), gap))
        texts = ((m.text or "").replace("{word}", cue).replace("{gap}", filler) for cue in cues)
        logs = np.log([_next_token(reader, text)[firsts] for text in texts])
        return float(np.exp(logs[own].mean() - logs[~own].mean()))

    return [(gap, lift(gap)) for gap in GAPS]


# What a model cost, and how good it is


def _held_out(reader: Reader) -> Score:
    if not (found := reader.bundle.card.history.score):
        raise LmError("{name} has no held-out score", name=reader.bundle.name)
    return found


def _bytes(size: float) -> str:
    return f"{count(size)}B"


parameters = Kind(lambda reader, m: reader.bundle.card.parameters, count)
active = Kind(lambda reader, m: reader.bundle.card.active_parameters, count)
tokens = Kind(lambda reader, m: reader.bundle.card.history.tokens, count)
minutes = Kind(lambda reader, m: reader.bundle.card.history.train_seconds / 60, "{:.1f}".format)
held_out = Kind(lambda reader, m: _held_out(reader).bits_per_byte or float("inf"), "{:.3f}".format)
loss = Kind(lambda reader, m: _held_out(reader).loss or float("inf"), "{:.2f}".format)
size = Kind(lambda reader, m: scoreboard.file_bytes(reader), _bytes)
latency = Kind(lambda reader, m: scoreboard.key_milliseconds(reader), "{:.1f} ms".format)


@kind("{:g}".format, "word")
def setting(reader: Reader, m: Measure) -> float:
    """A number of the model's config; or with `other`, 1 if the setting has that value, else 0."""
    found = asdict(reader.bundle.card.config).get(m.word)
    if found is None or (isinstance(found, str) and not m.other):
        raise LmError("no setting that is a number is called {word}", word=m.word)
    return float(str(found).lower() == m.other if m.other else found)


@kind(whole, "other")
def same_sources(reader: Reader, m: Measure) -> float:
    """1 if the model `other` was trained on the same texts in the same shares, else 0."""
    cards = reader.bundle.card, store.card_of(m.other)
    mine, theirs = (card.history.recipe.get("sources") for card in cards)
    return bool(mine) and mine == theirs


@kind(fine_percent)
def jump(reader: Reader, m: Measure) -> float:
    """The most that a task's accuracy rose within a quarter of the run."""
    history = reader.bundle.card.history
    curve = [(point.step, point.accuracy) for point in history.curve if point.accuracy is not None]
    rises = (b - a for (s, a), (t, b) in combinations(curve, 2) if t - s <= history.steps / 4)
    return max(rises, default=0.0)


@lru_cache(maxsize=8)
def _costs(family: str) -> list[tuple[int, float, int]]:
    return list(growth.costs_by_length(family))


@kind("{:.0f} µs".format, "word", across=later("tokens"))
def time(reader: Reader, m: Measure) -> Points:
    return [(length, 1e6 * seconds) for length, seconds, _size in _costs(m.word)]


@kind(_bytes, "word", across=later("tokens"))
def memory(reader: Reader, m: Measure) -> Points:
    return [(length, size) for length, _seconds, size in _costs(m.word)]


# Texts


@kind(whole, across=later("rank"), log="xy")
def zipf(reader: Reader, m: Measure) -> Points:
    return list(enumerate(growth.word_counts(text_of(m.text)), start=1))


@kind(fine_percent)
def once(reader: Reader, m: Measure) -> float:
    return mean(times == 1 for times in growth.word_counts(text_of(m.text)))


@kind(fine_percent, across="N")
def unseen(reader: Reader, m: Measure) -> Points:
    return growth.unseen_by_order(text_of(m.text))


@kind("{:.2f}".format, across="N")
def orders(reader: Reader, m: Measure) -> Points:
    return growth.bits_by_order(text_of(m.text))


# Sampling


@kind(whole)
def kept(reader: Reader, m: Measure) -> float:
    possible = allowed(HealedPrompt(reader, m.text or "").chances)
    return float(np.count_nonzero(reshape(possible, m.sampling or Sampling())))


def _ten_tries(reader: Reader, m: Measure) -> list[str]:
    seeded = (replace(m.sampling or Sampling(), seed=seed) for seed in range(10))
    return [generate(reader, m.text or "", 25, sampling) for sampling in seeded]


@kind(whole)
def versions(reader: Reader, m: Measure) -> float:
    return len(set(_ten_tries(reader, m)))


@kind(fine_percent)
def variety(reader: Reader, m: Measure) -> float:
    """The share of the words that are different, over ten continuations."""
    words = [word for written in _ten_tries(reader, m) for word in growth.words_of(written)]
    return len(set(words)) / max(1, len(words))


@kind("{:.4f}".format, "word")
def worksheet(reader: Reader, m: Measure) -> float:
    """A weight of the attention or router worksheet, or a figure of its result `other`."""
    if m.word not in worksheets.SHEETS:
        raise LmError("the worksheets are {known}", known=" and ".join(worksheets.SHEETS))
    sheet = worksheets.SHEETS[m.word]
    found = sheet.work(m.numbers + sheet.numbers[len(m.numbers) :])
    if (result := m.other or "weights") not in found:
        raise LmError("the worksheet's results are {known}", known=", ".join(found))
    return float(found[result][m.index or 0])
