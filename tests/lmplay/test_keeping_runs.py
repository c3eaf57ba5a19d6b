"""No closed terminal, failed output or crash loses a run, or hides why it ended."""

import asyncio
import errno
import io
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from lmcore import store
from lmcore.training import checkpoint, trainer
from lmcore.training.events import Control, Event, Measured, Order, Stepped
from lmplay import cli
from lmplay.engine.child import spawn
from lmplay.engine.run import TRAINER, Run, Steer
from tests.helpers import STORIES, recipe
from tests.lmplay.driving import playing

TRAIN = ["train", "a.txt", "--name", "a", "--tokenizer", "char", "--width", "16", "--batch", "64"]
NEURAL = ["a-lstm", "a-transformer", "a-moe"]


@pytest.fixture(autouse=True)
def text():
    Path("a.txt").write_text(STORIES)


def test_closing_the_terminal_of_a_race_leaves_every_checkpoint():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "lmplay", *TRAIN, "--steps", "100000", "--race"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"tokens/s" not in shown:
            shown += os.read(ours, 4096)
        os.close(ours)  # from now on its writes fail
        while process.poll() is None and not store.can_resume("a-lstm"):
            process.send_signal(signal.SIGHUP)  # from the kernel, and again from the shell
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.02)
    assert store.stopped_runs("a") == NEURAL


def stepping(steps):
    """A trainer that is paused, and told to take so many steps; and its events."""
    child = spawn(TRAINER)
    for message in Order(recipe(steps=100_000)), Steer("pause"), *[Steer("step")] * steps:
        child.send(message)
    return child, child.receive(Event)


async def test_the_screens_trainer_checkpoints_on_a_hangup_even_while_paused():
    child, events = stepping(1)
    async for event in events:
        if isinstance(event, Stepped):
            child.process.send_signal(signal.SIGHUP)
    assert (child.status, child.crash) == (128 + signal.SIGHUP, "")
    assert checkpoint.load("mine").progress.step == 1


async def test_the_trainer_steps_on_command_and_checkpoints_when_its_parent_goes():
    child, events = stepping(2)
    looks = (event.point.step async for event in events if isinstance(event, Measured))
    assert [await anext(looks) for _ in range(3)] == [0, 1, 2]
    child.close(patience=60)
    await child.ended.wait()
    assert child.status == 0
    assert checkpoint.load("mine").progress.step == 2


def test_a_stopped_race_is_resumed_by_the_command_that_it_prints(capsys):
    assert cli.run([*TRAIN, "--steps", "4", "--race", "--stop-at", "2"]) == 0
    assert capsys.readouterr().out.endswith("to carry on: lmplay train --resume a\n")
    assert cli.run(["train", "--resume", "a"]) == 0
    assert "to carry on" not in capsys.readouterr().out
    assert [store.card_of(name).history.steps for name in NEURAL] == [4, 4, 4]


async def test_a_stopped_race_is_resumed_on_the_screen_from_the_list_and_with_space():
    list(trainer.race(recipe(name="a", steps=100_000), Control(stop_at=1)))
    async with playing(page="train") as app:
        page, reached = app.app.main.page, 1
        await app.press("m", *"a-lstm", "enter", *"race")
        for key in "enter", "space":
            await app.press(key)
            await app.until("stop and keep")
            run = page.last.run
            while not all(name in run.tracks and run.tracks[name].latest for name in NEURAL):
                assert run.active, run.error
                await asyncio.sleep(0.05)
            await app.press("s")
            await run.listening
            assert list(run.tracks) == ["a-ngram", *NEURAL]
            steps = [store.card_of(name).history.steps for name in NEURAL]
            assert min(steps) > reached
            reached = min(steps)


class Failing(io.StringIO):
    def __init__(self, error):
        super().__init__()
        self.error = error

    def write(self, text):
        if "step" in text:
            raise self.error
        return super().write(text)


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (OSError(errno.EINVAL, "Invalid argument"), 0),  # a closed pipe on Windows
        (OSError(errno.EIO, "Input/output error"), 0),
        (OSError(errno.ENOSPC, "No space left on device"), 1),
    ],
)
def test_no_failure_to_print_loses_the_model(monkeypatch, error, status):
    monkeypatch.setattr(sys, "stdout", Failing(error))
    assert cli.run([*TRAIN, "--steps", "3"]) == status
    assert store.card_of("a").history.steps == 3


def test_a_pipe_in_a_windows_code_page_gets_escapes_for_what_it_lacks():
    Path("a.txt").write_text("我想喝一杯茶。\n" * 20)
    done = subprocess.run(
        [sys.executable, "-m", "lmplay", "train", "a.txt", "--name", "茶", "--family", "ngram"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr, store.own_names()) == (0, b"", ["茶"])
    assert rb"\u8336: saved" in done.stdout


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise OSError('c10.dll would not load')", "OSError: c10.dll would not load"),
        ("import os; os.abort()", "Fatal Python error: Aborted"),
    ],
)
async def test_a_crash_of_the_trainer_has_a_cause(monkeypatch, fault, cause):
    Path("safetensors.py").write_text(fault)
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    run = Run(lambda _: None)
    await run.start(Order(recipe()))
    await run.listening
    assert run.error == f"the trainer crashed: {cause}"
