"""lmplay from Python. These are the very functions that the screens and commands call.

`docs/python.md` has an example of each.
"""

from collections import deque
from pathlib import Path
from typing import Any

from lmcore import store
from lmcore.card import Score
from lmcore.errors import LmError
from lmcore.evaluation.accuracy import log_probabilities, pair_accuracy
from lmcore.evaluation.scoring import score
from lmcore.evaluation.surprisal import line_up, surprisal
from lmcore.inference.candidates import Candidate, Prediction, next_tokens, next_words
from lmcore.inference.reader import Reader
from lmcore.inference.retrieval import Document, next_words_with
from lmcore.inference.sampling import generate
from lmcore.inference.settings import Sampling
from lmcore.inspection.edits import Edit
from lmcore.inspection.trace import Trace, trace
from lmcore.runtime.memory import keep_freed_memory
from lmcore.text.reading import read_file
from lmcore.text.wrapping import unwrap

__all__ = [
    "Candidate",
    "Document",
    "Edit",
    "LmError",
    "Prediction",
    "Reader",
    "Sampling",
    "Score",
    "Trace",
    "generate",
    "line_up",
    "load",
    "log_probabilities",
    "next_tokens",
    "next_words",
    "next_words_with",
    "pair_accuracy",
    "read_file",
    "score",
    "surprisal",
    "trace",
    "train",
    "unwrap",
]


def load(name: str | Path) -> Reader:
    """A shipped model, one's own, a folder, or a guest."""
    keep_freed_memory()
    return Reader(store.load(str(name)))


def train(*files: str | Path, name: str, text: str = "", **recipe: Any) -> Reader:
    """Train on files or on a text, save the model and load it. The rest are a recipe's fields."""
    from lmcore.training import trainer
    from lmcore.training.recipe import make_recipe

    sources = [{"path": str(file)} for file in files] + [{"text": text}] * bool(text)
    deque(trainer.train(make_recipe({"name": name, "sources": sources} | recipe)), maxlen=0)
    return load(name)
