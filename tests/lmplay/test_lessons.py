"""Lesson files, and the lessons' keys. What the lessons claim is held in tests/shipped."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmcore import language
from lmcore.errors import LmError
from lmcore.inspection.blockwise import attend_in_blocks
from lmplay.cli import run
from lmplay.drawing.lines import merged
from lmplay.drawing.spotlight import spotlight
from lmplay.lessons import catalogue, kinds, lesson
from lmplay.lessons.claims import read_claim
from lmplay.lessons.questions import number_in
from lmplay.state import preferences
from tests.lmplay.driving import playing

SHIPPED = catalogue.listed(Path("nowhere"))
STEP = 'title = "Mine"\n[[step]]\nsay = "One"\n[[step]]\nsay = "Two"\n'


def to_lesson(name):
    """The keys that open it from the start, from outside the text."""
    return "6", *["down"] * list(catalogue.course("en")).index(name), "r"


def own_lesson(home, text):
    (home / "lessons").mkdir(parents=True)
    (home / "lessons" / "mine.toml").write_text('title = "Mine"\n' + text)
    return "escape", "6", "up", "enter"


@pytest.mark.parametrize("name", catalogue.course("en"))
def test_chinese_has_its_own_lesson_with_titles_and_checks(name):
    english, chinese = (lesson.read(SHIPPED[one]) for one in (name, catalogue.twin(name, "zh")))
    assert all(step.title for step in english.steps + chinese.steps)
    assert all(re.search("[一-鿿]", step.title) for step in chinese.steps)
    assert any(step.claims for step in chinese.steps)
    assert any(not step.guests for step in chinese.steps + english.steps)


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
        ('ask = { question = "?", choices = ["a"] }', "two `choices` or more"),
        ('ask = { question = "?", choices = ["a", "b"], right = 3 }', "counts them from 1"),
        ('ask = { question = "?", number = "n" }', "no measure named n"),
        ('measure.n = { of = "edited", live = true }\ndone = ["n = 0"]', "still to do"),
        (
            'measure.n = { of = "edited", live = true }\ndone = ["n = 1"]\nsolution.text = "a"',
            "n = 1",
        ),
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


@pytest.mark.parametrize(
    ("typed", "number"),
    [("67%", 67), ("1,024", 1024), ("0,125", 0.125), ("2,5", 2.5), ("２３。５", 23.5), ("−3", -3)]
    + [(typed, None) for typed in ("", "nan", "inf", "two", "1e99")],
)
def test_a_number_is_read_as_people_type_it(typed, number):
    assert number_in(typed) == number


def test_a_mark_lights_whole_words_and_dims_the_rest():
    rows = [[("am   ", ""), ("██", "lstm"), (" 67%  ham 3%", "")], [("Title", "bold lstm")]]
    first, second = spotlight(rows, ["am …%"])
    assert "".join(text for text, style in first if "heat" in style) == "am   ██ 67%"
    assert (first[-1], second) == (("  ham 3%", " dim"), rows[1])
    assert spotlight(rows, ["nowhere"]) == rows


@given(st.lists(st.lists(st.text("ab 好…%.(", max_size=6))), st.text("ab 好…%.(", max_size=6))
def test_a_mark_changes_no_text(rows, mark):
    lit = spotlight([[(text, "") for text in row] for row in rows], [mark])
    assert ["".join(text for text, _style in merged(row)) for row in lit] == list(
        map("".join, rows)
    )


def test_the_export_is_one_page_in_which_text_stays_text(home):
    Path("mine.toml").write_text("""title = "<b>Mine"
        [[step]]
        title = "<script>"
        say = "It is {am} & more"
        ask = { question = "Which?", choices = ["<i>", "that"] }
        screen = { text = "<img> I ", models = ["demo/sam"] }
        measure.am = { of = "probability", word = "am" }
        [[step]]
        say = "Far away"
        screen = { models = ["hf:nobody/nothing"] }""")
    assert run(["lesson", "mine.toml", "--export", "mine.html"]) == 0
    page = Path("mine.html").read_text()
    assert "It is 67% &amp; more" in page
    assert "Which? &lt;i&gt; / that" in page
    assert "needs a download: nothing" in page
    assert not re.search(r"<(script|img|b|i)>|src=|href=|url\(", page)
    picture = ElementTree.fromstring(re.search("<svg.*</svg>", page)[0])
    assert {"<img>", "am", "67%"} <= set(picture.itertext())
    assert not (home / "progress.json").exists()
    assert run(["lesson", "mine.toml", "--export", "mine.toml"]) == 1


# On screen


async def test_enter_goes_on_from_wherever_a_newcomer_is():
    async with playing() as app:
        await app.press("ctrl+t", "escape", *"door", "enter")
        assert (app.session.text, app.session.step) == ("She opened the door", 0)
        await app.press("enter", "enter")
        assert app.session.step == 2
        await app.press("<", "<", "down", "enter")  # after an arrow, it takes the chosen word
        assert (app.session.step, app.session.text != "She opened the ") == (0, True)


async def test_a_prediction_comes_before_the_answer_and_progress_is_kept():
    async with playing() as app:
        await app.press("escape", *to_lesson("counting"))
        assert "in per cent?" in app.screen()
        assert "67%" not in app.screen()
        await app.press(*"half", "enter")
        assert "That is not a number" in app.screen()
        await app.press("ctrl+u", *"66%", "enter")
        assert "✓ You said: 66%" in app.screen()
        await app.press("enter", "<")
        assert "✓ You said: 66%" in app.screen()
        await app.press("enter", "enter")
    async with playing() as app:
        await app.press("escape", "6")
        assert "3/7" in app.line_with("Counting")
        await app.press("down", "down", "enter")
        assert "One zero" in app.screen()
        await app.press("enter", "enter", "enter", "a", "enter")
        assert "You said: It guesses much better   It is: Almost nothing" in app.screen()
        await app.press("enter", "enter")
        assert "✓" in app.line_with("Counting")


async def test_a_task_is_ticked_once_it_is_done_and_the_marks_lift(home):
    keys = own_lesson(
        home,
        """[[step]]
        say = "Look"
        do = "Type Sam"
        mark = "do …%"
        screen = { text = "I ", models = ["demo/sam"] }
        measure.sam = { of = "typed", word = "Sam", live = true }
        done = ["sam = 1"]""",
    )

    def lit():
        return "".join(t for line in app.app.main.page.lines for t, s in line if "heat:accent" in s)

    async with playing() as app:
        await app.press(*keys)
        assert "▸ Type Sam" in app.screen()
        assert re.fullmatch(r"do .* 33%", lit())
        await app.press("escape", *"sam ", "ctrl+w", "backspace")
        await app.press(*" Sam")
        assert "✓ Type Sam" in app.screen()
        assert not lit()


async def test_a_step_that_needs_a_download_says_so_and_can_be_passed(home, capsys):
    keys = own_lesson(
        home,
        """[[step]]
        say = "It chats"
        screen = { page = "chat", models = ["hf:nobody/nothing"] }
        [[step]]
        say = "After it" """,
    )
    async with playing() as app:
        await app.press(*keys)
        assert "This step needs a download: nothing" in app.screen()
        await app.press("enter")
        assert "After it" in app.screen()
    assert run(["lesson", "--check", "mine"]) == 0
    assert capsys.readouterr().out.startswith("skip   mine.toml, step 1")


async def test_switching_the_language_switches_the_course(real_workers):
    async with playing() as app:
        await app.press("ctrl+t", "L")
        assert (app.session.lesson, app.session.model) == ("zh/tour", "zh/ngram")
        await app.press("6")
        assert "数出来的模型" in app.screen()
        assert "Counting" not in app.screen()


async def test_a_learner_can_leave_the_path_and_come_back():
    async with playing("my own text") as app:
        await app.press("escape", *to_lesson("counting"), "enter")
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
        await app.press("escape", *to_lesson("attention"))
        assert re.search(r"1\.05 +0\.6062 +0\.4327", app.line_with("0.6062"))
        assert re.search(r"0\.4630 +0\.4727 +0\.0049", app.screen())
        await app.press("e", "0", "enter", "right", "enter", "0", "enter", "right", *"+++")
        assert len(re.findall(r"0\.0000 +0\.3333", app.screen())) == 3
        await app.press("6", *["down"] * 7, "enter")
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
        assert re.search(r"The tour +●○○○○ 1/5.*\n Four models, one question", app.screen())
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
