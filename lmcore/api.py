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
from lmcore.inference import verification
from lmcore.inference.candidates import Candidate, Prediction, next_tokens, next_words
from lmcore.inference.chat import chat
from lmcore.inference.conversation import Message, Verification
from lmcore.inference.gaps import fill
from lmcore.inference.healing import checked_prompt
from lmcore.inference.labels import Label, classify
from lmcore.inference.reader import Reader
from lmcore.inference.retrieval import Document, next_words_with
from lmcore.inference.sampling import generate
from lmcore.inference.settings import Sampling
from lmcore.inference.similar import Similar, similar
from lmcore.inspection.bag import Bag, bag
from lmcore.inspection.causes import Cause, Why
from lmcore.inspection.edits import Edit
from lmcore.inspection.flow import Stop, stops_of
from lmcore.inspection.sight import Sight, sight
from lmcore.inspection.trace import Trace
from lmcore.inspection.tracing import trace
from lmcore.inspection.why import why
from lmcore.runtime.memory import keep_freed_memory
from lmcore.text.reading import read_file
from lmcore.text.tokenizer import Token
from lmcore.text.wrapping import unwrap

__all__ = [
    "Bag",
    "Candidate",
    "Cause",
    "Document",
    "Edit",
    "Label",
    "LmError",
    "Message",
    "Prediction",
    "Reader",
    "Sampling",
    "Score",
    "Sight",
    "Similar",
    "Stop",
    "Token",
    "Trace",
    "Verification",
    "Why",
    "bag",
    "chat",
    "classify",
    "fill",
    "flow",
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
    "sight",
    "similar",
    "surprisal",
    "tokens",
    "trace",
    "train",
    "unwrap",
    "verify",
    "why",
]


def load(name: str | Path, exact: bool = True) -> Reader:
    """A shipped model, one's own, a folder, or a guest, which is faster if it is not `exact`."""
    keep_freed_memory()
    return Reader(store.load(str(name), exact=exact))


def tokens(model: Reader, text: str) -> tuple[Token, ...]:
    """A text as the model cuts it, without the `<s>` that goes before it."""
    return model.bundle.tokenizer.cut(checked_prompt(text))


def flow(model: Reader, text: str, guess: str | None = None) -> list[Stop]:
    """The last token's way through the model, to the guess."""
    seen = trace(model, text, guess)
    return stops_of(model, seen, seen.guess_at)


def verify(model: Reader, question: str) -> Verification:
    """Chain-of-Verification: a draft, the questions that check it, and a revised answer."""
    return deque(verification.verify(model, question, chat(model, question)), maxlen=1)[0]


def train(*files: str | Path, name: str, text: str = "", **recipe: Any) -> Reader:
    """Train on files or on a text, save the model and load it. The rest are a recipe's fields."""
    from lmcore.training import trainer
    from lmcore.training.recipe import make_recipe

    sources = [{"path": str(file)} for file in files] + [{"text": text}] * bool(text)
    deque(trainer.train(make_recipe({"name": name, "sources": sources} | recipe)), maxlen=0)
    return load(name)
