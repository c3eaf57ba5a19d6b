import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import msgspec
import numpy as np
import pytest

from lmcore import bundle, files, managing, store
from lmcore.errors import LmError
from lmcore.runtime.quantise import expand, shrink
from tests.helpers import make


@pytest.fixture
def folder():
    bundle.save(make("transformer"), store.own_folder("mine"))
    return store.own_folder("mine")


def change_card(folder, **changes):
    card = json.loads((folder / "card.json").read_text())
    card["shape"] |= changes.pop("shape", {})
    (folder / "card.json").write_text(json.dumps(card | changes))


def test_a_model_is_a_card_weights_and_a_tokenizer(folder):
    assert sorted(file.suffix for file in folder.iterdir()) == [".json", ".json", ".safetensors"]
    assert json.loads((folder / "card.json").read_text())["format"] == 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2, "shape": {"new": 1}}, "newer lmplay"),
        ({"family": "gpt"}, "no family is named gpt"),
        ({"shape": {"width": 10**9}}, "width"),
        ({"shape": {"width": 2048, "layers": 24}}, "over the limit"),
        ({"shape": {"width": 32}}, "damaged"),
        ({"shape": {"vocabulary": 5}}, "differ on the vocabulary"),
        ({"weights_file": "../../secret"}, "weights_file"),
    ],
)
def test_a_wrong_card_is_refused_by_name(folder, changes, cause):
    change_card(folder, **changes)
    with pytest.raises(LmError, match=f"mine.*{cause}"):
        store.load("mine")


@pytest.mark.parametrize("pattern", ["weights-*", "tokenizer-*", "card.json"])
def test_a_cut_or_damaged_file_is_noticed(folder, pattern):
    (file,) = folder.glob(pattern)
    whole = file.read_bytes()
    at = random.Random(0).randrange(len(whole))
    flipped = whole[:at] + bytes([whole[at] ^ 0x80]) + whole[at + 1 :]
    for data in b"", whole[: len(whole) // 2], flipped:
        file.write_bytes(data)
        with pytest.raises(LmError, match="mine"):
            store.load("mine")


@pytest.mark.parametrize("writes", [0, 1, 2])
def test_a_full_disk_during_a_save_leaves_the_old_model(folder, monkeypatch, writes):
    allowed = iter(range(writes))

    def fsync(_):
        if next(allowed, None) is None:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(files.os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        bundle.save(make("lstm", kind="bpe"), folder)
    assert store.load("mine").card.family == "transformer"
    assert not list(folder.glob(".*"))


@pytest.mark.parametrize(("bits", "error"), [(32, 0), (16, 1 / 2000), (8, 1 / 254 + 1 / 2048)])
def test_fewer_bits_cost_what_they_should(bits, error):
    weights = (
        np.random.default_rng(0).normal(size=(20, 50)).astype(np.float32)
        * np.logspace(-6, 6, 20, dtype=np.float32)[:, None]
    )
    stored = shrink({"w": weights}, bits)
    assert stored["w"].itemsize * 8 == bits
    restored = expand(stored)["w"]
    assert restored.dtype == np.float32
    assert (np.abs(restored - weights) <= error * np.abs(weights).max(axis=1, keepdims=True)).all()


def test_saving_again_leaves_no_old_files(folder):
    made = make("lstm")
    bundle.save(replace(made, card=msgspec.structs.replace(made.card, bits=8)), folder)
    assert len(list(folder.iterdir())) == 3


@pytest.mark.parametrize("name", ["", "..", "../x", "a/b", ".hidden", "x" * 41, "a\n", "a@1"])
def test_a_name_never_becomes_a_path(name):
    with pytest.raises(LmError, match="cannot be a name"):
        store.own_folder(name)


def test_renaming_and_deleting(folder):
    bundle.save(make("ngram"), store.own_folder("other"))
    with pytest.raises(LmError, match="already have"):
        managing.rename("mine", "other")
    managing.rename("mine", "我的")
    managing.delete("other")
    assert store.own_names() == ["我的"]
    with pytest.raises(LmError, match="ships with"):
        managing.delete("en/lstm")
    with pytest.raises(LmError, match="did you mean en/lstm"):
        store.load("en/ltsm")


def test_a_model_in_training_cannot_be_touched(folder):
    with managing.claim("mine"), pytest.raises(LmError, match="in use by a run"):
        managing.delete("mine")


def test_two_writers_never_mix_their_files(tmp_path):
    versions = [bytes([n]) * 100_000 for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(partial(files.write_atomically, tmp_path / "file"), versions))
    assert (tmp_path / "file").read_bytes() in versions


def test_a_card_is_read_again_when_another_window_replaces_the_model(folder):
    assert store.card_of("mine").family == "transformer"
    bundle.save(make("lstm"), folder)
    assert store.card_of("mine").family == "lstm"


def test_saving_again_leaves_other_peoples_files(folder):
    theirs = [folder / "weights-notes.txt", folder / "weights-20240101.safetensors"]
    for file in theirs:
        file.write_text("mine")
    bundle.save(make("lstm"), folder)
    assert all(file.exists() for file in theirs)
