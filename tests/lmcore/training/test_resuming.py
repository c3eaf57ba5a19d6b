"""A run carries on: as a race, and on the CPU when a GPU fails."""

import pytest
import torch
from msgspec.structs import replace

from lmcore import store
from lmcore.errors import LmError
from lmcore.training import calibration, loop, trainer
from lmcore.training.events import Control, Started, Stepped
from lmcore.training.learner import Learner
from tests.helpers import recipe, run


def test_a_stopped_and_resumed_race_equals_the_unbroken_one():
    list(trainer.race(recipe(name="whole", steps=6)))
    list(trainer.race(recipe(name="half", steps=6), Control(stop_at=3)))
    steps = [event.point.step for event in trainer.resume("half") if isinstance(event, Stepped)]
    assert steps == [4, 4, 4, 5, 5, 5, 6, 6, 6]
    whole, half = (list(map(store.version_of, store.entrants(r))) for r in ("whole", "half"))
    assert all(whole) and whole == half


def test_a_model_with_a_races_name_is_resumed_apart_from_it():
    list(trainer.race(recipe(name="mine", steps=2), Control(stop_at=1)))
    run(control=Control(stop_at=1))
    list(trainer.resume("mine", race=True))
    assert list(filter(store.can_resume, store.own_names())) == ["mine"]


def give_a_gpu(monkeypatch, fails_at, fault):
    """An MPS device that is the faster, and fails at a step. It computes on the CPU."""

    class OnMps(Learner):
        def __init__(self, plan, packed):
            super().__init__(replace(plan, device="cpu"), packed)
            self.on_mps = plan.device == "mps"

        def step(self, number, progress):
            if self.on_mps and number == fails_at:
                raise fault
            return super().step(number, progress)

    timed = calibration._speed
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    monkeypatch.setattr(loop, "Learner", OnMps)
    monkeypatch.setattr(calibration, "Learner", OnMps)
    monkeypatch.setattr(calibration, "_speed", lambda p, c: timed(p, c) * (p.device == "mps") + 1)


@pytest.mark.parametrize(
    ("fails_at", "fault", "checkpoint_every", "devices"),
    [
        (0, NotImplementedError("not currently implemented for the MPS device"), 15, ["CPU"]),
        (7, TypeError("Cannot convert a MPS Tensor to float64"), 1000, ["MPS", "CPU"]),
        (7, RuntimeError("MPS backend out of memory"), 0, ["MPS", "CPU"]),
    ],
)
def test_the_cpu_takes_over_from_a_gpu_that_auto_chose(
    monkeypatch, fails_at, fault, checkpoint_every, devices
):
    run(name="cpu", device="cpu", precision="float32")
    give_a_gpu(monkeypatch, fails_at, fault)
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", checkpoint_every)
    used = [event.hardware for event in run(precision="float32") if isinstance(event, Started)]
    assert ["MPS" if "MPS" in hardware else "CPU" for hardware in used] == devices
    assert store.version_of("mine") == store.version_of("cpu")


def test_a_gpu_that_was_asked_for_is_not_silently_replaced(monkeypatch):
    give_a_gpu(monkeypatch, 7, RuntimeError("MPS backend out of memory"))
    with pytest.raises(RuntimeError, match="MPS backend"):
        run(device="mps")


def test_a_run_from_a_machine_with_a_gpu_resumes_on_one_without(monkeypatch):
    with monkeypatch.context() as patch:
        give_a_gpu(patch, None, None)
        run(control=Control(stop_at=2))
        run(name="asked", device="mps", control=Control(stop_at=2))
    assert list(trainer.resume("mine"))[-1].steps == 10
    with pytest.raises(LmError, match="no mps device"):
        list(trainer.resume("asked"))
