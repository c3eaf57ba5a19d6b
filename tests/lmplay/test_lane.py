"""The order in which a lane does its jobs."""

import io
import pickle

import cloudpickle

from lmcore.analysis.reader import check_wanted
from lmplay.lane import Job, Lane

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

    lane, pipe = Lane(), io.BytesIO()
    slow, quick = job(pipe, 1, long, False), job(pipe, 2, lambda reader: ["quick"], True)
    lane.jobs = {slow.place: slow, quick.place: quick}
    lane.take_turn(slow)
    assert answers_in(pipe) == ["quick", "long"]


def test_two_askers_keep_their_own_slots_and_one_that_has_gone_is_dropped():
    lane, pipes = Lane(), [io.BytesIO() for _ in range(3)]
    jobs = [job(pipe, 1, lambda reader, n=n: [n], True) for n, pipe in enumerate(pipes)]
    lane.jobs = {one.place: one for one in jobs}
    pipes[1].close()
    while lane.jobs:
        lane.take_turn(next(iter(lane.jobs.values())))
    assert (answers_in(pipes[0]), answers_in(pipes[2])) == ([0], [2])
