"""How a model does on held-out text, whatever its task. Losses are nats a guess."""

from itertools import batched
from typing import NamedTuple, cast

import numpy as np

from lmcore.bundle import Bundle
from lmcore.evaluation.accuracy import answer_accuracy
from lmcore.inference.reader import Reader
from lmcore.models.protocol import Classifier
from lmcore.text.tokenizer import END, Tokens
from lmcore.training.batches import UNASKED, MaskedBatches, held_out_sample
from lmcore.training.corpus import Corpus
from lmcore.training.events import Mistake, Report
from lmcore.training.tables import rows_of

MISTAKES = 8
SAMPLED_ROWS = 400


class Judged(NamedTuple):
    loss: float | None
    accuracy: float | None = None
    report: Report | None = None


def judge(made: Bundle, corpus: Corpus, whole: bool = False) -> Judged:
    """On a fixed sample, unless `whole`."""
    if not len(corpus.valid):
        return Judged(None)
    if made.card.task == "classify":
        return _labelling(made, corpus, whole)
    tokens = corpus.valid if whole else held_out_sample(corpus.valid)
    if made.card.task == "fill":
        return _filling(made, tokens)
    examples = corpus.facts.examples
    accuracy = answer_accuracy(Reader(made), examples) if examples else None
    return Judged(-float(made.model.score(tokens).mean()), accuracy)


def _filling(made: Bundle, tokens: Tokens) -> Judged:
    """The same tokens are hidden every time."""
    config, losses = made.card.config, []
    inputs, targets = MaskedBatches(tokens, config, len(tokens), seed=0).at(0)
    for rows in map(list, batched(range(len(inputs)), 8, strict=False)):
        found, asked = made.model.predict(inputs[rows])[0], targets[rows] != UNASKED
        losses.append(-found[(*asked.nonzero(), targets[rows][asked])])
    return Judged(float(np.concatenate(losses).mean()))


def _labelling(made: Bundle, corpus: Corpus, whole: bool) -> Judged:
    labels, every = made.card.labels, -(-np.count_nonzero(corpus.valid == END) // SAMPLED_ROWS)
    texts, truth = rows_of(corpus.valid, len(made.tokenizer))
    if not whole:
        texts, truth = texts[::every], truth[::every]
    chances = cast(Classifier, made.model).classify(texts)
    said, for_the_truth = chances.argmax(axis=1), chances[np.arange(len(truth)), truth]
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (truth, said), 1)
    mistakes = []
    for n in [n for n in np.argsort(for_the_truth, kind="stable") if said[n] != truth[n]][
        :MISTAKES
    ]:
        spelled = "" if made.card.config.patch else made.tokenizer.decode(texts[n])
        text = corpus.texts[n] if whole and corpus.texts else spelled
        mistakes.append(
            Mistake(text[:300], labels[truth[n]], labels[said[n]], float(chances[n].max()))
        )
    report = Report.of(labels, confusion.tolist(), mistakes)
    return Judged(-float(np.log(for_the_truth.clip(min=1e-30)).mean()), report.accuracy, report)
