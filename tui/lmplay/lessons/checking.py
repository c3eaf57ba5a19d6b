"""Replaying a lesson without the screen, to see that its claims hold."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lmcore import store
from lmcore.errors import explain
from lmcore.inference.reader import Reader
from lmcore.training.events import Control, Stepped
from lmplay.lessons import lesson
from lmplay.lessons.claims import CITED, look_up
from lmplay.lessons.kinds import TakeMeasure
from lmplay.lessons.lesson import LONGEST_TRAINING, Step
lazy from lmcore.training.trainer import train


class Result(NamedTuple):
    file: str
    step: int
    check: str
    holds: bool
    found: str  # the figures, or what went wrong


def check(file: Path) -> Iterator[Result]:
    for number, step in enumerate(lesson.read(file).steps, start=1):
        try:
            yield from (Result(file.name, number, *found) for found in _replay(step))
        except Exception as error:  # such as a layer that the model does not have
            yield Result(file.name, number, "", False, explain(error))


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


def _trained(step: Step) -> dict[str, Reader]:
    """In a home of its own, so that checking leaves nothing behind."""
    if not step.recipe:
        return {}
    with tempfile.TemporaryDirectory() as home, _living_in(home):
        control = Control()
        for event in train(step.recipe, control):
            if isinstance(event, Stepped) and event.point.seconds > 4 * LONGEST_TRAINING:
                control.stop = True
        return {step.recipe.name: Reader(store.load(step.recipe.name))}


def _replay(step: Step) -> Iterator[tuple[str, bool, str]]:
    for name in step.session.models:
        _reader(name).edited(step.session.edits_of(name))
    trained = _trained(step)
    values = {
        name: TakeMeasure(measure).answer(trained.get(measure.model) or _reader(measure.model))
        for name, measure in step.measures.items()
    }
    for cited in CITED.findall(f"{step.say} {step.do}"):
        look_up(cited, values)
    for claim in step.claims:
        yield claim.text, claim.holds(values), ", ".join(f"{n:.4g}" for n in claim.figures(values))
