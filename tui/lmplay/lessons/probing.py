"""The measures that look inside a model: at its vectors, gradients, heads and experts."""

from collections import Counter
from itertools import product

lazy import numpy as np

from lmcore.errors import LmError
from lmcore.language import later
from lmcore.text.percent import fine_percent
from lmplay.lessons import worksheets
from lmplay.lessons.claims import Points
from lmplay.lessons.measure import MOST_CASES, Measure, cases, kind, mean, text_of, whole
lazy from lmcore.inference.reader import Reader
lazy from lmcore.inspection import activations, vectors
lazy from lmcore.inspection.tracing import trace

GRADIENT_SPAN = 41  # tokens


@kind("{:.2f}".format, "word", "other")
def cosine(reader: Reader, m: Measure) -> float:
    pairs = [pair for pair in product(cases(m.word), cases(m.other)) if pair[0] != pair[1]]
    return mean(worksheets.Embed(pair).answer(reader).cosines[0][1] for pair in pairs[:MOST_CASES])


@kind(whole, "word", "other")
def neighbours(reader: Reader, m: Measure) -> float:
    """How many of the words of `other` are among the 16 nearest to `word`."""
    token, *others = worksheets.Embed((m.word, *cases(m.other))).answer(reader).tokens
    return sum(near.token in others for near in vectors.neighbours(reader, token)[1:])


@kind("{:.2f}".format, "other")
def likeness(reader: Reader, m: Measure) -> float:
    """Of the last tokens of two texts: as embeddings for layer 0, else after that many layers."""
    ones, others = ([trace(reader, text, "") for text in cases(t)[:12]] for t in (m.text, m.other))
    return mean(
        vectors.likeness(a, len(a) - 1, b, len(b) - 1)[-1 if m.layer is None else m.layer]
        for a, b in product(ones, others)
        if a.text != b.text
    )


@kind("{:.2g}".format, across=later("tokens back"), log="y")
def gradient(reader: Reader, m: Measure) -> Points:
    """Beside that of the last token, as the geometric mean over places in the stories."""
    tokens, model = activations.stories(reader.bundle.tokenizer), vectors.vectors_of(reader)
    runs = (tokens[first : first + GRADIENT_SPAN + 1].tolist() for first in range(0, 800, 80))
    sizes = np.array([model.gradient_sizes(tuple(run[:-1]), run[-1], reader.tap) for run in runs])
    logs = np.log(sizes[:, ::-1].clip(min=1e-30)).mean(axis=0)
    return list(enumerate(np.exp(logs - logs[0]).tolist()))


@kind("{:.2f}".format)
def steadiness(reader: Reader, m: Measure) -> float:
    return activations.rank_units(reader)[m.layer or 0][m.index or 0][1]


def _head(table: np.ndarray, m: Measure) -> float:
    """One head's figure, or the largest of those that `layer` and `index` leave open."""
    return float(table[tuple(slice(None) if n is None else n for n in (m.layer, m.index))].max())


@kind("{:.2f}".format)
def previous(reader: Reader, m: Measure) -> float:
    return _head(activations.score_heads(reader).previous, m)


@kind("{:.2f}".format)
def induction(reader: Reader, m: Measure) -> float:
    return _head(activations.score_heads(reader).induction, m)


@kind(fine_percent)
def attention(reader: Reader, m: Measure) -> float:
    """A head's weight from the last token to the one `back` tokens before it."""
    if not (found := trace(reader, m.text or "", "")).has("attention"):
        raise LmError("{name} has no attention", name=reader.bundle.name)
    return float(found.sites[f"{m.layer or 0}.attention"][m.index or 0, -1, -1 - m.back])


@kind(fine_percent)
def sharpness(reader: Reader, m: Measure) -> float:
    """The mean of each row's largest attention weight."""
    tokens = activations.stories(reader.bundle.tokenizer)[: reader.model.config.context]
    return float(np.array(activations.record(reader, tokens, "attention")).max(axis=-1).mean())


@kind("{:.2g}".format)
def blockwise(reader: Reader, m: Measure) -> float:
    found = worksheets.AttendInBlocks(m.text or "", m.layer or 0, m.index or 0).answer(reader)
    return float(np.abs(found.running[-1].output - found.full).max())


def _loads(reader: Reader) -> list[float]:
    layers = activations.expert_usage(reader, activations.stories(reader.bundle.tokenizer))
    return [expert.load for layer in layers for expert in layer]


@kind(fine_percent)
def busiest(reader: Reader, m: Measure) -> float:
    return max(_loads(reader))


@kind(fine_percent)
def idlest(reader: Reader, m: Measure) -> float:
    return min(_loads(reader))


@kind(fine_percent)
def favourite(reader: Reader, m: Measure) -> float:
    """Take the expert that most tokens of `text` reach: what share of those of `other` reach it?"""

    def chosen(text: str) -> np.ndarray:
        tokens = np.array(reader.bundle.prompt_tokens(text.replace("\n\n", " ")))
        return activations.record(reader, tokens[: activations.SAMPLED], "chosen")[m.layer or 0][1:]

    ((expert, _count),) = Counter(chosen(text_of(m.text)).flatten().tolist()).most_common(1)
    return float((chosen(text_of(m.other or m.text)) == expert).any(axis=-1).mean())
