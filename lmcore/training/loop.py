"""The training loop: step, now and then evaluate, and keep the best."""

import math
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace

import msgspec
import numpy as np
import torch

from lmcore import bundle, store
from lmcore.bundle import Bundle
from lmcore.card import History
from lmcore.errors import LmError
from lmcore.files import unless_busy
from lmcore.inference.reader import Reader
from lmcore.inspection.activations import expert_usage
from lmcore.language import _, later
from lmcore.training import checkpoint, hardware, results
from lmcore.training.batches import even_sample, held_out_sample
from lmcore.training.calibration import calibrated_plan
from lmcore.training.checkpoint import Checkpoint, Progress
from lmcore.training.corpus import Corpus
from lmcore.training.counting import baseline
from lmcore.training.events import Control, Event, Measured, Stage, Stepped
from lmcore.training.learner import Learner
from lmcore.training.negative_sampling import SkipGramLearner
from lmcore.training.plan import plan_for_vectors
from lmcore.training.recipe import Recipe
from lmcore.training.word_map import WordMap

# When to evaluate, as shares of the run: often at first, when the model changes fastest.
EVALUATE_AT = (0, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)
EVALUATION_GAP = 0.25  # seconds of training
CHECKPOINT_EVERY = 15.0  # seconds of training; the first comes sooner


def begin(recipe: Recipe, corpus: Corpus, base: Bundle | None, control: Control) -> Iterator[Event]:
    """Planning is done at once, and is the last place where a setting can be refused."""
    if recipe.objective == "vectors":
        plan = plan_for_vectors(recipe, corpus, hardware.THREADS)
    else:
        plan = calibrated_plan(recipe, corpus, base.card.config if base else None)
    weights = base.model.tensors() if base else {}
    if base and base.card.labels != corpus.facts.labels:  # its outputs stand for other things
        del weights["unembedding"], weights["bias"]
    return run(Checkpoint(recipe, plan, corpus, Progress(), {"model": weights}), control)


def run(start: Checkpoint, control: Control) -> Iterator[Event]:
    """If a device that `auto` chose fails, the CPU takes over from the last checkpoint."""
    name = start.recipe.name
    try:
        hardware.devices(start.plan.device)  # the run may have begun on another machine
        yield from Run(start).events(control)
    except (*hardware.FAULTS, hardware.Missing):
        if start.plan.device == "cpu" or start.recipe.device != "auto":
            raise
        yield Stage(name=name, doing=later("the GPU failed, so the CPU takes over"))
        last = checkpoint.load(name) if store.can_resume(name) else None
        start = last or replace(start, progress=Progress())
        on_cpu = msgspec.structs.replace(start.plan, device="cpu", bfloat16=False, compiled=False)
        yield from Run(replace(start, plan=on_cpu)).events(control)


class Run:
    def __init__(self, start: Checkpoint) -> None:
        """A new run starts from a checkpoint too: one at step 0, with no tensors or a base's."""
        self.start, self.name = start, start.recipe.name
        self.recipe, self.plan, self.corpus = start.recipe, start.plan, start.corpus
        self.progress, self.best = start.progress, start.tensors.get("best", {})
        kind = SkipGramLearner if self.recipe.objective == "vectors" else Learner
        self.learner: Learner | SkipGramLearner = kind(self.plan, self.corpus.train)
        self.model = self.learner.model
        if weights := start.tensors.get("model"):
            self.learner.load(weights)
        for name, values in start.tensors.get("optimiser", {}).items():
            self.learner.memory[name].copy_(torch.from_numpy(values))
        self.bundle = results.bundled(self.recipe, self.corpus, self.model)
        self.hardware = hardware.describe(self.plan.device, self.plan.threads, self.plan.bfloat16)
        self.predicts = self.recipe.objective == "next-token"
        self.word_map = WordMap(self.bundle) if kind is SkipGramLearner else None

    @property
    def done(self) -> float:
        """The share of the run that is over."""
        return self.plan.progress(self.progress.step, self.progress.seconds)

    def events(self, control: Control) -> Iterator[Event]:
        progress, save_at = self.progress, self.progress.seconds + CHECKPOINT_EVERY / 5
        yield results.started(self.bundle, self.corpus, self.hardware, progress.curve)
        try:
            if not control.leave:
                yield from self.evaluate_if_due()
                yield from baseline(self.name, self.corpus) if self.predicts else ()
            while self.done < 1 and not self.told_to_stop(control):
                yield self.step()
                yield from self.evaluate_if_due(control.look)
                if progress.seconds > save_at:
                    with unless_busy():  # the next one will do
                        self.save_checkpoint()
                    save_at = progress.seconds + CHECKPOINT_EVERY
            if stopped := self.done < 1:
                # Before the last evaluation, which an unbroken run would not make. A stop goes on
                # to save the model even if this fails.
                with nullcontext() if control.leave else unless_busy():
                    self.save_checkpoint()
                if control.leave:
                    return
                if not progress.curve or progress.curve[-1].step < progress.step:
                    yield self.evaluate()
        except FloatingPointError:
            yield from self.give_up()
        yield from self.finish(stopped)

    def told_to_stop(self, control: Control) -> bool:
        control.before_step()
        return control.stop or control.leave or self.progress.step >= (control.stop_at or math.inf)

    def step(self) -> Stepped:
        progress, start = self.progress, time.perf_counter()
        loss = self.learner.step(progress.step, self.done)
        took, usual = time.perf_counter() - start, progress.seconds / max(1, progress.step)
        # A closed lid or Ctrl+Z is not time spent in training.
        progress.seconds += usual if progress.step and took > 2 + 20 * usual else took
        progress.step += 1
        progress.tokens += self.learner.tokens
        if not math.isfinite(loss):
            raise FloatingPointError
        # One batch's loss is noisy, so the curve shows a running mean of the last few.
        progress.recent_loss = 0.7 * (progress.recent_loss or loss) + 0.3 * loss
        return Stepped(
            name=self.name,
            point=progress.point(),
            progress=min(1.0, self.done),
            seconds_left=max(0.0, progress.seconds / self.done - progress.seconds),
            tokens_per_second=progress.tokens / progress.seconds,
        )

    def evaluate_if_due(self, asked: bool = False) -> Iterator[Measured]:
        due = sum(share <= self.done for share in EVALUATE_AT)
        progress = self.progress
        since = progress.seconds - progress.curve[-1].seconds if progress.curve else math.inf
        # In a very short run the evaluations would take longer than the steps.
        too_soon = self.plan.seconds and since < EVALUATION_GAP and self.done < 1
        if asked or (due > progress.evaluations and not too_soon):
            progress.evaluations = due
            yield self.evaluate()

    def evaluate(self) -> Measured:
        """Add a point to the curve, and remember the weights if they are the best so far."""
        progress, weights = self.progress, self.model.tensors()
        if not all(np.isfinite(values).all() for values in weights.values()):
            raise FloatingPointError
        loss, accuracy, _report = self.learner.judge(self.bundle, self.corpus)
        if not math.isfinite(loss or 0):
            raise FloatingPointError
        point = progress.point(loss, accuracy)
        progress.curve.append(point)
        if loss is None or progress.best is None or loss < (progress.best.valid_loss or 0):
            progress.best, self.best = point, weights
        if self.recipe.snapshots:
            small = replace(self.bundle, card=msgspec.structs.replace(self.bundle.card, bits=8))
            with unless_busy():
                bundle.save(small, store.snapshot_folder(self.name, progress.step))
        measured = Measured(
            name=self.name,
            point=point,
            sample=results.write_sample(self.bundle),
            expert_load=self.expert_load() if self.predicts else [],
            snapshot=f"{self.name}@{progress.step}" if self.recipe.snapshots else None,
        )
        if self.word_map and isinstance(self.learner, SkipGramLearner):
            pairing = self.learner.pairing(self.bundle, progress.step)
            word_map = self.word_map.of(weights["vectors"])
            return msgspec.structs.replace(measured, pairing=pairing, word_map=word_map)
        return measured

    def expert_load(self) -> list[list[float]]:
        text = held_out_sample(self.corpus.valid) if len(self.corpus.valid) else self.corpus.train
        usage = expert_usage(Reader(self.bundle), even_sample(text, 1024))
        return [[expert.load for expert in layer] for layer in usage]

    def save_checkpoint(self) -> None:
        optimiser = {name: v.cpu().numpy() for name, v in self.learner.memory.items()}
        tensors = {"model": self.model.tensors(), "best": self.best, "optimiser": optimiser}
        checkpoint.save(replace(self.start, tensors=tensors))

    def give_up(self) -> Iterator[Event]:
        """The loss is no longer a number. A model from before that may still be worth keeping."""
        best, problem = self.progress.best, _("diverged at step {step}", step=self.progress.step)
        if best and best.step and best.valid_loss:
            yield from self.finish(False, problem)
            raise LmError(
                "{problem}; kept the model from step {step}", problem=problem, step=best.step
            )
        checkpoint.remove(self.name)
        raise LmError("{problem}; try a lower learning rate", problem=problem)

    def finish(self, stopped: bool, *notes: str) -> Iterator[Event]:
        progress = self.progress
        kept = progress.best.step if progress.best else progress.step
        history = History(
            hardware=self.hardware,
            steps=progress.step,
            tokens=progress.tokens,
            train_seconds=progress.seconds,
            kept_step=kept,
            curve=progress.curve,
            notes=[*notes, *self.notes(kept)],
        )
        yield Stage(name=self.name, doing=later("scoring the whole held-out text"))
        model = bundle.model_of(self.plan.family, self.plan.config, self.best)
        finished = results.finish(self.recipe, self.corpus, model, history, stopped)
        if not stopped:
            checkpoint.remove(self.name)
        yield finished

    def notes(self, kept: int) -> Iterator[str]:
        steps, passes = self.progress.step, self.progress.tokens / len(self.corpus.train)
        if kept < steps:
            yield _(
                "kept step {kept} of {steps}, where the held-out loss was best",
                kept=kept,
                steps=steps,
            )
        if self.plan.seconds and steps >= self.plan.steps:
            yield _("ended early, after reading the text {passes:,.0f} times", passes=passes)
