"""Questions and challenges in class, through real SSH connections."""

import asyncio
import csv
import io
import os
import re
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from lmcore import store
from lmcore.card import History
from lmcore.evaluation.scoring import score
from lmcore.inference.reader import Reader
from lmplay.classroom import messages
from lmplay.classroom.client.challenges import keeps_to
from lmplay.classroom.client.results import class_rows
from lmplay.classroom.messages import Attempt, Beat, LowestLoss
from lmplay.classroom.server.answers import Answers
from lmplay.cli import run
from lmplay.lessons.questions import Question
from tests.lmplay.classroom.joining import DOWN, ESC, FOLLOW, Server, until

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="serve needs fork")
TEXT = "Once upon a time there was a little girl"


def exported(folder, table):
    file = folder.parent / f"{table}.zip"
    assert run(["serve", "--folder", str(folder), "--export", str(file)]) == 0
    text = zipfile.ZipFile(file).read(f"{table}.csv").decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


@needs_fork
async def test_five_students_lose_no_answer_to_a_drop_or_a_restart(tmp_path):
    folder, names = tmp_path / "class", ["Ann", "Bob", "Cy", "Di", "Ed"]
    bits = {n: score(Reader(store.load(n)), TEXT).bits_per_byte for n in ("en/lstm", "en/ngram")}
    winner, loser = sorted(bits, key=bits.get)
    with Server(folder) as server:
        teacher = await server.teacher()
        ann, bob, cy, di, ed = await asyncio.gather(*map(server.join, names))
        await teacher.does(f"Once upon a {DOWN}Qbeats\r{winner}\r{loser}\r", "Find a text")
        await ann.does(f"short{DOWN}C", "Type a text of 20")
        await bob.does(f"{TEXT}{DOWN}C", f"Entered with {bits[loser] - bits[winner]:.2f}")
        await teacher.does("Qword\r\r", "0 of 5 have answered")
        for student, word in zip((ann, bob, cy, di), ("time", "Time", "=1+1", "day"), strict=True):
            await student.sees("What comes next")
            await student.does(f"{word}\r", "You answered")
        assert "=1+1" not in ann.screen + teacher.screen
        di.connection.abort()
        di = await server.open("Di", di.code)
        await di.sees("You answered “day”")
        codes = ed.code, ann.code
        for process in [server.process, *server.processes()]:  # as in a power cut
            process.kill()
    with Server(folder) as server:
        teacher = await server.open("teacher", server.secret)
        ed, ann = [await server.open("anyone", code) for code in codes]
        await ann.sees("You answered “time”")
        await ed.sees("What comes next")
        await ed.does("time\r", "You answered")
        await teacher.sees("5 of 5 have answered")
        await teacher.does("\r", r"The class \(5\) +N-gram +LSTM(.|\n)*time .*60%")
        await ed.sees("=1\\+1 .*20%")
        await teacher.does("\r7", "1 Bob +\\d")
    said = {row["name"]: row["answer"] for row in exported(folder, "answers")}
    assert said == dict(zip(names, ["time", "Time", "'=1+1", "day", "time"], strict=True))
    (entry,) = exported(folder, "challenges")
    assert (entry["name"], entry["entry"]) == ("Bob", TEXT)
    assert float(entry["bits_per_byte"]) == pytest.approx(bits[loser] - bits[winner], abs=1e-4)


@needs_fork
async def test_a_step_asks_the_followers_and_every_vote_is_exported(tmp_path):
    with Server(tmp_path / "class") as server:
        teacher, ann, bob = await server.teacher(), await server.join(), await server.join("Bob")
        await bob.does(f"{DOWN}6{DOWN * 2}r50\r", "You said: 50")
        await teacher.does(f"{DOWN}7", "Bob +here +Counting 1/7")
        await bob.does(f"6{DOWN * 11}r\ry", "yes ✓")
        await ann.does(FOLLOW, "following")
        await teacher.sees("1 following")
        await teacher.does(f"6{DOWN * 2}r", "0 of 2 have answered")
        await ann.sees("in per cent")
        await ann.does("67\r", "You answered")
        await teacher.does("\r", r"✓67 .*100%(.|\n)*It is: 67%")
        await teacher.does("\r", "Guess the next word by counting")
        await ann.sees("following(.|\n)*Guess the next word by counting")
        await bob.sees("yes ✓")  # back where he was
        await teacher.does(f"61{ESC}The {DOWN}7g", "0 of 2 have guessed")
        await ann.sees("Type the next word")
        await ann.does("cat\r", "You guessed")
        await teacher.does("n", "Training queue")
        await until(lambda: not re.search("Round", ann.screen))
    rows = exported(tmp_path / "class", "answers")
    assert [
        (r["kind"], r["lesson"], r["step"], r["name"], r["answer"], r["right"]) for r in rows
    ] == [
        ("question 1", "counting", "1", "Ann", "67", "yes"),
        ("prediction", "counting", "1", "Bob", "50", "no"),
        ("vote", "experts", "2", "Bob", "yes", ""),
    ]
    assert [row["guess"] for row in exported(tmp_path / "class", "guesses")] == ["cat"]


def test_a_late_answer_lands_nowhere():
    answers = Answers()
    for _ in range(2):
        answers.lead(messages.Put(Question("?", "word")))
    answers.take(1, messages.Answer(1, "old"))
    answers.take(2, messages.Answer(2, "new"))
    assert (answers.asking(1).tally, answers.asking(1).answered) == ([], 1)
    answers.lead(messages.RevealAnswers("", []))
    answers.take(1, messages.Answer(2, "copied"))
    assert answers.asking(1).tally == [("new", 1)]


@pytest.mark.parametrize(("rules", "first"), [(Beat("a", "b"), "Ann"), (LowestLoss("", 5), "Bob")])
def test_the_board_keeps_each_persons_best(rules, first):
    answers = Answers()
    answers.lead(messages.SetChallenge(rules))
    for person, figure in (1, 3.0), (2, 1.0), (1, 2.0), (2, 2.5), (3, 0.5), (3, 9.0):
        answers.take(person, Attempt(figure, ""))
    ranked = answers.standings(1, ["teacher", "Ann", "Bob", ""]).ranked
    assert (ranked[0][1], len(ranked)) == (first, 2)
    assert {name: one.score for _place, name, one in ranked} in (
        {"Ann": 3, "Bob": 2.5},
        {"Ann": 2, "Bob": 1},
    )


def test_only_a_fair_run_counts_for_the_lowest_loss():
    rules, recipe = (
        LowestLoss("builtin:python-docs", 20),
        {"sources": [{"path": "builtin:python-docs"}]},
    )
    card = replace(store.card_of("en/transformer"), cut="stream")

    def counts(seconds=20.1, causal=True, **more):
        history = History(recipe=recipe | more, train_seconds=seconds)
        return keeps_to(
            rules, replace(card, history=history, config=replace(card.config, causal=causal))
        )

    assert counts()
    assert not any([counts(30), counts(causal=False), counts(base="en/moe"), counts(sources=[])])


@given(st.lists(st.integers(-5, 200) | st.just(10**9), min_size=1, max_size=60))
def test_a_chart_of_numbers_holds_every_answer_once(numbers):
    answers = Answers()
    answers.lead(messages.Put(Question("?", "number")))
    for person, number in enumerate(numbers):
        answers.take(person, messages.Answer(1, str(number)))
    answers.lead(messages.RevealAnswers("", []))
    rows = class_rows(answers.asking(0))
    assert len(rows) <= 8
    assert sum(share for _label, share, _right in rows) == pytest.approx(1)
