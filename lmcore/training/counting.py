"""The N-gram's run, which is one step: it counts."""

import math
import time
from collections.abc import Iterator

from lmcore.checking import checked
from lmcore.errors import LmError
from lmcore.language import _, later
from lmcore.limits import MAX_COUNTED
from lmcore.models import ngram
from lmcore.models.config import Config
from lmcore.models.ngram.model import Ngram
from lmcore.runtime.memory import keep_freed_memory
from lmcore.text.tokenizer import Tokens
from lmcore.training import results
from lmcore.training.batches import even_sample, held_out_sample
from lmcore.training.corpus import Corpus
from lmcore.training.events import Baseline, Event, Stage
from lmcore.training.recipe import Recipe

DEFAULT_ORDERS = {"char": 6, "bpe": 4, "word": 3}
BASELINE_TOKENS = 3_000_000  # so that the baseline never holds up a run for long


def _count(corpus: Corpus, packed: Tokens, recipe: Recipe | None = None) -> Ngram:
    defaults = {"order": DEFAULT_ORDERS[corpus.tokenizer.kind], "vocabulary": len(corpus.tokenizer)}
    config = checked(defaults | (recipe.settings if recipe else {}), Config)
    return ngram.learn(config, packed, recipe.prune if recipe else 0)


def begin(recipe: Recipe, corpus: Corpus, *_base_and_control: object) -> Iterator[Event]:
    if corpus.once > MAX_COUNTED:
        raise LmError("an N-gram counts at most {limit:,} tokens", limit=MAX_COUNTED)
    yield Stage(name=recipe.name, doing=later("counting"))
    keep_freed_memory()
    start = time.perf_counter()
    model = _count(corpus, corpus.train[: corpus.once], recipe)
    yield from results.in_one_step(recipe, corpus, model, time.perf_counter() - start)


def baseline(name: str, corpus: Corpus) -> Iterator[Baseline]:
    """What counting alone achieves on the same held-out sample."""
    if len(corpus.valid):
        model = _count(corpus, even_sample(corpus.train[: corpus.once], BASELINE_TOKENS))
        title = f"{model.config.order}-gram"
        if corpus.once > BASELINE_TOKENS:
            title = _("{model} of a sample", model=title)
        if math.isfinite(loss := -float(model.score(held_out_sample(corpus.valid)).mean())):
            yield Baseline(name=name, title=title, loss=loss)
