"""Files as each format saved them. They must open in every later version: never remake them."""

import json
import shutil
import zipfile
from io import BytesIO
from pathlib import Path

import filelock
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmcore import api, folders, language, managing, store
from lmcore.errors import LmError
from lmcore.training import trainer
from lmplay import cli
from lmplay.classroom.server.export import archive
from lmplay.classroom.server.roster import Roster
from lmplay.drawing.cards import describe
from lmplay.lessons import checking, lesson
from lmplay.state import findings, preferences

SAVED = Path(__file__).parent / "saved" / "1"
LOSSES = json.loads((SAVED / "losses.json").read_text())  # on "Sam I am", when they were saved


@pytest.fixture(autouse=True)
def saved(home):
    shutil.copytree(SAVED, home)


@pytest.mark.parametrize("name", LOSSES)
def test_a_model_gives_the_numbers_that_it_gave(name):
    assert api.score(api.load(name), "Sam I am").loss == pytest.approx(LOSSES[name], abs=1e-4)


def test_a_stopped_run_resumes():
    *_, last = trainer.resume("stopped")
    assert (last.steps, last.stopped) == (6, False)
    assert api.score(api.load("stopped"), "Sam I am").loss < LOSSES["stopped"]


def test_any_command_moves_a_stopped_runs_text_out_of_the_models_folder(home):
    assert cli.run(["models"]) == 0
    for name in "checkpoint.safetensors", "tokens.safetensors":
        moved = (home / "private-runs" / "stopped" / name).read_bytes()
        assert moved == (SAVED / "models" / "stopped" / name).read_bytes()
        assert not (home / "models" / "stopped" / name).exists()
    assert list(trainer.resume("stopped"))[-1].steps == 6


def test_a_move_that_was_cut_off_is_taken_up_again_and_follows_a_rename():
    tokens = store.own_folder("stopped") / "tokens.safetensors"
    tokens.move_into(folders.made_private("stopped"))
    managing.rename("stopped", "moved")
    assert len(list(store.own_folder("moved").iterdir())) == 3
    assert list(trainer.resume("moved"))[-1].steps == 6


def test_a_run_that_is_in_use_is_not_moved(home):
    with filelock.FileLock(home / "models" / ".stopped.lock"):
        assert cli.run(["models"]) == 0
    assert (home / "models" / "stopped" / "tokens.safetensors").exists()


def test_an_old_card_loses_its_quotation_and_nothing_else(home):
    file, quote = home / "models" / "ngram-word" / "card.json", "“swordfish” after “password is”"
    card = json.loads(file.read_bytes())
    history, note = card["history"], "the held-out loss is infinite: it gives no chance to "
    score = dict.fromkeys(["loss", "perplexity", "bits_per_byte", "impossible"])
    score |= {"tokens": 4, "unknown": 1}
    old = {"score": score | {"impossible": quote}, "notes": ["short", note + quote]}
    file.write_text(json.dumps(card | {"history": history | old}))
    assert cli.run(["models"]) == 0
    new = json.loads(file.read_bytes())
    kept = history | {"score": score, "notes": ["short", note + "a token"]}
    assert without_new_fields(new["history"], kept) == kept
    assert new["weights_file"] == card["weights_file"]


def without_new_fields(now, saved):
    """A card spells out every field, so it gains those that were added since."""
    if not isinstance(now, dict):
        return now
    return {key: without_new_fields(now[key], saved[key]) for key in now if key in saved}


def test_a_race_that_was_stopped_with_private_folders_resumes(home):
    shutil.copytree(SAVED.with_name("1-private-runs"), home, dirs_exist_ok=True)
    names = store.stopped_runs("race")
    before = [store.card_of(name).history.score.loss for name in names]
    list(trainer.resume("race"))
    after = [store.card_of(name).history for name in names]
    assert [history.steps for history in after] == [6, 6, 6]
    assert all(history.score.loss < loss for history, loss in zip(after, before, strict=True))


@pytest.mark.parametrize("name", ["finding", "finding-write", "finding-train"])
def test_a_finding_opens_whole(name):
    file = SAVED / f"{name}.lmplay"
    opened = msgspec.json.encode(findings.read(file))
    saved = json.loads(file.read_bytes())
    assert without_new_fields(json.loads(opened), saved) == saved


def test_a_lesson_still_holds(home):
    assert [result.holds for result in checking.check(home / "lessons" / "mine.toml")] == [True]


def test_a_class_keeps_its_people_and_their_work(home):
    register = Roster(home / "class")
    assert register.with_code("BBBB bbbb bbbb").name == "安娜"
    with zipfile.ZipFile(BytesIO(archive(register))) as exported:
        assert "1,安娜,1,1,1" in exported.read("people.csv").decode()
        assert b"I am " in exported.read("findings/1-1.lmplay")


def test_the_chosen_language_is_kept():
    assert (preferences.take_up({"LANG": "en_GB"}), language.current) == (False, "zh")


def refused_or_read(read):
    """Any other exception fails the test."""
    try:
        return read()
    except LmError as error:
        assert "\n" not in str(error)
        return None


@given(st.data())
def test_a_cut_or_flipped_checkpoint_is_never_resumed(home, data):
    name = data.draw(st.sampled_from(["checkpoint.safetensors", "tokens.safetensors"]))
    shutil.copytree(SAVED / "models" / "stopped", home / "models" / "stopped", dirs_exist_ok=True)
    whole = (SAVED / "models" / "stopped" / name).read_bytes()
    at = data.draw(st.integers(0, len(whole) - 1))
    flipped = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
    (home / "models" / "stopped" / name).write_bytes(
        data.draw(st.sampled_from([whole[:at], flipped]))
    )
    with pytest.raises(LmError, match="cannot resume stopped"):
        next(trainer.resume("stopped"))


ODD = st.sampled_from([None, -1, 0, 10**30, 1e300, "", "[/]\x1b", [], ["a"], {}, {"a": 1}, True])


def with_one_value_changed(value, data):
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 9)) == 9:
        return data.draw(ODD)
    changed = value.copy()
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    changed[key] = with_one_value_changed(value[key], data)
    return changed


@pytest.mark.parametrize("name", ["ngram-word", "moe"])
@given(data=st.data())
def test_a_card_with_any_value_in_any_place_works_or_is_refused(home, name, data):
    card = json.loads((SAVED / "models" / name / "card.json").read_bytes())
    (home / "models" / name / "card.json").write_text(
        json.dumps(with_one_value_changed(card, data))
    )
    if refused_or_read(lambda: store.card_of(name)):
        assert describe(store.card_of(name))
    if found := refused_or_read(lambda: api.next_words(api.load(name), "I ", 2, quick=True)):
        assert 0 <= found.other <= 1
    assert cli.run(["models", "show", name]) in (0, 1)


@given(st.data())
def test_a_cut_finding_or_lesson_is_read_or_refused(data):
    for file, read in ("finding.lmplay", findings.read), ("lessons/mine.toml", lesson.read):
        whole = (SAVED / file).read_bytes()
        at = data.draw(st.integers(0, len(whole) - 3))
        Path("cut").write_bytes(whole[:at])
        found = refused_or_read(lambda read=read: read(Path("cut")))
        assert found is None or len(found.steps) == 1
