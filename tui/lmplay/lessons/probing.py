"""The measures that look inside a model: at its vectors, gradients, heads and experts."""

from collections import Counter
from itertools import product

import numpy as np

from lmcore.errors import LmError
from lmcore.inference.reader import Reader
from lmcore.inspection import activations, vectors
from lmcore.inspection.trace import trace
from lmplay.lessons import worksheets
from lmplay.lessons.cases import MOST_CASES, cases, mean, text_of
from lmplay.lessons.claims import Points
from lmplay.lessons.lesson import Measure


def cosine(reader: Reader, m: Measure) -> float:
    pairs = [pair for pair in product(cases(m.word), cases(m.other)) if pair[0] != pair[1]]
    return mean(worksheets.embeddings(reader, pair).cosines[0][1] for pair in pairs[:MOST_CASES])


def neighbours(reader: Reader, m: Measure) -> float:
    """How many of the words of `other` are among the 16 nearest to `word`."""
    token, *others = worksheets.embeddings(reader, [m.word, *cases(m.other)]).tokens
    return sum(near.token in others for near in vectors.neighbours(reader, token)[1:])


def likeness(reader: Reader, m: Measure) -> float:
    """Of the last tokens of two texts: as embeddings for layer 0, else after that many layers."""
    ones, others = ([trace(reader, text, "") for text in cases(t)[:12]] for t in (m.text, m.other))
    return mean(
        vectors.likeness(a, len(a) - 1, b, len(b) - 1)[-1 if m.layer is None else m.layer]
        for a, b in product(ones, others)
        if a.text != b.text
    )


def gradient(reader: Reader, m: Measure) -> Points:
    """Beside that of the last token, as the geometric mean over places in the stories."""
    tokens, model, span = (
        activations.stories(reader.bundle.tokenizer),
        vectors.vectors_of(reader),
        41,
    )
    runs = (tokens[first : first + span + 1].tolist() for first in range(0, 800, 80))
    sizes = np.array([model.gradient_sizes(tuple(run[:-1]), run[-1], reader.tap) for run in runs])
    logs = np.log(sizes[:, ::-1].clip(min=1e-30)).mean(axis=0)
    return list(enumerate(np.exp(logs - logs[0]).tolist()))


def steadiness(reader: Reader, m: Measure) -> float:
    return activations.rank_units(reader)[m.layer or 0][m.index or 0][1]


def _head(table: np.ndarray, m: Measure) -> float:
    """One head's figure, or the largest of those that `layer` and `index` leave open."""
    return float(table[tuple(slice(None) if n is None else n for n in (m.layer, m.index))].max())


def previous(reader: Reader, m: Measure) -> float:
    return _head(activations.score_heads(reader).previous, m)


def induction(reader: Reader, m: Measure) -> float:
    return _head(activations.score_heads(reader).induction, m)


def attention(reader: Reader, m: Measure) -> float:
    """A head's weight from the last token to the one `back` tokens before it."""
    if not (found := trace(reader, m.text or "", "")).has("attention"):
        raise LmError(f"{reader.bundle.name} has no attention")
    return float(found.sites[f"{m.layer or 0}.attention"][m.index or 0, -1, -1 - m.back])


def sharpness(reader: Reader, m: Measure) -> float:
    """The mean of each row's largest attention weight."""
    tokens = activations.stories(reader.bundle.tokenizer)[: reader.model.config.context]
    return float(np.array(activations.record(reader, tokens, "attention")).max(axis=-1).mean())


def blockwise(reader: Reader, m: Measure) -> float:
    found = worksheets.blocks(reader, m.text or "", m.layer or 0, m.index or 0)
    return float(np.abs(found.running[-1].output - found.full).max())


def _loads(reader: Reader) -> list[float]:
    layers = activations.expert_usage(reader, activations.stories(reader.bundle.tokenizer))
    return [expert.load for layer in layers for expert in layer]


def busiest(reader: Reader, m: Measure) -> float:
    return max(_loads(reader))


def idlest(reader: Reader, m: Measure) -> float:
    return min(_loads(reader))


def favourite(reader: Reader, m: Measure) -> float:
    """Take the expert that most tokens of `text` reach: what share of those of `other` reach it?"""

    def chosen(text: str) -> np.ndarray:
        tokens = np.array(reader.bundle.prompt_tokens(text.replace("\n\n", " ")))
        return activations.record(reader, tokens[: activations.SAMPLED], "chosen")[m.layer or 0][1:]

    ((expert, _count),) = Counter(chosen(text_of(m.text)).flatten().tolist()).most_common(1)
    return float((chosen(text_of(m.other or m.text)) == expert).any(axis=-1).mean())
