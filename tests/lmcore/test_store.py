"""Nothing of a person's is lost or leaked, on any system's disks."""

import math
import os
import shutil
from pathlib import Path

import pytest

from lmcore import files, folders, managing, store
from lmcore.errors import LmError, explain
from lmcore.training import loop, trainer
from lmcore.training.events import Control
from lmcore.training.learner import Learner
from tests.helpers import STORIES, recipe, run
from tests.lmcore.systems import hold_open, ignore_case

THEIRS = [
    "notes.txt",
    ".git/config",
    "weights-notes.txt",
    "weights-20240101.safetensors",
    "checkpoint.safetensors",
    "snapshots/holiday.jpg",
    "snapshots/0/remarks.md",
    ".letter.draft",
]


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("my own work")


def listing(folder):
    return sorted(str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file())


def stopped(name="mine", **values):
    run(name=name, family="rnn", control=Control(stop_at=2), **values)


@pytest.mark.parametrize("theirs", THEIRS)
def test_a_folder_of_someones_own_files_is_never_taken_for_a_model(theirs):
    put(store.own_folder("notes"), theirs)
    run(family="ngram")
    for overwrite in False, True:
        with pytest.raises(LmError, match="did not write"):
            run(name="notes", family="ngram", overwrite=overwrite)
    with pytest.raises(LmError, match="did not write"):
        managing.rename("mine", "notes")
    with pytest.raises(LmError, match="no model named notes"):
        managing.delete("notes")
    assert listing(store.own_folder("notes")) == [theirs]
    assert (store.own_names(), managing.free_name("notes")) == (["mine"], "notes-2")


def test_a_plain_file_under_the_name_stops_a_whole_race_before_it_starts(home):
    put(home / "models", "r-moe")
    with pytest.raises(LmError, match="did not write"):
        list(trainer.race(recipe(name="r")))
    assert ((home / "models" / "r-moe").read_text(), store.own_names()) == ("my own work", [])


def test_another_programs_card_is_not_deleted():
    put(store.own_folder("flash"), "card.json")
    assert "card.json" in managing.delete("flash")
    assert listing(store.own_folder("flash")) == ["card.json"]


def test_deleting_takes_all_that_we_wrote_and_nothing_else(home):
    stopped(snapshots=True)
    put(store.own_folder("mine"), *THEIRS)
    assert "did not write" in managing.delete("mine")
    assert listing(store.own_folder("mine")) == sorted(THEIRS)
    assert (store.own_names(), listing(home / "private-runs")) == ([], [])


def test_a_deleted_model_leaves_no_folder_even_if_damaged_or_seen_in_finder():
    stopped(snapshots=True)
    put(store.own_folder("mine"), ".DS_Store", store.card_of("mine").weights_file)
    assert managing.delete("mine") == ""
    assert not folders.public("mine").exists() and not folders.private("mine").exists()


def test_overwriting_keeps_a_persons_files_where_they_were(monkeypatch):
    run(family="ngram")
    put(store.own_folder("mine"), *THEIRS)
    put(store.own_folder("mine-old"), "diary.txt")
    before = listing(store.own_folder("mine"))
    with monkeypatch.context() as patch, pytest.raises(LmError, match="diverged"):
        patch.setattr(Learner, "step", lambda *_: math.nan)
        run(overwrite=True, snapshots=True)
    assert listing(store.own_folder("mine")) == before
    run(family="rnn", overwrite=True, snapshots=True)
    assert set(THEIRS) < set(listing(store.own_folder("mine")))
    assert listing(store.own_folder("mine-old")) == ["diary.txt"]
    assert (store.own_names(), store.card_of("mine").family) == (["mine"], "rnn")


@pytest.mark.parametrize("link", ["models/mine", "models/mine/snapshots"])
def test_nothing_is_deleted_through_a_link(home, link):
    run(family="rnn", snapshots=True)
    (home / link).rename("elsewhere")
    (home / link).symlink_to(Path("elsewhere").absolute())
    before = listing(Path("elsewhere"))
    managing.delete("mine")
    assert (listing(Path("elsewhere")), store.own_names()) == (before, [])


def test_what_a_killed_run_left_does_not_block_its_name():
    run(family="rnn", snapshots=True)
    (store.own_folder("mine") / "card.json").unlink()
    run(family="ngram")
    assert len(listing(store.own_folder("mine"))) == 3


def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        files.write_atomically(Path("pipe"), b"data")
        assert (reader.read(), Path("pipe").is_fifo()) == (b"data", True)


# What is shared


def test_a_stopped_models_folder_has_the_files_of_a_finished_one_and_no_more(home):
    stopped()
    card = store.card_of("mine")
    assert listing(store.own_folder("mine")) == [
        "card.json",
        card.tokenizer_file,
        card.weights_file,
    ]
    assert (home / "private-runs").stat().st_mode & 0o077 == 0
    managing.rename("mine", "moved")
    assert [folder.name for folder in (home / "private-runs").iterdir()] == ["moved"]
    list(trainer.resume("moved"))
    assert not list((home / "private-runs").iterdir())


def test_a_card_quotes_none_of_the_held_out_text():
    Path("a.txt").write_text("my password is swordfish")
    Path("b.txt").write_text("she has a zygoma")
    values = {"family": "ngram", "tokenizer": "word", "shape": {"smoothing": "mle"}}
    last = run(STORIES, valid=[{"path": "a.txt"}, {"path": "b.txt"}], **values)[-1]
    assert last.score.impossible in last.notes[0]  # the person who trained it is told
    card = (store.own_folder("mine") / "card.json").read_text()
    assert "held-out loss is infinite" in card
    assert not any(word in card for word in ["“", "password", "swordfish", "zygoma"])


def test_a_model_copied_over_a_stopped_one_is_not_lost_to_its_checkpoint():
    stopped()
    run(name="gift", family="ngram")
    shutil.rmtree(store.own_folder("mine"))
    shutil.copytree(store.own_folder("gift"), store.own_folder("mine"))
    with pytest.raises(LmError, match="holds another model"):
        list(trainer.resume("mine"))
    assert store.card_of("mine").family == "ngram"


# Windows and macOS


@pytest.mark.parametrize("name", ["con", "NUL", "Aux", "prn.v2", "com1", "LPT9", "com¹"])
def test_a_device_of_windows_is_no_name_for_anything_new(name):
    run(family="ngram")
    for attempt in [
        lambda: run(name=name, family="ngram"),
        lambda: managing.rename("mine", name),
        lambda: files.write_atomically(Path(f"{name}.lmplay"), b""),
    ]:
        with pytest.raises(LmError, match="Windows does not allow"):
            attempt()
    assert store.own_names() == ["mine"]


def test_a_model_that_already_has_such_a_name_opens_and_can_be_renamed():
    run(family="ngram")
    store.own_folder("mine").rename(store.own_folder("aux"))
    assert store.load("aux")
    managing.rename("aux", "auxiliary")
    assert store.own_names() == ["auxiliary"]


@pytest.mark.parametrize("disk_ignores_case", [False, True])
def test_case_can_be_changed_but_never_tells_two_models_apart(monkeypatch, home, disk_ignores_case):
    if disk_ignores_case:
        ignore_case(monkeypatch, home)
    stopped()
    run(name="other", family="ngram")
    assert store.own_folder("MINE").exists() == disk_ignores_case
    managing.rename("mine", "Mine")
    for attempt in [
        lambda: run(name="MINE", family="ngram", overwrite=True),
        lambda: managing.rename("other", "mine"),
    ]:
        with pytest.raises(LmError, match="only in case from your model Mine"):
            attempt()
    with pytest.raises(LmError, match="no model named mine"):
        managing.delete("mine")
    assert (store.own_names(), managing.free_name("mine")) == (["Mine", "other"], "mine-2")
    assert list(trainer.resume("Mine"))[-1].steps == 10


@pytest.mark.parametrize(
    ("action", "names"),
    [
        (lambda: managing.rename("mine", "new"), ["new"]),
        (lambda: managing.delete("mine"), []),
        (lambda: run(family="ngram", overwrite=True), ["mine"]),
        (lambda: list(trainer.resume("mine")), ["mine"]),
    ],
)
def test_a_file_that_is_open_for_a_moment_is_waited_for(monkeypatch, action, names):
    stopped()
    refused = hold_open(monkeypatch, store.own_folder("mine") / "card.json", attempts=2)
    action()
    assert (len(refused), store.own_names(), store.can_resume("mine")) == (2, names, False)


@pytest.mark.parametrize("file", ["models/mine/card.json", "private-runs/mine/tokens.safetensors"])
def test_a_file_that_stays_open_is_named_as_the_cause_and_nothing_moves(monkeypatch, home, file):
    stopped()
    monkeypatch.setattr(files, "PATIENCE", 0)
    hold_open(monkeypatch, home / file)
    for action in (
        lambda: managing.rename("mine", "new"),
        lambda: run(family="ngram", overwrite=True),
    ):
        with pytest.raises(PermissionError) as raised:
            action()
        assert "open in another program" in explain(raised.value)
        assert (store.own_names(), store.card_of("mine").family) == (["mine"], "rnn")
        assert store.can_resume("mine")


def test_a_checkpoint_that_stays_open_does_not_end_the_run(monkeypatch):
    monkeypatch.setattr(files, "PATIENCE", 0)
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 0)
    refused = hold_open(monkeypatch, folders.private("mine") / folders.CHECKPOINT)
    run(family="rnn")
    assert refused and store.card_of("mine").history.steps == 10
