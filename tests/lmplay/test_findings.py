"""A finding brings back what was written or trained, even where the model is not."""

import json
import shutil
from pathlib import Path

import pytest

from lmcore import bundle, store
from lmcore.errors import LmError
from lmplay.state import findings
from tests.helpers import make, run
from tests.lmplay.driving import playing

SAVE = "S", "enter", "enter"


def page_of(app):
    return app.lines()[4:-1]


async def test_the_written_words_come_back_and_can_be_carried_on():
    async with playing("Once upon a", page="write") as app:
        await app.press(*"...", "down", "enter", *"..", *SAVE)
        saved = page_of(app)
        await app.press(".")
        longer = page_of(app)
    async with playing(finding=findings.read(Path("write-1.lmplay"))) as app:
        assert page_of(app) == saved
        await app.press(".")
        assert page_of(app) == longer != saved


async def test_another_model_of_the_same_name_does_not_carry_them_on():
    bundle.save(make("rnn"), store.own_folder("mine"))
    async with playing("the", page="write", models=("mine",), follow_language=False) as app:
        await app.press(*"....", *SAVE)
        written = app.app.main.page.written["mine"]
    bundle.save(make("lstm"), store.own_folder("mine"))
    async with playing(finding=findings.read(Path("write-1.lmplay"))) as app:
        assert app.app.main.page.written["mine"] == written
        await app.press(".")
        assert len(app.app.main.page.written["mine"]) == 1


async def saved_overlay():
    run(name="first")
    run(name="second", family="lstm")
    async with playing("the", page="train") as app:
        await app.press("m", "enter", *"replay", "enter", "v", *SAVE)
        return page_of(app)


async def test_a_run_and_its_overlay_come_back_with_or_without_their_models(home):
    saved = await saved_overlay()
    assert sum("bits per byte" in line for line in saved) == 2
    async with playing(finding=findings.read(Path("train-1.lmplay"))) as app:
        assert page_of(app) == saved
    shutil.rmtree(home)
    run(name="first", family="rnn")
    async with playing(finding=findings.read(Path("train-1.lmplay"))) as app:
        assert [line[:55] for line in page_of(app)] == [line[:55] for line in saved]
        assert "saved model" not in app.screen()
        await app.press("n")
        assert "Press s to start" in app.screen()


def places(value):
    """Every place in a JSON value that holds a number or a text."""
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        yield from places(part) if isinstance(part, dict | list) else [(value, key)]


@pytest.mark.parametrize("odd", [0, -1e300, 1e300, None, "[/]"])
async def test_a_run_with_any_value_in_any_place_is_drawn_or_refused(odd):
    await saved_overlay()
    values = json.loads(Path("train-1.lmplay").read_bytes()) | {"baseline": ["4-gram", 2.0]}
    async with playing("the", page="train") as app:
        page, drawn = app.app.main.page, 0
        for holder, key in list(places(values)):
            usual, holder[key] = holder[key], odd
            Path("odd.lmplay").write_text(json.dumps(values))
            holder[key] = usual
            try:
                page.take_up(findings.read(Path("odd.lmplay")))
            except LmError:
                continue
            drawn += bool(page.draw(78, 19))
        assert drawn
