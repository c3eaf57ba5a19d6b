"""Lesson files, and the lessons' keys. What the lessons claim is held in tests/shipped."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmcore import language
from lmcore.errors import LmError
from lmcore.inspection.blockwise import attend_in_blocks
from lmplay.cli import run
from lmplay.lessons import catalogue, kinds, lesson
from lmplay.lessons.claims import CITED, read_claim
from lmplay.state import preferences
from tests.lmplay.driving import playing

SHIPPED = catalogue.listed(Path("nowhere"))
STEP = 'title = "Mine"\n[[step]]\nsay = "One"\n[[step]]\nsay = "Two"\n'


@pytest.mark.parametrize("name", SHIPPED)
def test_both_languages_say_everything_and_cite_the_same_figures(name):
    found = lesson.read(SHIPPED[name])
    for words in [found.title, found.about, *(w for s in found.steps for w in (s.say, s.do) if w)]:
        assert re.search("[一-鿿]", words["zh"])
        assert set(CITED.findall(words["en"])) == set(CITED.findall(words["zh"]))


def test_every_kind_of_measure_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "lessons.md").read_text()
    assert {"probability", "size", "gradient"} <= kinds.KINDS.keys()
    assert [name for name in kinds.KINDS if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        ("sey = 1", "unknown field `sey`"),
        ('screen = { page = "nowhere" }', "page"),
        ('screen = { models = ["en/lsmt"] }', "no model is named en/lsmt"),
        ('do = "It is {p}"', "no measure named p"),
        ('measure.p = { of = "luck" }', "nothing is called luck"),
        ('measure.p = { of = "probability" }', "needs `word`"),
        ('measure.p = { of = "previous", model = "demo/copier1", layer = 5 }', "index 5"),
        ('measure.p = { of = "size" }\nchecks = ["p < 1"]', "1 of 1 checks failed"),
        ('screen = { page = "class" }', "cannot open the page class"),
        ('figure = "vote"\ntrain = { sources = [{ text = "abc" }] }', "not both"),
        ('measure.z = { of = "zipf", model = "demo/sam" }', "needs a `text`"),
        ('checks = ["1 +"]', "cannot read the check"),
        ("checks = [\"__import__('os').mkdir('ran') < 1\"]", "cannot read the check"),
        ('train = { sources = [{ path = "/etc/passwd" }] }', "never on a file"),
        ('train = { sources = [{ text = "abc" }], seconds = 31 }', "at most 30 seconds"),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_step(mistake, told, capsys):
    Path("mine.toml").write_text(STEP + mistake)
    assert run(["lesson", "--check", "mine.toml"]) == 1
    out, error = capsys.readouterr()
    assert "mine.toml, step 2" in error
    assert told in out + error
    assert not Path("ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_lesson_is_read_as_windows_saves_it(encoding):
    text = STEP.replace("One", "这一步说的是今天天气很好，我们一起去公园散步。")
    Path("mine.TOML").write_text(text, encoding=encoding, newline="\r\n")
    assert lesson.read(catalogue.listed(Path())["mine"]) == lesson.parse(text, "")


def test_a_newer_lesson_is_refused():
    with pytest.raises(LmError, match="newer lmplay"):
        lesson.parse("format = 2\nchapters = []", "mine.toml")


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("0 < a <= 2", True),
        ("a > 0.5 * c.last", False),
        ("c.first = a", True),
        ("c.7 >= 1e1", True),
    ],
)
def test_a_check_compares_numbers_and_points(text, holds):
    assert read_claim(text).holds({"a": 2.0, "c": [(0, 2.0), (7, 10.0)]}) == holds


@given(st.integers(0, 99), st.integers(1, 30), st.integers(1, 8), st.sampled_from([1, 300]))
def test_attention_in_blocks_equals_attention_at_once(seed, keys, block, spread):
    random = np.random.default_rng(seed)
    scores, values = spread * random.normal(size=keys), random.normal(size=(keys, 5))
    weights = np.exp(scores - scores.max())
    *_, last = attend_in_blocks(scores, values, block)
    assert last.output == pytest.approx(weights @ values / weights.sum())


# On screen


async def test_a_learner_can_leave_the_path_and_come_back():
    async with playing("my own text") as app:
        await app.press("escape", "6", "down", "enter")
        assert "2 ÷ 3 = 67%" in app.screen()
        await app.press("space", "escape", "space", *"ham", "escape", "3")
        assert (app.session.page, app.session.text, app.session.step) == ("read", "I am  ham", 1)
        await app.press("0")
        assert (app.session.page, app.session.text) == ("inspect", "I am ")
        await app.press("6", "1")
        assert "2/7" not in app.screen()
        assert (app.session.text, app.session.models[0]) == ("my own text", "en/ngram")
        await app.press("6", "enter")
        assert "2/7" in app.screen()


async def test_the_worksheets_give_the_textbook_numbers_and_can_be_changed():
    async with playing() as app:
        await app.press("escape", "6", *["down"] * 4, "enter")
        assert re.search(r"1\.05 +0\.6062 +0\.4327", app.line_with("0.6062"))
        assert re.search(r"0\.4630 +0\.4727 +0\.0049", app.screen())
        await app.press("enter", "0", "enter", "right", "enter", "0", "enter", "right", *"+++")
        assert len(re.findall(r"0\.0000 +0\.3333", app.screen())) == 3
        await app.press("6", *["down"] * 4, "enter")
        assert re.search(r"0\.90 +0\.4370 +0\.5597", app.screen())
        await app.press(*["down"] * 4, "enter", *"0.1", "enter")
        assert all(gate in app.screen() for gate in ("0.0009", "0.0831", "0.9160"))
        await app.press("space", "y")
        assert "yes ✓" in app.screen()


async def test_a_screen_becomes_a_step_and_the_authors_comments_stay(home):
    saying = 'Say "[/]" {0.__class__} \\ 好'
    async with playing("The cat sat on the ", models=("en/ngram", "en/moe")) as app:
        await app.press("down", "right", "w", "x", "N", *"week", "enter", *saying, "enter")
        first, file = app.session, home / "lessons" / "week.toml"
        file.write_text("# mine\n" + file.read_text())
        await app.press("c", "3", "N", "enter", *"Two", "enter")
        assert "Saved as step 2 of week" in app.screen()
        await app.press("6", "up", "enter")
        assert saying in app.screen()
        assert (app.session.edits, app.session.place) == (first.edits, first.place)
        assert first.edits
        assert file.read_text().startswith("# mine")


async def test_the_tour_is_offered_in_one_line_that_swallows_no_key():
    async with playing() as app:
        app.app.main.offers_tour = True
        app.app.main.redraw_frame()
        await app.press(*"Once")
        assert (app.session.text, app.lines()[-2].split()[:2]) == ("Once", ["New", "here?"])
        await app.press("ctrl+t")
        assert "1/5 Four real models" in app.screen()
        await app.press("u")
        assert app.session.text == "Once"


async def test_the_language_comes_from_the_locale_until_one_is_chosen(monkeypatch):
    monkeypatch.setattr(language, "current", "en")
    assert preferences.take_up({"LANG": "zh_CN.UTF-8", "LC_ALL": ""})
    async with playing() as app:
        assert "对比" in app.screen()
        await app.press("escape", "L")
        assert "Compare" in app.screen()
    assert not preferences.take_up({"LANG": "zh_CN.UTF-8"})
    assert language.current == "en"
