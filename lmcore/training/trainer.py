"""The ways to run the trainer. Each yields events, and does its work as they are asked for."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from pkgutil import resolve_name

from msgspec.structs import replace

from lmcore import managing, store
from lmcore.bundle import Bundle
from lmcore.errors import LmError, explain
from lmcore.language import later
from lmcore.models.registry import FAMILIES, MAIN_FAMILIES
from lmcore.training import checkpoint
from lmcore.training.corpus import Corpus, prepare
from lmcore.training.events import Control, Event, Stage, Stepped
from lmcore.training.recipe import Recipe, check_settings
from lmcore.training.tables import prepare_table
lazy from lmcore.training import loop

# torch is slow to import, so bad input is refused before that.
TRAINERS = {
    "counting": "lmcore.training.counting:begin",
    "fitting": "lmcore.training.fitting:begin",
    "sampling": "lmcore.training.loop:begin",
    "gradient": "lmcore.training.loop:begin",
}


def train(recipe: Recipe, control: Control | None = None) -> Iterator[Event]:
    """Make one model, and save it under the recipe's name."""
    recipe = _fine_tuning(recipe, recipe.base) if recipe.base else recipe
    check_settings(recipe)
    with managing.reserve(recipe.name, recipe.overwrite):
        yield Stage(name=recipe.name, doing=later("reading the text"))
        base = store.load(recipe.base) if recipe.base else None
        if recipe.objective == "classify":
            corpus = prepare_table(recipe, base)
        else:
            corpus = prepare(recipe, FAMILIES[recipe.family].neural, base)
        yield Stage(name=recipe.name, doing=later("planning the run"))
        yield from _begin(recipe, corpus, base, control or Control())


def _fine_tuning(recipe: Recipe, base: str) -> Recipe:
    """The base's family and task. A Transformer can also lose its mask, and be an encoder."""
    card = store.card_of(base)
    if card.family not in FAMILIES or not FAMILIES[card.family].neural:
        raise LmError("{name} cannot be fine-tuned: only lmplay's neural models can", name=base)
    unmasked = recipe.family == "encoder" or recipe.task in ("fill", "classify")
    if unmasked and (card.family, card.tokenizer) == ("transformer", "bpe"):
        return replace(recipe, family="encoder")
    return replace(
        recipe, family=card.family, task=recipe.task or ("classify" if card.labels else None)
    )


def race(recipe: Recipe, control: Control | None = None) -> Iterator[Event]:
    """The four main families on one text, tokenizer and budget, named `NAME-FAMILY`.

    They take turns, a step at a time, so that each has the whole machine while its clock runs.
    """
    if recipe.objective != "next-token":
        raise LmError("a race is between models that predict the next word")
    if recipe.base:
        raise LmError("a race starts from scratch, so it takes no model to fine-tune")
    recipes = [recipe.for_family(family) for family in MAIN_FAMILIES]
    if stray := recipe.settings.keys() - {name for r in recipes for name in r.settings}:
        raise LmError("no family in a race has the setting {setting}", setting=min(stray))
    with ExitStack() as claims:
        for entrant in recipes:
            check_settings(entrant)
            claims.enter_context(managing.reserve(entrant.name, entrant.overwrite))
        yield Stage(name=recipe.name, doing=later("reading the text"))
        corpus, control = prepare(recipe, neural=True), control or Control()
        yield Stage(name=recipe.name, doing=later("planning the runs"))
        runs = {r.name: _begin(r, corpus, None, control) for r in recipes}
        for run in runs.values():
            claims.enter_context(closing(run))
        yield from _in_turn(runs)


def _in_turn(runs: Mapping[str, Iterator[Event]]) -> Iterator[Event]:
    """The run that is furthest behind goes next. One that fails does not stop the others."""
    progress, problems = dict.fromkeys(runs, 0.0), []
    while progress:
        behind = min(progress, key=progress.__getitem__)
        try:
            event = next(runs[behind], None)
        except (LmError, OSError) as error:
            problems.append(f"{behind}: {explain(error)}")
            event = None
        if event is None:
            del progress[behind]
            continue
        if isinstance(event, Stepped):
            progress[behind] = event.progress
        yield event
    if problems:
        raise LmError(problems[0])


def resume(name: str, control: Control | None = None, race: bool = False) -> Iterator[Event]:
    """Carry on a run that was stopped or killed, or all that are unfinished in a race."""
    names, control = store.stopped_runs(name, race), control or Control()
    if not names and not managing.is_training(name):
        raise LmError(
            "{name} has no checkpoint: its run is complete, or never got so far", name=name
        )
    with ExitStack() as claims:
        for stopped in names or [name]:
            claims.enter_context(managing.claim(stopped))
        starts = {stopped: checkpoint.load(stopped) for stopped in names}
        runs = {stopped: loop.run(start, control) for stopped, start in starts.items()}
        yield from runs.get(name) or _in_turn(runs)


def _begin(
    recipe: Recipe, corpus: Corpus, base: Bundle | None, control: Control
) -> Generator[Event]:
    events = resolve_name(TRAINERS[FAMILIES[recipe.family].trainer])(recipe, corpus, base, control)

    def in_its_folder() -> Generator[Event]:
        with managing.making(recipe.name):
            yield from events

    return in_its_folder()
