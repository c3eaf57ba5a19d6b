"""What every family does at the start and the end of a run: announce it, score it, save it."""

import math

from msgspec.structs import replace

from lmcore import bundle, store
from lmcore.bundle import Bundle
from lmcore.card import Card, History, Point
from lmcore.evaluation.accuracy import answer_accuracy
from lmcore.evaluation.scoring import Tally
from lmcore.inference.reader import Reader
from lmcore.inference.sampling import generate
from lmcore.inference.settings import Sampling
from lmcore.language import _, later
from lmcore.models.protocol import Model
from lmcore.runtime.quantise import expand, shrink
from lmcore.training.corpus import Corpus
from lmcore.training.events import Finished, Started
from lmcore.training.recipe import Recipe

SEES_THE_ANSWER = later("without the causal mask it sees the answer, so its scores mean nothing")


def bundled(recipe: Recipe, corpus: Corpus, model: Model) -> Bundle:
    parameters, active = model.parameter_counts()
    card = Card(
        family=recipe.family,
        config=model.config,
        tokenizer=corpus.tokenizer.kind,
        cut=corpus.facts.cut,
        parameters=parameters,
        active_parameters=active,
        bits=recipe.bits,
        about=recipe.about,
    )
    return Bundle(recipe.name, card, corpus.tokenizer, model)


def started(made: Bundle, corpus: Corpus, hardware: str, curve: list[Point]) -> Started:
    return Started(
        name=made.name,
        family=made.card.family,
        config=made.card.config,
        parameters=made.card.parameters,
        hardware=hardware,
        read=corpus.facts.read,
        text_tokens=len(corpus.train),
        text_digest=corpus.facts.digest,
        uniform_loss=math.log(len(corpus.tokenizer) - 1),
        curve=list(curve),
    )


def write_sample(made: Bundle) -> str:
    """The same seed every time, so that samples differ only by what the model has learned."""
    length = 80 if made.tokenizer.kind == "char" else 32
    return generate(Reader(made), "", length, Sampling(seed=1))


def task_accuracy(made: Bundle, corpus: Corpus) -> float | None:
    examples = corpus.facts.examples
    return answer_accuracy(Reader(made), examples) if examples else None


def finish(
    recipe: Recipe, corpus: Corpus, model: Model, history: History, stopped: bool
) -> Finished:
    """Score the model as it will be when loaded, on the whole held-out text, and save it."""
    loaded = bundle.model_of(
        recipe.family, model.config, expand(shrink(model.tensors(), recipe.bits))
    )
    made = bundled(recipe, corpus, loaded)
    notes = corpus.facts.notes + history.notes + [_(SEES_THE_ANSWER)] * made.card.sees_the_answer
    score, source_scores = None, {}
    if len(corpus.valid):
        parts, whole, sizes = (
            corpus.valid,
            Tally(corpus.tokenizer, corpus.facts.stranger),
            corpus.facts.valid_sizes,
        )
        for title, (tokens, size) in sizes.items():
            part, parts, source = parts[:tokens], parts[tokens:], Tally(corpus.tokenizer)
            scores = loaded.score(part)
            whole.add(part, scores)
            source.add(part, scores)
            source_scores[title] = source.score(size)
        score = whole.score(sum(size for _tokens, size in sizes.values()))
        if score.impossible:
            notes.append(
                _(
                    "the held-out loss is infinite: it gives no chance to {token}",
                    token=score.impossible,
                )
            )
        if score.unknown > score.tokens / 1000:
            notes.append(
                _(
                    "{count:,} held-out tokens are unknown, and were scored as <unk>",
                    count=score.unknown,
                )
            )
    history = replace(
        history,
        recipe=recipe.for_card(),
        text_digest=corpus.facts.digest,
        score=score,
        source_scores=source_scores if len(source_scores) > 1 else {},
        notes=notes,
    ).without_quotes()
    saved = Bundle(made.name, replace(made.card, history=history), made.tokenizer, model)
    bundle.save(saved, store.own_folder(recipe.name))
    return Finished(
        name=recipe.name,
        valid_loss=score.loss if score else None,
        train_seconds=history.train_seconds,
        steps=history.steps,
        stopped=stopped,
        score=score,
        accuracy=task_accuracy(made, corpus),
        notes=notes,
    )
