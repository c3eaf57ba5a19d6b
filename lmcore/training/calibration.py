"""Timing a few real steps, to choose the device and fit the plan to it."""

import statistics
import time
from importlib.util import find_spec

from msgspec.structs import replace

from lmcore.errors import LmError
from lmcore.models.config import Config
from lmcore.models.registry import family_named
from lmcore.training import hardware
from lmcore.training.corpus import Corpus
from lmcore.training.learner import Learner
from lmcore.training.plan import Plan, make_plan, work_per_token
from lmcore.training.recipe import Recipe

FIRST_GUESS = 6e9  # work a second: about one core of a laptop
WORTH_COMPILING = 50_000_000  # tokens; compiling takes about a minute
MAX_ACTIVATIONS = 1_500_000_000  # numbers held for the backward pass: 6 GB


def calibrated_plan(recipe: Recipe, corpus: Corpus, base: Config | None) -> Plan:
    def on(plan: Plan, device: str, threads: int) -> Plan:
        bfloat16 = recipe.precision == "auto" and hardware.has_bfloat16(device)
        plan = replace(plan, device=device, threads=threads, bfloat16=bfloat16)
        _check_memory(plan)
        return plan

    most = recipe.threads or hardware.THREADS
    options = [(device, most) for device in hardware.devices(recipe.device)]
    guess = make_plan(recipe, corpus, FIRST_GUESS, base)
    if recipe.steps and ("cuda", most) in options and guess.steps * guess.batch >= WORTH_COMPILING:
        return replace(on(guess, "cuda", most), compiled=find_spec("triton") is not None)
    if recipe.steps and len(options) == 1:
        return on(guess, *options[0])  # the same however busy the machine is, so it can be repeated
    if ("cpu", most) in options and most > 1 and not (recipe.threads or recipe.steps):
        # Threads wait for each other, so where other programs hold cores, fewer are faster.
        options.append(("cpu", most // 2))
    timed = []
    for option in options:
        try:
            timed.append((_speed(on(guess, *option), corpus), option))
        except hardware.FAULTS:  # a GPU that torch lists cannot always run the model
            if option[0] == "cpu" or recipe.device != "auto":
                raise
    speed, fastest = max(timed)
    return on(make_plan(recipe, corpus, speed, base), *fastest)


def _speed(plan: Plan, corpus: Corpus) -> float:
    learner = Learner(plan, corpus.train if plan.config.labels else corpus.train[:100_000])
    times: list[float] = []
    while len(times) < 2 or (len(times) < 5 and sum(times) < 0.15):  # the first one warms up
        start = time.perf_counter()
        learner.step(len(times), 0.0)
        times.append(time.perf_counter() - start)
    work = work_per_token(plan.family, plan.config)[0] * learner.tokens
    return work / statistics.median(times[1:])


def _check_memory(plan: Plan) -> None:
    config, has = plan.config, family_named(plan.family).parts
    each = 16 * config.width  # numbers for one token in one layer
    each += 3 * (config.feed_forward + config.heads * config.context) if "attention" in has else 0
    each += 4 * config.top_k * config.width if "experts" in has else 0
    numbers = max(plan.batch, config.context) * config.layers * each
    if numbers > MAX_ACTIVATIONS and plan.device != "cuda":  # which has a memory of its own
        raise LmError("a step would need over the limit of 6 GB: lower the batch, context or size")
