"""Replaying a lesson without the screen, to see that its claims hold."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache, cached

from lmcore import store
from lmcore.errors import explain
from lmcore.guests import hub
from lmcore.inference.reader import Reader
from lmcore.language import _
from lmcore.training.events import Control, Stepped
from lmcore.training.recipe import Recipe
from lmplay.lessons import catalogue, lesson
from lmplay.lessons.claims import CITED, Claim, Value, look_up
from lmplay.lessons.kinds import TakeMeasure
from lmplay.lessons.lesson import LONGEST_TRAINING, Step
from lmplay.lessons.slide import needs
from lmplay.state.session import Session
lazy from lmcore.training.trainer import train


class Result(NamedTuple):
    file: str
    step: int
    check: str
    holds: bool | None  # None where the step needs a guest that is not here
    found: str  # the figures, or what went wrong


def check(file: Path) -> Iterator[Result]:
    name = "zh/" * (file.parent == catalogue.SHIPPED / "zh") + file.name
    trained: dict[str, Reader] = {}  # a later step may measure what an earlier one trained
    for number, step in enumerate(lesson.read(file).steps, start=1):
        if missing := [guest for guest in step.guests if not hub.on_disk(guest)]:
            yield Result(name, number, "", None, needs(missing))
            continue
        try:
            if step.recipe:
                trained[step.recipe.name] = _trained(step.recipe)
            yield from (Result(name, number, *found) for found in _replay(step, trained))
        except Exception as error:  # such as a layer that the model does not have
            yield Result(name, number, "", False, explain(error))


@lru_cache(maxsize=12)
def _reader(name: str) -> Reader:
    return Reader(store.load(name, download=False))


@contextmanager
def _living_in(home: str) -> Iterator[None]:
    before, os.environ["LMPLAY_HOME"] = os.environ.get("LMPLAY_HOME", ""), home
    try:
        yield
    finally:
        os.environ["LMPLAY_HOME"] = before


@cached(LRUCache(16), key=repr)  # the two courses share some runs
def _trained(recipe: Recipe) -> Reader:
    """In a home of its own, so that checking leaves nothing behind."""
    with tempfile.TemporaryDirectory() as home, _living_in(home):
        control = Control()
        for event in train(recipe, control):
            if isinstance(event, Stepped) and event.point.seconds > 4 * LONGEST_TRAINING:
                control.stop = True
        return Reader(store.load(recipe.name))


def _replay(step: Step, trained: dict[str, Reader]) -> Iterator[tuple[str, bool, str]]:
    def reader(name: str) -> Reader:
        return trained.get(name) or _reader(name)

    def taken(session: Session, only_live: bool = False) -> dict[str, Value]:
        wanted = {name: m for name, m in step.measures.items() if m.live or not only_live}
        return {n: TakeMeasure(m.on(session)).answer(reader(m.model)) for n, m in wanted.items()}

    def found(claim: Claim, values: dict[str, Value]) -> str:
        return ", ".join(f"{figure:.4g}" for figure in claim.figures(values))

    for name in step.session.models:
        reader(name).edited(step.session.edits_of(name))
    values = taken(step.session)
    for cited in CITED.findall(f"{step.title} {step.say} {step.do}"):
        look_up(cited, values)
    for claim in step.claims:
        yield claim.text, claim.holds(values), found(claim, values)
    if step.done:
        is_done = all(claim.holds(values) for claim in step.done)
        yield _("the task is still to do"), not is_done, found(step.done[0], values)
    if step.solution:
        solved = values | taken(step.solution, only_live=True)
        yield from ((claim.text, claim.holds(solved), found(claim, solved)) for claim in step.done)
