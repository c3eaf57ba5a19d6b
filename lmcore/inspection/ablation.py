"""Many experiments on one text in one pass: each row of the batch gets a change of its own.

A change may be an ablation, which takes a part out, or a patch. R rows, T tokens, V vocabulary.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import batched
from typing import Any

import numpy as np

from lmcore.inference.reader import Reader, check_cancelled
from lmcore.inspection.activations import stories
from lmcore.inspection.parts import Part
from lmcore.inspection.vectors import vectors_of
from lmcore.models.protocol import Floats, TokenIds
from lmcore.models.tap import Tap
from lmcore.text.tokenizer import GAP

type Change = Callable[[Any], Any]
type Experiment = Mapping[str, Change]  # by site

TOKENS_AT_ONCE = 1024  # in a batch; a long job shows what it has after each
LARGE = 30_000_000  # parameters; such a model gets smaller batches
ORDINARY = 48  # tokens of the built-in stories, on which a part's general harm is measured


def is_large(reader: Reader) -> bool:
    return reader.bundle.card.active_parameters > LARGE


def without(part: Part) -> Experiment:
    return {part.site: part.edit.change}


def outcomes(
    reader: Reader, tokens: TokenIds, experiments: Sequence[Experiment]
) -> Iterator[Floats]:
    """The (R, V) log-probabilities of the next token under each experiment, a batch at a time."""
    at_once = TOKENS_AT_ONCE // (4 if is_large(reader) else 1)
    for rows in batched(experiments, max(2, at_once // len(tokens)), strict=False):
        check_cancelled()
        yield vectors_of(reader).last(np.tile(tokens, (len(rows), 1)), _row_by_row(reader, rows))


def general_harm(reader: Reader, parts: Sequence[Part]) -> list[float]:
    """The bits a token that ordinary text loses without each part. It has no labels to lose."""
    card, tokenizer = reader.bundle.card, reader.bundle.tokenizer
    if card.labels:
        return [0.0] * len(parts)
    length = min(ORDINARY, card.config.context)
    tokens = stories(tokenizer)[: length + 1]
    read, places, targets = tokens[:-1], np.arange(len(tokens) - 1), tokens[1:]
    if card.task == "fill":
        read = np.array(tokenizer.framed(targets.tolist(), length))
        places = np.arange(2, len(read) - 1, 4)
        targets, read[places] = read[places], GAP
    rows = [{}, *map(without, parts)]
    found, _ = reader.model.predict(np.tile(read, (len(rows), 1)), None, _row_by_row(reader, rows))
    bits = -found[:, places, targets].mean(axis=1) / np.log(2)
    return (bits[1:] - bits[0]).tolist()


def _row_by_row(reader: Reader, rows: Sequence[Experiment]) -> Tap:
    def change_rows(changes: dict[int, Change], values: Any) -> Any:
        values = values.clone()
        for row, change in changes.items():
            values[row : row + 1] = change(values[row : row + 1])
        return values

    by_site: dict[str, dict[int, Change]] = defaultdict(dict)
    for row, experiment in enumerate(rows):
        for site, change in experiment.items():
            by_site[site][row] = change
    tap = reader.tap
    for site, changes in by_site.items():
        tap = tap.editing(site, partial(change_rows, changes))
    return tap
