"""The N-gram model: the next token depends on the last N - 1, by how often it followed them.

It is either counted from a text (`counts.py`, `smoothing.py`, `counted.py`), or has the ready
probabilities of an ARPA file (`listed.py`).
"""

from lmcore.models.config import Config
from lmcore.models.ngram.counted import Counted
from lmcore.models.ngram.counts import count, prune
from lmcore.models.ngram.listed import Listed, listings_from
from lmcore.models.ngram.storage import tables_from
from lmcore.models.protocol import Tensors
from lmcore.text.tokenizer import END, Tokens


def learn(config: Config, packed: Tokens, prune_at: int = 0) -> Counted:
    tables = count(packed if END in packed else packed[1:], config.order, config.vocabulary)
    return Counted(config, prune(tables, prune_at) if prune_at else tables)


def from_tensors(config: Config, tensors: Tensors) -> Counted | Listed:
    if "1.log10" in tensors:
        return Listed(config, listings_from(tensors, config.order, config.vocabulary))
    return Counted(config, tables_from(tensors, config.order, config.vocabulary))
