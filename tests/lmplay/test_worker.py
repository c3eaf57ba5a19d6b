"""The order in which a worker does its jobs, and what is said when one dies."""

import asyncio
import io
import os
import time
from pathlib import Path

import pytest

from lmcore import errors
from lmcore.inference.reader import check_cancelled
from lmplay.engine.channel import Channel, encode
from lmplay.engine.engine import Engine
from lmplay.engine.query import Query
from lmplay.engine.worker import Ask, Drop, Reply, Worker
from tests.lmplay.driving import playing


class Echo(Query[str], frozen=True):
    said: str

    def answer(self, reader):
        return self.said


class Long(Query[str], frozen=True):
    def answers(self, reader):
        check_cancelled()
        yield "long"


class Stuck(Query[None], frozen=True):
    def answer(self, reader):
        time.sleep(60)


class Crash(Query[None], frozen=True):
    def answer(self, reader):
        os.write(2, b"a warning\nOSError: /srv/lib.so is missing\n")
        os._exit(1)


@pytest.fixture(autouse=True)
def workers_can_import_these(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))


def ask(slot, query, urgent=True):
    return Ask(slot, 0, "demo/sam", "", query, urgent=urgent)


def heard(worker, *requests):
    """The channel of an app that has sent these, and still listens."""
    app = Channel(io.BytesIO(b"".join(map(encode, requests))), io.BytesIO())
    worker.listen(app)
    app.outgoing = io.BytesIO()
    return app


def finish(worker):
    while worker.jobs:
        worker.take_turn(next(iter(worker.jobs.values())))


def replies(app):
    return list(Channel(io.BytesIO(app.outgoing.getvalue()), io.BytesIO()).receive(Reply))


def answers(app):
    return [answer for reply in replies(app) for answer in reply.answers]


def test_an_urgent_job_cuts_in_between_the_passes_of_a_long_one():
    worker = Worker()
    app = heard(worker, ask(1, Long(), urgent=False), ask(2, Echo("quick")))
    finish(worker)
    assert answers(app) == ["quick", "long"]


def test_only_the_newest_query_of_a_slot_is_answered_and_in_one_message():
    worker = Worker()
    app = heard(worker, ask(1, Echo("old")), ask(2, Echo("dropped")), ask(1, Echo("new")), Drop(2))
    finish(worker)
    assert replies(app) == [Reply(0, ["new"], done=True)]


def test_two_askers_keep_their_own_slots_and_one_that_has_gone_is_dropped():
    worker = Worker()
    first, gone, last = (heard(worker, ask(1, Echo(said))) for said in "abc")
    gone.close()
    finish(worker)
    assert (answers(first), answers(last)) == (["a"], ["c"])


async def test_a_killed_worker_is_reported_and_started_again(real_workers):
    async with playing("I", models=("demo/sam",), follow_language=False) as app:
        engine = app.app.main.engine
        engine.pause = 0  # or the query that follows a pause would start the worker again
        engine.query("stuck", "demo/sam", Stuck(), print)
        app.send("space")
        while app.session.text != "I ":
            await app.breathe()
        engine.links["counts"].kill()
        await app.settle()
        assert "the model's process was killed" in app.screen()
        await app.press("a")
        assert "killed" not in app.screen() and "100%" in app.line_with("a+m  ")


@pytest.mark.parametrize("discreet", [False, True])
async def test_a_crash_gives_its_cause_but_not_to_a_student(discreet, real_workers, monkeypatch):
    monkeypatch.setattr(errors, "discreet", discreet)
    engine, arrived = Engine(), asyncio.Queue()
    engine.query("slot", "demo/sam", Crash(), arrived.put_nowait)
    said = "was killed" if discreet else "crashed: OSError: /srv/lib.so is missing"
    assert (await asyncio.wait_for(arrived.get(), 60)).message == f"the model's process {said}"
