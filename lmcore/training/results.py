"""What every family does at the start and the end of a run: announce it, score it, save it."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from lmcore import bundle, store
from lmcore.bundle import Bundle
from lmcore.card import Card, History, Point, Score
from lmcore.evaluation.scoring import Tally
from lmcore.inference.reader import Reader
from lmcore.inference.sampling import generate
from lmcore.inference.settings import Sampling
from lmcore.language import _
from lmcore.models.protocol import Model
from lmcore.runtime.quantise import expand, shrink
from lmcore.training.corpus import Corpus
from lmcore.training.events import Event, Finished, Measured, Started
from lmcore.training.judging import Judged, judge
from lmcore.training.recipe import Recipe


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
        labels=corpus.facts.labels,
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
        uniform_loss=made.card.uniform_loss,
        curve=list(curve),
    )


def write_sample(made: Bundle) -> str:
    """The same seed every time, so that samples differ only by what the model has learned."""
    if made.card.task != "next-token":
        return ""
    length = 80 if made.tokenizer.kind == "char" else 32
    return generate(Reader(made), "", length, Sampling(seed=1))


def in_one_step(recipe: Recipe, corpus: Corpus, model: Model, seconds: float) -> Iterator[Event]:
    """All the events of a run that counts or fits, and has no steps to report."""
    made = bundled(recipe, corpus, model)
    yield started(made, corpus, "CPU", [])
    loss, accuracy, _report = judge(made, corpus)
    point = Point(1, seconds, corpus.once, None, None if loss == math.inf else loss, accuracy)
    sample = write_sample(made)
    yield Measured(name=recipe.name, point=point, sample=sample, expert_load=[], snapshot=None)
    effort = History(hardware="CPU", steps=1, tokens=corpus.once, train_seconds=seconds)
    yield finish(recipe, corpus, model, replace(effort, kept_step=1, curve=[point]), stopped=False)


def finish(
    recipe: Recipe, corpus: Corpus, model: Model, history: History, stopped: bool
) -> Finished:
    """Score the model as it will be when loaded, on the whole held-out text, and save it."""
    rounded = expand(shrink(model.tensors(), recipe.bits))
    made = bundled(recipe, corpus, bundle.model_of(recipe.family, model.config, rounded))
    score, source_scores = None, dict[str, Score]()
    if made.card.task == "next-token":
        score, source_scores = _held_out_scores(made.model, corpus)
        accuracy = judge(made, corpus).accuracy if corpus.facts.examples else None
        judged = Judged(score.loss if score else None, accuracy)
    elif made.card.task == "vectors":  # its loss needs the context vectors, which are not kept
        judged = Judged(next(p.valid_loss for p in history.curve if p.step == history.kept_step))
    else:
        judged = judge(made, corpus, whole=True)
    notes = [*corpus.facts.notes, *history.notes, *_caveats(made.card, score)]
    history = replace(
        history,
        recipe=recipe.for_card(),
        text_digest=corpus.facts.digest,
        score=score,
        source_scores=source_scores if len(source_scores) > 1 else {},
        confusion=judged.report.confusion if judged.report else [],
        notes=notes,
    ).without_quotes()
    saved = Bundle(made.name, replace(made.card, history=history), made.tokenizer, model)
    bundle.save(saved, store.own_folder(recipe.name))
    return Finished(
        name=recipe.name,
        valid_loss=judged.loss,
        train_seconds=history.train_seconds,
        steps=history.steps,
        stopped=stopped,
        score=score,
        accuracy=judged.accuracy,
        notes=notes,
        report=judged.report,
    )


def _held_out_scores(model: Model, corpus: Corpus) -> tuple[Score | None, dict[str, Score]]:
    """For the whole text, and for each of its sources."""
    if not len(corpus.valid):
        return None, {}
    rest, sizes, by_source = corpus.valid, corpus.facts.valid_sizes, {}
    whole = Tally(corpus.tokenizer, corpus.facts.first_unknown)
    for title, (tokens, size) in sizes.items():
        part, rest, source = rest[:tokens], rest[tokens:], Tally(corpus.tokenizer)
        scores = model.score(part)
        whole.add(part, scores)
        source.add(part, scores)
        by_source[title] = source.score(size)
    return whole.score(sum(size for _tokens, size in sizes.values())), by_source


def _caveats(card: Card, score: Score | None) -> Iterator[str]:
    if card.sees_the_answer:
        yield _("without the causal mask it sees the answer, so its scores mean nothing")
    if card.task == "fill":
        yield _("its loss is on hidden tokens, and cannot be set beside a next-token loss")
    if score and (token := score.impossible):
        yield _("the held-out loss is infinite: it gives no chance to {token}", token=token)
    if score and (count := score.unknown) > score.tokens / 1000:
        yield _("{count:,} held-out tokens are unknown, and were scored as <unk>", count=count)
