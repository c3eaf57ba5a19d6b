import csv
import io
import json
import math
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from lmcore import store
from lmplay import cli
from tests.helpers import SAM, STORIES

SMALL = ["--tokenizer", "char", "--width", "16", "--batch", "64"]


@pytest.fixture
def lmplay(capsys):
    def call(*arguments, status=0):
        assert cli.run(list(arguments)) == status
        out, err = capsys.readouterr()
        return err if status else out

    return call


def test_predict_as_json_and_as_a_table(lmplay):
    models = json.loads(lmplay("predict", "Once upon a", "--top", "3", "--json"))["models"]
    assert [model["family"] for model in models] == ["ngram", "lstm", "transformer", "moe"]
    for model in models:
        best, _, _ = model["candidates"]
        assert (best["word"], best["adds"], best["probability"] > 0.5) == ("time", " time", True)
    assert lmplay("predict", "Once upon a").splitlines()[1].split()[::2] == ["time"] * 4


def test_the_textbook_bigram_from_standard_input(lmplay, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAM.encode())))
    lmplay(
        *[
            "train",
            "-",
            "--family",
            "ngram",
            "--name",
            "sam",
            "--tokenizer",
            "word",
            "--order",
            "2",
            "--smoothing",
            "mle",
            "--lines",
        ]
    )
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"I\r\n")))
    (model,) = json.loads(lmplay("predict", "-", "--model", "sam", "--json"))["models"]
    assert {c["word"]: c["probability"] for c in model["candidates"]} == pytest.approx(
        {"am": 2 / 3, "do": 1 / 3}
    )
    assert "V = 12" in lmplay("models", "show", "sam")
    assert "-0.1760913\tI am" in lmplay("export", "sam")


def test_train_prints_an_event_a_line_and_ends_with_the_score(lmplay):
    Path("a.txt").write_text(STORIES)
    out = lmplay(
        "train", "a.txt", "--name", "a", "--steps", "5", *SMALL, "--prompt", "th", "--json"
    )
    events = [json.loads(line) for line in out.splitlines()]
    assert events[-1]["valid_loss"] > 0 < events[-1]["train_seconds"]
    assert all(event["candidates"] for event in events if event["event"] == "measured")
    assert "a@5" in lmplay("models", "show", "a")
    assert (
        json.loads(lmplay("predict", "a", "--model", "a@0", "--json"))["models"][0]["name"] == "a@0"
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_another_encoding_gives_the_same_model(lmplay, encoding):
    text = "我想喝一杯茶。\n\n今天天气很好。\n" * 20
    Path("clean.txt").write_text(text)
    Path("saved.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    for name in "clean", "saved":
        lmplay("train", f"{name}.txt", "--name", name, "--family", "ngram", "--documents")
    assert store.card_of("clean").weights_file == store.card_of("saved").weights_file


def test_models_are_listed_renamed_and_deleted(lmplay):
    lmplay("train", "builtin:stories-en", "--name", "a", "--steps", "9", "--stop-at", "2", *SMALL)
    lmplay("models", "rename", "a", "b")
    assert "resumable" in lmplay("models").splitlines()[-1]
    assert "saved after" in lmplay("train", "--resume", "b")
    lmplay("models", "delete", "b", "--yes")
    assert [
        m["name"] for m in json.loads(lmplay("models", "--json"))["models"]
    ] == store.shipped_names()


def test_inspect_gives_the_screens_values(lmplay):
    ngram, lstm, transformer, moe = json.loads(lmplay("inspect", "Once upon a", "--json"))["models"]
    assert sum(term["adds"] for term in ngram["counts"]) == pytest.approx(ngram["probability"])
    assert 0 < lstm["gates"]["at_token"][0]["forget_gate"][0] < 1
    assert sum(transformer["attention"]["weights"][1][2][-1]) == pytest.approx(1)
    assert [word["word"] for word in moe["influence"]["earlier"]] == ["a", "upon", "Once"]
    screen = lmplay("inspect", "Once upon a", "--model", "en/moe", "--view", "router")
    assert all(f"{gate:.4f}" in screen for gate in moe["router"][0]["gates"][-1])
    edited = lmplay(
        "inspect",
        "a",
        "--model",
        "en/moe",
        "--view",
        "router",
        "--edit",
        '{"kind": "top_k", "value": 1}',
    )
    assert re.search(r"goes to expert \d \(100%\)", edited)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("predict a --model nobody", "no model is named nobody"),
        ("predict a --top 0", "--top"),
        ("predict", "Missing argument"),
        ("train builtin:copying", "--name"),
        ("train --name a", "no text"),
        ("train \x1b[31m.txt --name a", "cannot read ␛[31m.txt"),
        ("train builtin:copying --name ../a", "cannot be a name"),
        ("train --resume a", "no checkpoint"),
        ("export en/lstm", "only an N-gram"),
        ("export demo/sam nowhere/a.arpa", "no folder nowhere"),
        ('inspect a --model en/moe --edit {"kind":"top_k","value":1.5}', "cannot have"),
        ("predcit a", "did you mean predict"),
        ("predict a --model ~nobody/a", "no model is named"),
        ("train ~nobody/a --name a", "cannot read"),
        ("train --resume a --seed 0", "takes no others"),
        (
            "train builtin:copying --name a --family ngram --add-k 1 --smoothing mle",
            "add-k smoothing only",
        ),
        ("inspect a --model en/ngram --view router", "has the router view"),
        ("train builtin:copying --name a --race --family rnn", "takes no --family"),
        ("train builtin:copying --name a --race --add-k 1 --smoothing mle", "add-k smoothing only"),
        ("train builtin:copying --name a --from en/lstm --family moe", "keeps the family"),
        ("inspect a --model en/lstm --layer 9", "--layer must be from 1 to 1"),
        ("hello", "needs a terminal"),
        ("gone.lmplay", "cannot read gone.lmplay"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(capsys, arguments, cause):
    assert cli.run(arguments.split()) != 0
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err


def ended_by(ending):
    command = [
        sys.executable,
        *["-m", "lmplay", "train", "builtin:stories-en", "--name", "a", "--steps", "99999"],
    ]
    with subprocess.Popen([*command, *SMALL, "--json"], stdout=subprocess.PIPE) as process:
        next(line for line in process.stdout if b"stepped" in line)
        process.send_signal(ending)
        lines = process.stdout.readlines()
    return process.returncode, lines


def test_a_run_whose_reader_goes_away_still_makes_its_model():
    command = [sys.executable, "-m", "lmplay", "train", "builtin:stories-en", "--name", "a"]
    with subprocess.Popen([*command, "--steps", "30", *SMALL], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
    assert (process.returncode, store.card_of("a").history.steps) == (0, 30)


def test_influence_says_when_its_figure_takes_a_space_as_given(lmplay):
    def heading(*guess):
        return lmplay(
            "inspect", "Once upon a", "--model", "en/ngram", "--view", "influence", *guess
        )

    assert "after a space" in heading() and "after a space" in heading("--guess", " time")
    assert "after a space" not in heading("--guess", ".")


def test_json_may_come_before_a_subcommand(lmplay):
    assert json.loads(lmplay("models", "--json", "show", "demo/sam"))["family"] == "ngram"


def test_ctrl_c_stops_a_run_and_keeps_it():
    status, lines = ended_by(signal.SIGINT)
    assert (status, json.loads(lines[-1])["stopped"], store.can_resume("a")) == (0, True, True)


def test_a_run_that_is_ended_from_outside_can_be_resumed():
    assert (ended_by(signal.SIGTERM)[0], store.can_resume("a")) == (1, True)


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("import lmplay.cli", {"numpy", "rich", "textual", "torch"}),
        ("import lmplay.shell.app, lmplay.pages.compare.page", {"numpy", "torch"}),
        ("from lmplay import cli; cli.run(['predict', 'a', '--model', 'en/ngram'])", {"torch"}),
        (
            "from lmplay import cli; cli.run('train builtin:stories-en --name a --steps 1'.split())",
            {"torch._dynamo", "sympy"},
        ),
    ],
)
def test_slow_libraries_are_not_imported_before_they_are_needed(program, unwanted):
    listing = f"{program}; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", listing], capture_output=True, text=True, check=True
    )
    assert not unwanted & set(loaded.stdout.split())


def test_score_and_pairs_by_hand(lmplay):
    Path("sam.txt").write_text(SAM)
    Path("one.txt").write_text("I am Sam\n")
    Path("pairs.csv").write_text("I am Sam,Sam am I\nSam am,Sam I am\nI am,am\n")
    lmplay(
        "train",
        "sam.txt",
        *[
            "--family",
            "ngram",
            "--name",
            "sam",
            "--tokenizer",
            "word",
            "--order",
            "2",
            "--smoothing",
            "mle",
            "--lines",
        ],
    )
    (found,) = json.loads(lmplay("score", "one.txt", "--model", "sam", "--json"))["models"]
    assert (found["tokens"], found["perplexity"]) == (4, pytest.approx(9**0.25))
    assert found["bits_per_byte"] == pytest.approx(math.log2(9) / 9)
    assert "no chance for “Sam,Sam” after “<s> I am”" in lmplay(
        "score", "pairs.csv", "--model", "sam"
    )
    (found,) = json.loads(lmplay("pairs", "pairs.csv", "--model", "sam", "--json"))["models"]
    assert (found["name"], found["family"], found["accuracy"]) == (
        "sam",
        "ngram",
        pytest.approx(2 / 3),
    )


def test_generate_is_seeded_and_the_same_as_text_and_json(lmplay):
    arguments = ["generate", "Once upon a ", "--model", "en/lstm", "--seed", "3", "--tokens", "20"]
    (found,) = json.loads(lmplay(*arguments, "--json"))["models"]
    assert lmplay(*arguments) == f"Once upon a {found['adds']}\n"
    assert lmplay(*arguments) != lmplay(*arguments, "--seed", "4")
    assert "top_p" in lmplay(*arguments, "--top-p", "0", status=1)


def test_a_models_words_stay_text_in_a_spreadsheet_and_a_terminal(lmplay):
    Path("a.txt").write_text("go =1+1\ngo \x1b[2J\n")
    lmplay(
        "train",
        "a.txt",
        *[
            "--family",
            "ngram",
            "--name",
            "a",
            "--tokenizer",
            "word",
            "--smoothing",
            "mle",
            "--lines",
        ],
    )
    rows = list(csv.reader(io.StringIO(lmplay("predict", "go ", "--model", "a", "--csv"))))
    assert sorted(row[2] for row in rows[1:]) == ["'=1+1", "␛[2J"]
    written = "".join(lmplay("generate", "--model", "a", "--seed", str(seed)) for seed in range(8))
    assert "␛[2J" in written
    assert "\x1b" not in written


def test_the_shell_completes_model_names():
    words = {
        "_LMPLAY_COMPLETE": "bash_complete",
        "COMP_WORDS": "lmplay predict a --model en/l",
        "COMP_CWORD": "4",
    }
    found = subprocess.run(
        [sys.executable, "-m", "lmplay"], env=os.environ | words, capture_output=True, text=True
    )
    assert found.stdout.split() == ["plain,en/lstm"]


def test_scores_that_cannot_be_compared_say_so(lmplay):
    Path("pairs.csv").write_text("the fox ran,the qux ran\n")
    lmplay("train", "builtin:stories-en", "--name", "a", "--family", "ngram", "--tokenizer", "word")
    assert "behind <unk>" in lmplay("models").splitlines()[-1]
    assert "hides 1 token" in lmplay("pairs", "pairs.csv", "--model", "a")


def test_add_k_alone_means_add_k_smoothing(lmplay):
    lmplay("train", "builtin:stories-en", "--name", "a", "--family", "ngram", "--add-k", "0.5")
    assert store.card_of("a").config.smoothing == "add-k"
