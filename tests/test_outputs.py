"""What the documented commands print for the fixture models, held against a recording.

A file of tests/fixtures/outputs is a session: `$ lmplay …` lines, each followed by its output.
After a change that is meant, or a new line, record it again and read the diff:

    LMPLAY_RECORD=1 pytest tests/test_outputs.py -k NAME
"""

import io
import json
import os
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from lmplay import cli

SESSIONS = sorted((Path(__file__).parent / "fixtures" / "outputs").glob("*.txt"))
INPUTS = {
    "sam.txt": "I am Sam\nSam I am\nI do not like green eggs and ham\n",
    "en.txt": "The old cat opened the door.\n\nOnce upon a time, a zebra paid 12 coins for tea.\n",
    "zh.txt": "今天天气很好，小狐狸去了河边。\n\n他想喝一杯咖啡。\n",
    "notes.txt": "The Velmari drink a tea called moorleaf.\n\nTheir boats are made of glass.\n",
    "pairs.csv": "good,bad\nHe is happy.,He are happy.\nThe cats sleep.,The cats sleeps.\nShe ran.,Ran she.\n",
    "pairs.jsonl": '{"sentence_good": "他不知道。", "sentence_bad": "他知不道。"}\n',
}
NUMBER = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?)")
# What `train` and `models board` take from the clock or the processor. A sample of a model in
# training is left out too, since one draw that falls the other way changes all of the rest.
UNSTEADY = [
    (r'(?m)^\{"event":"stepped".*\n', ""),
    (r'("(?:\w*seconds|hardware|sample)"):(?:[\d.e-]+|"(?:\\.|[^"\\])*")', r"\1:null"),
    (r"(?m)(, on |after |  “).*$", r"\1…"),
    (r"\d+ ms\b", "… ms"),
    (r"(?m)^((?:\w+/\w+,)\w+(?:,\d+){4},)[\d.]+", r"\1…"),
    (r" {2,}", "  "),
]


def output_of(command):
    with io.TextIOWrapper(io.BytesIO(), newline="\n") as printed:
        with redirect_stdout(printed), redirect_stderr(printed):
            status = cli.run(shlex.split(command))
        printed.flush()
        text = printed.buffer.getvalue().decode()
    for pattern, instead in UNSTEADY if command.startswith(("train", "models board")) else []:
        text = re.sub(pattern, instead, text)
    if re.search("--json|--csv", command):
        text = re.sub(r"\d+\.\d{7,}(e-?\d+)?", lambda n: repr(float(f"{float(n[0]):.6g}")), text)
    return text + (f"[exit {status}]\n" if status else "")


def replay(session):
    """Each command of a session, with its recorded output and today's."""
    for name, text in INPUTS.items():
        Path(name).write_text(text, newline="\n")
    _about, *parts = re.split(r"(?m)^\$ lmplay (.*)\n", session.read_text())
    return [(c, was, output_of(c)) for c, was in zip(parts[::2], parts[1::2], strict=True)]


def record(session):
    about = session.read_text().partition("$ lmplay ")[0]
    session.write_text(about + "".join(f"$ lmplay {c}\n{now}" for c, _was, now in replay(session)))


def assert_same_value(now, was, where):
    """JSON may gain keys. Another processor adds in another order, so the last digits may differ."""
    if isinstance(was, dict):
        assert isinstance(now, dict) and was.keys() <= now.keys(), where
        for key in was:
            assert_same_value(now[key], was[key], f"{where}.{key}")
    elif isinstance(was, list):
        assert isinstance(now, list) and len(now) == len(was), where
        for index, pair in enumerate(zip(now, was, strict=True)):
            assert_same_value(*pair, f"{where}[{index}]")
    elif isinstance(was, float):
        assert now == pytest.approx(was, rel=2e-4, abs=2e-5), where
    else:
        assert now == was, where


def assert_same_line(now, was, command):
    if "--json" in command and was.startswith("{"):
        assert_same_value(json.loads(now), json.loads(was), f"{command}: ")
        return
    now_parts, was_parts = NUMBER.split(now), NUMBER.split(was)
    assert now_parts[::2] == was_parts[::2], command
    for new, old in zip(now_parts[1::2], was_parts[1::2], strict=True):
        rounded = "--csv" not in command and "e" not in old
        last_digit = 1.01 * 10 ** -len(old.partition(".")[2]) if rounded else 0
        close = pytest.approx(float(old), rel=2e-4, abs=max(2e-5, last_digit))
        assert float(new) == close, f"{command}: {now}"


@pytest.mark.parametrize("session", SESSIONS, ids=lambda file: file.stem)
def test_the_commands_print_what_they_printed(session):
    if os.environ.get("LMPLAY_RECORD"):
        record(session)
        pytest.skip("recorded again")
    for command, was, now in replay(session):
        for new, old in zip(now.split("\n"), was.split("\n"), strict=False):
            assert_same_line(new, old, command)
        assert now.count("\n") == was.count("\n"), command
