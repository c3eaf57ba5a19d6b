"""The measures of other tasks than the next word, and of what a learner has done on screen."""

from itertools import islice

from lmcore.errors import LmError
from lmcore.inference.conversation import Message
from lmcore.inference.settings import Sampling
from lmcore.text.percent import fine_percent
from lmplay.lessons.measure import Measure, cases, kind, mean, whole
lazy from lmcore.inference.chat import prompt_of, reply, with_passages
lazy from lmcore.inference.gaps import gap_rank
lazy from lmcore.inference.labels import classify
lazy from lmcore.inference.reader import Reader
lazy from lmcore.inference.sampling import generate
lazy from lmcore.inference.similar import similar

ANSWER_TOKENS = 60
NEAREST = 1000


@kind(whole)
def pieces(reader: Reader, m: Measure) -> float:
    return len(reader.bundle.tokenizer.encode_typed(m.text or ""))


@kind(fine_percent, "word")
def label(reader: Reader, m: Measure) -> float:
    if m.word not in reader.bundle.card.labels:
        raise LmError("{name} has no label {label}", name=reader.bundle.name, label=m.word)
    labels = (one for text in cases(m.text) for one in classify(reader, text))
    return mean(one.probability for one in labels if one.label == m.word)


@kind(fine_percent)
def correct(reader: Reader, m: Measure) -> float:
    if not (matrix := reader.bundle.card.history.confusion):
        raise LmError("{name} has no held-out score", name=reader.bundle.name)
    return sum(row[n] for n, row in enumerate(matrix)) / sum(map(sum, matrix))


@kind(fine_percent, "word")
def gap(reader: Reader, m: Measure) -> float:
    return mean(gap_rank(reader, text, m.word).probability for text in cases(m.text))


@kind(whole, "word")
def near(reader: Reader, m: Measure) -> float:
    words = [one.word for one in similar(reader, m.text or "", NEAREST)]
    return words.index(m.word) + 1 if m.word in words else float("inf")


def _answer(reader: Reader, m: Measure) -> tuple[str, bool]:
    """A chat's likeliest answer, and whether the model ended it."""
    message = Message("user", with_passages(m.text or "", m.passages or ()))
    said = list(islice(reply(reader, prompt_of(reader, [message])), ANSWER_TOKENS))
    return "".join(token.adds for token in said), len(said) < ANSWER_TOKENS


@kind(whole, "word")
def answers(reader: Reader, m: Measure) -> float:
    return m.word.casefold() in _answer(reader, m)[0].casefold()


@kind(whole)
def stops(reader: Reader, m: Measure) -> float:
    return _answer(reader, m)[1]


@kind(fine_percent, "word")
def begins(reader: Reader, m: Measure) -> float:
    """The share of the cases whose likeliest continuation begins with `word`."""
    written = (generate(reader, text, 12, Sampling(temperature=0)) for text in cases(m.text))
    return mean(text.strip().startswith(m.word) for text in written)


@kind(whole, "word")
def typed(reader: Reader, m: Measure) -> float:
    return m.word.casefold() in (m.text or "").casefold()


@kind(whole)
def edited(reader: Reader, m: Measure) -> float:
    return len(m.edits or ())
