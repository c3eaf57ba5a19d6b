"""What outlasts the server, and the server as a Mac runs it."""

import os
import shutil
from pathlib import Path

import asyncssh
import pytest

from lmplay.classroom.client import kept
from lmplay.classroom.server.roster import Roster
from tests.lmplay.classroom.joining import (
    DOWN,
    FOUR_COLUMNS,
    PASSCODE,
    TRAIN_5_SECONDS,
    UNDO,
    Server,
    until,
)

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="serve needs fork")
SAVED = Path(__file__).parents[2] / "saved" / "1" / "class"
AS_ON_A_MAC = "import multiprocessing; multiprocessing.set_start_method('spawn'); "


def test_a_session_that_was_kept_as_a_plain_finding_opens():
    shutil.copy(SAVED / "people" / "1" / "findings" / "1.lmplay", kept.FILE)
    assert (kept.read().session.text, kept.read().earlier) == ("I am ", [])


def test_every_withdrawn_passcode_gives_way_to_the_newest(tmp_path):
    Roster(tmp_path).withdraw("first", "second")
    Roster(tmp_path).withdraw("second", "third")
    given = ["FIR-ST", "second", "third", "another"]
    assert list(map(Roster(tmp_path).in_force, given)) == ["third", "third", "third", "another"]


async def test_a_restart_keeps_the_teachers_decisions_and_the_students_own_text(tmp_path):
    folder = shutil.copytree(SAVED, tmp_path / "class")
    with Server(folder, prelude=AS_ON_A_MAC) as server:
        teacher, ann = await server.teacher(), await server.join("Ann")
        await ann.does("my own words", "my own words(.|\n)*password")
        await teacher.does(f"sent{DOWN}7pP", r"passcode \w{4}-\w{4} ")
        await ann.sees("│ sent")
        await teacher.does(f"{DOWN}\r", "Their password")
        teacher.type(f"Remove\r{DOWN}\r")
        await until(lambda: not Roster(folder).people[1].code)
        successor = Roster(folder).successor
        assert successor in teacher.output.decode()

    with Server(folder, prelude=AS_ON_A_MAC) as server:
        assert "was withdrawn" in server.said
        assert (successor in server.said, PASSCODE in server.said) == (True, False)
        for withdrawn in PASSCODE, "bbbb-bbbb-bbbb":
            with pytest.raises(asyncssh.PermissionDenied):
                await server.connect("安娜", withdrawn)
        async with server.connect("New", successor):
            back = await server.join("Ann", ann.code)
        await back.sees("│ sent")
        await back.does(UNDO, "│ my own words")


async def test_where_forking_is_unsafe_a_class_runs_without_it(tmp_path):
    with Server(tmp_path / "class", prelude=AS_ON_A_MAC) as server:
        teacher, ann = await server.teacher(), await server.join()
        await ann.does("Once upon a", FOUR_COLUMNS)  # from the shared workers
        await ann.does(f"{DOWN}3", "perplexity")  # from a worker of her own
        await teacher.does(TRAIN_5_SECONDS, "tokens/s")
        children = server.processes()
        assert all(child.cmdline() != child.parent().cmdline() for child in children)
        assert not any("forkserver" in " ".join(child.cmdline()) for child in children)
        await teacher.does("s", "is now a column")
        teacher.type("1F")  # her worker opens the teacher's model, which is in another's folder
        await ann.sees("following(.|\n)*python-d")
        await ann.does("3ithe", r"0/pyt\S* +\d.* bits per byte")
        children = server.processes()
    await until(lambda: not any(p.is_running() and p.status() != "zombie" for p in children))
    assert str(tmp_path).encode() not in ann.output
