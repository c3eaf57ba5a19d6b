"""Tests with a right answer: pairs of sentences, and a task's questions."""

from collections.abc import Iterable, Sequence

import numpy as np

from lmcore.errors import LmError
from lmcore.evaluation.scoring import score_in_chunks
from lmcore.inference.reader import Reader
from lmcore.text.normal import nfc
from lmcore.text.tokenizer import END, START, UNKNOWN, shared_length


def log_probabilities(
    reader: Reader, sentences: Sequence[str], with_end: bool = True
) -> list[float]:
    """Of each sentence as a text of its own, with its end if the model has ends."""
    reader.require("next-token", "fill")
    end = [END] * (with_end and reader.bundle.card.has_ends)
    runs = [[START, *t, *end] for t in reader.bundle.tokenizer.encode_parts([*map(nfc, sentences)])]
    scores = np.concatenate([[], *(found for _, found in score_in_chunks(reader, runs))])
    owners = np.repeat(np.arange(len(runs)), [len(run) - 1 for run in runs])
    return np.bincount(owners, scores, len(runs)).tolist()


def unknown_tokens(reader: Reader, sentences: Iterable[str]) -> int:
    return sum(reader.bundle.tokenizer.encode(nfc(one)).count(UNKNOWN) for one in sentences)


def pair_accuracy(reader: Reader, pairs: Sequence[tuple[str, str]]) -> float:
    """How often the first of a pair is the likelier. A tie counts as half."""
    if not pairs:
        raise LmError("there are no pairs")
    scores = log_probabilities(reader, [sentence for pair in pairs for sentence in pair])
    good, bad = np.reshape(scores, (-1, 2)).T
    return float(np.where(np.isclose(good, bad, rtol=0, atol=1e-6), 0.5, good > bad).mean())


def answer_accuracy(reader: Reader, examples: Sequence[tuple[str, str]]) -> float:
    """The share of (question, answer) pairs where every token of the answer is the first choice."""
    tokenizer = reader.bundle.tokenizer
    # A row for each (example, window start) that some token of an answer is predicted from.
    rows: dict[tuple[int, int], list[int]] = {}
    checks = []
    for example, (question, answer) in enumerate(examples):
        tokens = [START, *tokenizer.encode(nfc(question + answer))]
        # A token may hold both the question's end and the answer's beginning.
        asked = shared_length(tokens, [START, *tokenizer.encode(nfc(question))])
        for place in range(min(asked, len(tokens) - 1), len(tokens)):
            start = reader.first_seen(place)
            rows[example, start] = tokens[start:place]
            checks.append(((example, start), place - start - 1, tokens[place]))
    width = max(map(len, rows.values()))
    padded = np.array([row + [END] * (width - len(row)) for row in rows.values()])
    predicted, _ = reader.model.predict(padded, None, reader.tap)
    choices = dict(zip(rows, predicted.argmax(axis=-1), strict=True))
    wrong = {row[0] for row, at, token in checks if choices[row][at] != token or token == UNKNOWN}
    return 1 - len(wrong) / len(examples)
