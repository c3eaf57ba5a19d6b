"""The N-gram's run, which is one step: it counts."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from lmcore.card import History, Point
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
from lmcore.training.events import Baseline, Event, Measured, Stage
from lmcore.training.recipe import Recipe

DEFAULT_ORDERS = {"char": 6, "bpe": 4, "word": 3}
BASELINE_TOKENS = 3_000_000  # so that the baseline never holds up a run for long


def _count(corpus: Corpus, packed: Tokens, recipe: Recipe | None = None) -> Ngram:
    defaults = {"order": DEFAULT_ORDERS[corpus.tokenizer.kind], "vocabulary": len(corpus.tokenizer)}
    config = checked(defaults | (recipe.settings if recipe else {}), Config)
    return ngram.learn(config, packed, recipe.prune if recipe else 0)


def _sample_loss(model: Ngram, corpus: Corpus) -> float | None:
    scores = model.score(held_out_sample(corpus.valid)) if len(corpus.valid) else None
    return None if scores is None or scores.min() == float("-inf") else -float(scores.mean())


def begin(recipe: Recipe, corpus: Corpus, *_base_and_control: object) -> Iterator[Event]:
    if corpus.once > MAX_COUNTED:
        raise LmError("an N-gram counts at most {limit:,} tokens", limit=MAX_COUNTED)
    yield Stage(name=recipe.name, doing=later("counting"))
    keep_freed_memory()
    start = time.perf_counter()
    model = _count(corpus, corpus.train[: corpus.once], recipe)
    seconds = time.perf_counter() - start
    made = results.bundled(recipe, corpus, model)
    yield results.started(made, corpus, "CPU", [])
    loss, accuracy = _sample_loss(model, corpus), results.task_accuracy(made, corpus)
    point = Point(1, seconds, corpus.once, None, loss, accuracy)
    sample = results.write_sample(made)
    yield Measured(name=recipe.name, point=point, sample=sample, expert_load=[], snapshot=None)
    effort = History(hardware="CPU", steps=1, tokens=corpus.once, train_seconds=seconds)
    history = replace(effort, kept_step=1, curve=[point])
    yield results.finish(recipe, corpus, model, history, stopped=False)


def baseline(name: str, corpus: Corpus) -> Iterator[Baseline]:
    """What counting alone achieves on the same held-out sample."""
    if len(corpus.valid):
        model = _count(corpus, even_sample(corpus.train[: corpus.once], BASELINE_TOKENS))
        title = f"{model.config.order}-gram"
        if corpus.once > BASELINE_TOKENS:
            title = _("{model} of a sample", model=title)
        if (loss := _sample_loss(model, corpus)) is not None:
            yield Baseline(name=name, title=title, loss=loss)
