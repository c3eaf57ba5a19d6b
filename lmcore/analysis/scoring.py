"""How well a model predicts a text."""

import math

import numpy as np

from lmcore.card import Score
from lmcore.models.protocol import Floats, Model
from lmcore.text.parts import Cut, count_bytes, cut_into_parts
from lmcore.text.tokenizer import END, START, UNKNOWN, Tokenizer, Tokens


def score_text(model: Model, tokenizer: Tokenizer, text: str, cut: Cut) -> Score:
    parts = cut_into_parts(text, cut)
    packed = tokenizer.pack(parts, cut)
    return summarise(model.score(packed), packed, tokenizer, count_bytes(parts, cut))


def summarise(scores: Floats, packed: Tokens, tokenizer: Tokenizer, text_bytes: int) -> Score:
    """`scores` are the log-probabilities that `Model.score` gave for `packed`."""
    unknown = int(np.count_nonzero(packed == UNKNOWN))
    total = -float(scores.sum(dtype=np.float64))
    if not len(scores) or not math.isfinite(total):
        return Score(len(scores), unknown, None, None, None, _blame(scores, packed, tokenizer))
    loss = total / len(scores)
    perplexity = math.exp(loss) if loss < 700 else None
    return Score(len(scores), unknown, loss, perplexity, total / math.log(2) / text_bytes)


def _blame(scores: Floats, packed: Tokens, tokenizer: Tokenizer) -> str | None:
    zeros = np.flatnonzero(packed != START)[np.isneginf(scores)]
    if not len(zeros):
        return None
    *before, culprit = tokenizer.labels(packed[max(0, zeros[0] - 5) : zeros[0] + 1].tolist())
    return f"“{culprit.strip() or culprit}” after “{''.join(before).strip()}”"


def accuracy(model: Model, tokenizer: Tokenizer, examples: list[tuple[str, str]]) -> float:
    """The share of (question, answer) pairs where every token of the answer is the first choice."""
    # One row for each window that some token of an answer is predicted from.
    rows: dict[tuple[int, int], list[int]] = {}
    checks = []
    for example, (question, answer) in enumerate(examples):
        tokens = [START, *tokenizer.encode(question + answer)]
        for place in range(1 + len(tokenizer.encode(question)), len(tokens)):
            start = min(model.window_start(place), place - 1)
            rows[example, start] = tokens[start:place]
            checks.append((example, start, place - start - 1, tokens[place]))
    width = max(map(len, rows.values()))
    padded = np.array([row + [END] * (width - len(row)) for row in rows.values()])
    choices = dict(zip(rows, model.predict(padded)[0].argmax(axis=-1), strict=True))
    wrong = {
        example for example, start, at, token in checks if choices[example, start][at] != token
    }
    return 1 - len(wrong) / len(examples)
