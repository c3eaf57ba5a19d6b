"""A bag of words' run, which is one step: it is fitted to a table of labelled texts."""

import time
from collections.abc import Iterator

from lmcore.checking import checked
from lmcore.language import later
from lmcore.models.bow import BagOfWords
from lmcore.models.config import Config
from lmcore.training import results
from lmcore.training.corpus import Corpus
from lmcore.training.events import Event, Stage
from lmcore.training.recipe import Recipe
from lmcore.training.tables import rows_of


def begin(recipe: Recipe, corpus: Corpus, *_base_and_control: object) -> Iterator[Event]:
    yield Stage(name=recipe.name, doing=later("fitting"))
    start = time.perf_counter()
    sizes = {"vocabulary": len(corpus.tokenizer), "labels": len(corpus.facts.labels)}
    config = checked(sizes | recipe.settings, Config)
    model = BagOfWords.learn(config, *rows_of(corpus.train, config.vocabulary))
    yield from results.in_one_step(recipe, corpus, model, time.perf_counter() - start)
