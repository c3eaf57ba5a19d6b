import asyncio
import os
from pathlib import Path

import pytest

from lmcore import store
from lmplay.pages.train.form import Form
from tests.helpers import STORIES, run
from tests.lmplay.driving import playing

TO_SECONDS = ["down", "down", "enter"]


def child_of(app):
    return app.app.main.page.last.run.child


async def test_a_run_is_watched_paused_stepped_stopped_resumed_and_becomes_a_column():
    async with playing(page="train") as app:
        await app.press(*TO_SECONDS, *"600", "enter", "s")
        await app.until("tokens/s")
        assert "uniform guess" in app.screen()
        assert "4-gram" in app.screen()
        assert app.session.text == "The value of the "
        await app.press("space", ".")
        track = app.app.main.page.last.track
        async with asyncio.timeout(30):
            while len(track.looks) < 2:
                await asyncio.sleep(0.05)
        await asyncio.sleep(1)
        step = track.looks[-1].point.step
        await app.press(".")
        await app.until(f"step {step + 1} ")
        assert "paused" in app.screen()
        await app.press(*["left"] * 9)
        assert "step 0" in app.screen()
        await app.press("s")
        await app.until("is now a column")
        assert app.session.models[-1] == "python-docs-transformer"
        assert store.card_of("python-docs-transformer").history.steps == step + 1

        await child_of(app).ended.wait()
        await app.press("space")
        await app.until("tokens/s")
        assert app.app.main.page.last.track.latest.point.step > step + 1
        child = child_of(app)
    assert child.status is not None
    with pytest.raises(ProcessLookupError):
        os.kill(child.process.pid, 0)
    assert store.can_resume("python-docs-transformer")


async def test_a_file_from_the_picker_and_a_paste_train_an_ngram():
    Path("texts").mkdir()
    Path("texts/[b]tales.txt").write_bytes(STORIES.encode("utf-16"))
    async with playing("zorp", page="train") as app:
        await app.press("enter", "enter", *"tex", "enter", *"tales", "enter", "a", "down", "enter")
        await app.paste("zorp glim\nzorp glim\n")
        await app.press("enter", "down", "left", "left", "left", "s")
        await app.until("is now a column")
        assert "utf-16" in app.screen()
        await app.press("enter")
        assert "glim" in app.screen()


async def test_one_key_races_four_families_with_accuracy_on_a_task():
    async with playing(page="train") as app:
        await app.press("enter", *"brackets", "enter", *TO_SECONDS, *"0.3", "enter", "r")
        await app.until("% right")
        await child_of(app).ended.wait()
        await app.settle()
        assert app.screen().count("bits per byte") == 4
        assert len(app.session.models) == 8


async def test_mistakes_and_a_killed_trainer_are_explained():
    async with playing(page="train") as app:
        await app.press(*TO_SECONDS, *"soon", "enter", "s")
        assert "seconds: Expected" in app.screen()
        await app.press("enter", *"600", "enter", "s")
        await app.until("tokens/s")
        await app.press("space", "S", "enter")
        assert "still going" in app.screen()
        await app.press("S", *"text", "enter", "enter")
        assert "tokens/s" in Path("train-1.txt").read_text()
        child_of(app).kill()
        await app.until("the trainer was killed")
        await app.press("S", "enter")
        assert "left no model" in app.screen()


async def test_own_models_are_replayed_overlaid_renamed_and_deleted():
    run(name="first", snapshots=True)
    run(name="second", family="lstm", snapshots=True)
    async with playing("the", page="train", models=("first", "en/ngram")) as app:
        await app.press("m", "enter", *"replay", "enter", "v", "left")
        assert "earlier runs" in app.screen()
        assert "step 9" in app.screen()
        await app.press("m", "enter", *"rename", "enter", *"third", "enter")
        assert (store.own_names(), app.session.models) == (
            ["second", "third"],
            ("third", "en/ngram"),
        )
        await app.press("m", *"third", "enter", *"delete", "enter", "enter")
        assert store.is_taken("third")
        await app.press("m", *"third", "enter", *"delete", "enter", "down", "enter")
        assert (store.own_names(), app.session.models) == (["second"], ("en/ngram",))


async def test_a_second_run_keeps_the_sizes_that_were_chosen_for_the_first():
    async with playing(page="train") as app:
        await app.press(*TO_SECONDS, *"0.3", "enter", "s")
        await app.until("is now a column")
        await child_of(app).ended.wait()
        first, form = store.card_of(store.own_names()[0]).config, app.app.main.page.form
        await app.press("n", "down", "down", "enter")
        assert f"{first.width}, as before" in app.line_with("width")
        form.set("layers", 1)
        assert form.recipe(False).settings == {
            "layers": 1,
            "width": first.width,
            "context": first.context,
        }
        assert form.recipe(race=True).settings == {"layers": 1}
        form.set("width", None)
        assert "width" not in form.recipe(False).settings
        form.set("seconds", 60.0)
        assert form.recipe(False).settings == {"layers": 1}


@pytest.mark.parametrize("family", ["transformer", "moe"])
def test_the_preset_comes_before_the_settings_that_it_sets(family):
    form = Form()
    form.set("family", family)
    names = [row.name for row in form.settings()]
    assert names[names.index("name") + 1] == "preset"


async def test_four_settings_show_and_a_changed_one_is_never_folded_away():
    async with playing(page="train") as app:
        assert [line.split()[0] for line in app.lines()[6:10]] == [
            "text",
            "family",
            "seconds",
            "start",
        ]
        assert "tokenizer  " not in app.screen()
        await app.press(*["down"] * 4, "enter", "down", "right", "right", "up", "enter")
        assert ("char" in app.line_with("tokenizer  "), "read as" in app.screen()) == (True, False)
        assert app.app.main.page.form.recipe(race=False).tokenizer == "char"
