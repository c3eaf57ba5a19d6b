import re

import pytest
from rich.cells import cell_len

from lmcore import bundle, store
from lmcore.inference.candidates import next_words
from lmcore.inference.reader import Reader
from lmcore.text.percent import fine_percent, percent
from lmplay.drawing.lines import as_text
from lmplay.drawing.plain import visible
from lmplay.pages.compare.page import examples
from tests.helpers import STORIES, make
from tests.lmplay.driving import playing


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_typing_gives_four_columns_of_the_models_own_numbers(size, real_workers):
    async with playing(size=size) as app:
        await app.press(*"Once upon a")
        assert app.line_with("N-gram").split()[0] == "N-gram"
        row = app.line_with("time ")
        assert row.count("time") == 4
        best = [
            next_words(Reader(store.load(n)), "Once upon a", 30).candidates[0]
            for n in app.session.models
        ]
        assert [cell for cell in row.split() if cell.endswith("%")] == [
            percent(c.probability) for c in best
        ]
        assert app.screen().count("(other)") == 4


async def test_keys_in_a_burst_act_in_order_and_on_fresh_candidates():
    async with playing() as app:
        await app.press(
            *"Once upon a ti", "enter", *" she", "ctrl+w", "down", "right", "t", "escape", "q"
        )
        assert (app.session.text, app.session.column, app.session.raw) == (
            "Once upon a time q",
            1,
            True,
        )


async def test_choosing_accepting_and_undoing():
    text = "She opened the door and saw a "
    third = next_words(Reader(store.load("en/lstm")), text).candidates[2]
    async with playing(text) as app:
        await app.press("down", "right", "down", "j", "enter")
        assert app.session.text == text + third.adds
        await app.press("ctrl+z")
        assert app.session.text == text
        await app.press("ctrl+y", *" and more", "ctrl+z")
        assert app.session.text == text + third.adds + " and "


async def test_a_click_chooses_the_candidate_under_it():
    text = "She opened the door and saw a "
    third = next_words(Reader(store.load("en/lstm")), text).candidates[2]
    async with playing(text) as app:
        top = app.lines().index(heading := app.line_with("LSTM   "))
        await app.pilot.click(offset=(heading.index("LSTM"), top + 4))
        await app.press("enter")
        assert app.session.text == text + third.adds


async def test_the_models_read_up_to_the_caret():
    async with playing("Once upon a hill") as app:
        await app.press(*["left"] * 5, "enter")
        assert (app.session.text, app.session.after) == ("Once upon a time", " hill")


async def test_the_empty_screen_offers_examples():
    async with playing() as app:
        assert all(
            prompt in app.screen() and lesson in app.screen() for prompt, lesson in examples()[:5]
        )
        await app.press("down", "down", "enter")
        assert app.session.text == examples()[1][0]


async def test_a_pin_shows_probability_and_rank_in_every_column():
    async with playing("She opened the door and saw a ") as app:
        await app.press("down", "p", *"dragon", "enter")
        assert app.line_with("dragon").count("dragon") == 4
        ranks = [
            int(cell.strip("#+").replace(",", ""))
            for cell in app.line_with("#").split()
            if "#" in cell
        ]
        assert len(ranks) == 4
        assert max(ranks) > 10
        await app.press("p", *"two words", "enter")
        assert "Pin one word" in app.screen()
        await app.press("p", *"dragon", "enter")
        assert app.session.pins == ()


async def test_raw_tokens_show_their_spaces():
    async with playing("Once upon a ") as app:
        await app.press("down", "t")
        assert app.line_with("·time").count("·time") == 4


async def test_columns_are_added_swapped_removed_and_scrolled():
    bundle.save(make("rnn"), store.own_folder("mine"))
    async with playing("Once") as app:
        await app.press("down", "a", *"mine", "enter")
        assert app.session.models[4] == "mine"
        assert "◂ 1 more" in app.screen()
        assert "N-gram" not in app.screen()
        await app.press("right", "x", "s", *"mine", "enter")
        assert app.session.models == ("mine", "en/transformer", "en/moe", "en/lstm")


async def test_a_column_follows_a_model_that_another_window_replaces():
    bundle.save(make("rnn"), store.own_folder("mine"))
    async with playing("Once", models=("mine",), follow_language=False) as app:
        bundle.save(made := make("ngram"), store.own_folder("mine"))
        await app.press("space")
        assert f"N = {made.card.config.order}" in app.line_with("mine   ")


async def test_a_damaged_model_says_so_and_the_others_carry_on():
    bundle.save(make("rnn"), store.own_folder("mine"))
    next(store.own_folder("mine").glob("weights*")).write_bytes(b"")
    async with playing("Once upon a", models=("mine", "en/ngram"), follow_language=False) as app:
        await app.press("enter")
        assert "damaged" in app.screen()
        assert "time" in app.screen()


@pytest.mark.parametrize(
    "text",
    [
        "a[/",
        "[/]",
        "[MASK]",
        "[@click=app.quit]x[/]",
        "red\x07\x9b",
        "👩‍👩‍👧 ❤️ 👍🏽",
        "今天天气很",
        "one\r\ntwo\tthree",
        "\u202eabc",
    ],
)
async def test_any_text_is_shown_as_text_and_aligned(text):
    async with playing() as app:
        await app.paste(text)
        assert visible(text.replace("\r", "")) in app.lines()[2]
        assert {cell_len(line) for line in app.lines()} == {80}
        assert not any(character in app.screen() for character in "\x1b\x9b\x07\t\u202e")


@pytest.mark.parametrize(
    "text", [STORIES.replace("\n", " ") * 8, "x" * 50_000, "好" * 17_000], ids=range(3)
)
async def test_a_long_paste_uses_its_end_and_says_so(text):
    async with playing() as app:
        await app.paste(text)
        assert app.session.text == text
        assert (
            len(re.findall(r"(?m)^ (LSTM|Transformer|MoE) .*(sees|last) \d+ of", app.screen())) == 3
        )
        await app.paste("y" * 100_000)
        assert "over the limit" in app.screen()
        assert app.session.text == text


async def test_help_lists_the_keys_and_quitting_asks():
    async with playing() as app:
        await app.press("escape", "?")
        assert "Follow any word's probability and rank" in app.screen()
        await app.press("escape", "q", "enter")
        assert app.app.is_running
        app.send("q", "down", "enter")
        await app.pilot.pause(0.2)
        assert app.app.return_code == 0


def test_percentages_never_round_to_a_certainty():
    assert [percent(p) for p in (0, 1e-9, 0.0049, 0.0996, 0.5, 0.999, 1)] == [
        "0%",
        "<.1%",
        "0.5%",
        "10%",
        "50%",
        ">99%",
        "100%",
    ]
    assert [fine_percent(p) for p in (0.00031, 0.0000042, 3e-9)] == [
        "0.031%",
        "0.00042%",
        "<.0001%",
    ]


async def test_typing_chinese_brings_the_chinese_models_unless_others_were_chosen():
    async with playing() as app:
        await app.press(*"今天天气很")
        assert app.session.models == tuple(store.default_names("zh"))
        assert app.line_with("好 ").count("好") == 4
        assert {cell_len(line) for line in app.lines()} == {80}
        assert not {"<", "\ufffd"} & set("".join(app.lines()[8:12]).replace("<.1%", ""))
        await app.press("down", "x", "escape", "ctrl+u", *"Once upon")
        assert app.session.models == tuple(store.default_names("zh")[1:])


async def test_ctrl_w_takes_a_word_or_a_chinese_clause():
    async with playing("one two 今天天气很好，我们去公园。") as app:
        for left in "one two 今天天气很好，", "one two ", "one ":
            await app.press("ctrl+w")
            assert app.session.text == left


async def test_one_key_brings_back_the_usual_models():
    async with playing("a", models=("nobody",), follow_language=False) as app:
        await app.press("escape", "b")
        assert "no model is named nobody" in app.screen()
        await app.press("escape")
        assert "X usual models" in app.lines()[-1]
        await app.press("X")
        assert "X usual models" not in app.lines()[-1]
        assert app.session.models == ("en/ngram", "en/lstm", "en/transformer", "en/moe")


async def test_a_tall_page_can_be_drawn_after_the_models_changed_elsewhere():
    async with playing("a", size=(120, 40)) as app:
        main = app.app.main
        main.session = main.session.with_model("demo/sam", swap=True)
        assert "demo/sam" in as_text(main.page.draw(118, 33), 118)


@pytest.mark.parametrize("digit", "1234")
async def test_m_goes_to_the_next_model_on_every_screen_that_shows_them(digit):
    async with playing("Once upon a") as app:
        await app.press("down", digit, "m", "m")
        assert app.session.model == "en/transformer"
        await app.press(*"MMM")
        assert app.session.model == "en/moe"


async def test_the_answer_comes_first_and_each_model_shows_what_it_sees():
    text = "Once upon a time there was a"
    async with playing(text) as app:
        for name in store.default_names("en"):
            best = next_words(Reader(store.load(name)), text).candidates[0]
            assert f"“{best.word}”" in "".join(app.lines()[4:6])
        assert "Once upon a time [there was a]" in app.line_with("sees 3 of")
        assert app.screen().count(f"[{text}]") == 3


async def test_a_completion_does_not_look_like_a_next_word():
    async with playing("Once upon a ti") as app:
        assert app.line_with("ti+me   ").count("ti+me") == 4
        assert "ti+me finishes what is typed" in app.screen()
        await app.press("backspace", "backspace")
        assert "+" not in app.screen()


async def test_the_focus_is_marked_by_shape():
    async with playing("Once") as app:
        assert (app.strips()[2].text[0], app.strips()[8].text[0]) == ("┃", " ")
        await app.press("escape")
        assert (app.strips()[2].text[0], app.strips()[8].text[0]) == ("│", "▎")


async def test_the_lessons_models_are_listed_only_when_asked_for():
    async with playing("Once") as app:
        await app.press("escape", "a")
        assert "demo/" not in app.screen()
        await app.press(*"copier2", "enter")
        assert app.session.models[-1] == "demo/copier2"
