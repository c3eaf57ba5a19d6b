"""The order in which a worker does its jobs, and what is said when one dies."""

import asyncio
import io
import os
import pickle
import time

import cloudpickle
import pytest

from lmcore import errors
from lmcore.inference.reader import check_wanted
from lmplay.engine.engine import Engine
from lmplay.engine.worker import Job, Worker
from tests.lmplay.driving import playing

MODEL = "demo/sam", ""


def job(asker, slot, work, urgent):
    return Job(asker, 0, slot, MODEL, cloudpickle.dumps(work), urgent)


def answers_in(pipe):
    pipe.seek(0)
    found = []
    while pipe.tell() < len(pipe.getvalue()):
        found += pickle.load(pipe)[1]
    return found


def test_an_urgent_job_cuts_in_between_the_passes_of_a_long_one():
    def long(reader):
        check_wanted()
        yield "long"

    worker, pipe = Worker(), io.BytesIO()
    slow, quick = job(pipe, 1, long, False), job(pipe, 2, lambda reader: ["quick"], True)
    worker.jobs = {slow.place: slow, quick.place: quick}
    worker.take_turn(slow)
    assert answers_in(pipe) == ["quick", "long"]


def test_two_askers_keep_their_own_slots_and_one_that_has_gone_is_dropped():
    worker, pipes = Worker(), [io.BytesIO() for _ in range(3)]
    jobs = [job(pipe, 1, lambda reader, n=n: [n], True) for n, pipe in enumerate(pipes)]
    worker.jobs = {one.place: one for one in jobs}
    pipes[1].close()
    while worker.jobs:
        worker.take_turn(next(iter(worker.jobs.values())))
    assert (answers_in(pipes[0]), answers_in(pipes[2])) == ([0], [2])


async def test_a_killed_worker_is_reported_and_started_again(real_workers):
    async with playing("I", models=("demo/sam",), follow_language=False) as app:
        engine = app.app.main.engine
        engine.pause = 0  # or the question that follows a pause would start the worker again
        engine.ask("stuck", "demo/sam", lambda reader: time.sleep(60), print)
        app.send("space")
        while app.session.text != "I ":
            await app.breathe()
        engine.links["counts"].end()
        await app.settle()
        assert "the model's process was killed" in app.screen()
        await app.press("a")
        assert "killed" not in app.screen() and "100%" in app.line_with(" am ")


@pytest.mark.parametrize("discreet", [False, True])
async def test_a_crash_gives_its_cause_but_not_to_a_student(discreet, real_workers, monkeypatch):
    def crash(reader):
        os.write(2, b"a warning\nOSError: /srv/lib.so is missing\n")
        os._exit(1)

    monkeypatch.setattr(errors, "discreet", discreet)
    engine, answers = Engine(), asyncio.Queue()
    engine.ask("slot", "demo/sam", crash, answers.put_nowait)
    said = "was killed" if discreet else "crashed: OSError: /srv/lib.so is missing"
    assert (await asyncio.wait_for(answers.get(), 60)).message == f"the model's process {said}"
