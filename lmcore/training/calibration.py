"""Timing a few real steps, to choose the device and fit the plan to it."""

import time

from msgspec.structs import replace

from lmcore.errors import LmError
from lmcore.models.shape import Shape
from lmcore.training import hardware
from lmcore.training.corpus import Corpus
from lmcore.training.learner import Learner
from lmcore.training.plan import Plan, make_plan, work_per_token
from lmcore.training.recipe import Recipe

FIRST_GUESS = 6e9  # work a second: about one core of a laptop
MAX_ACTIVATIONS = 1_500_000_000  # numbers held for the backward pass: 6 GB


def calibrated_plan(recipe: Recipe, corpus: Corpus, base: Shape | None) -> Plan:
    def on(device: str, speed: float) -> Plan:
        bfloat16 = recipe.precision == "auto" and hardware.has_bfloat16(device)
        plan = replace(make_plan(recipe, corpus, speed, base), device=device, bfloat16=bfloat16)
        _check_memory(plan)
        return plan

    guesses = [on(device, FIRST_GUESS) for device in hardware.devices(recipe.device)]
    if recipe.steps and len(guesses) == 1:
        return guesses[0]  # so that a run of given steps is the same however busy the machine is
    speed, device = max((_speed(plan, corpus), plan.device) for plan in guesses)
    return on(device, speed)


def _speed(plan: Plan, corpus: Corpus) -> float:
    learner = Learner(plan, corpus.train[:100_000])
    times: list[float] = []
    while len(times) < 2 or (len(times) < 5 and sum(times) < 0.3):  # the first one warms up
        start = time.perf_counter()
        learner.step(len(times), 0.0)
        times.append(time.perf_counter() - start)
    return work_per_token(plan.family, plan.shape)[0] * learner.batches.tokens / min(times)


def _check_memory(plan: Plan) -> None:
    shape = plan.shape
    each = 16 * shape.width + 3 * shape.feed_forward + 3 * shape.heads * shape.context
    if max(plan.batch, shape.context) * shape.layers * each > MAX_ACTIVATIONS:
        raise LmError("a step would need over the limit of 6 GB: lower the batch, context or size")
