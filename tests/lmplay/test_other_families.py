"""Gaps, word vectors and clips, on the screens and in the shell."""

import json
from pathlib import Path

import pytest

from lmcore import api, language
from lmcore.text.percent import percent
from lmplay.cli import run
from lmplay.pages.inspect.views import views_of
from lmplay.state.session import Place
from tests.lmplay.driving import playing

KEYS = "down", "right", "enter", "down", "x", "x", "enter", "]", ".", "g", "left", "f", "backspace"


def printed(capsys, *arguments):
    assert run([*arguments]) == 0
    assert capsys.readouterr().out
    assert run([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)["models"]


def test_the_commands_give_what_python_gives(capsys):
    (row,) = printed(capsys, "fill", "我想喝一杯[MASK]。", "--top", "1")
    (best,) = api.fill(api.load("zh/encoder"), "我想喝一杯[MASK]。", 1)[0].candidates
    (found,) = row["gaps"][0]["candidates"]
    assert (row["name"], found["word"], found["probability"]) == (
        "zh/encoder",
        best.word,
        best.probability,
    )
    (row,) = printed(capsys, "similar", "cat + dog", "--top", "2")
    assert row["neighbours"] == [*map(vars, api.similar(api.load("en/skipgram"), "cat + dog", 2))]
    (row,) = printed(capsys, "see", "cross down")
    assert (row["labels"][0]["label"], sum(row["attention"]["time"][0])) == (
        "down",
        pytest.approx(1),
    )
    for text, model in (
        ("A [MASK].", "en/encoder"),
        ("cat", "en/skipgram"),
        ("ring up", "demo/timesformer"),
    ):
        assert printed(capsys, "inspect", text, "--model", model)[0]["name"] == model


def test_an_encoders_score_is_never_among_the_perplexities(capsys):
    Path("a.txt").write_text("The cat sat on the mat.")
    encoder, lstm = printed(capsys, "score", "a.txt", "--model", "en/encoder", "--model", "en/lstm")
    assert (encoder["perplexity"], encoder["bits_per_byte"], encoder["comparable"]) == (
        None,
        None,
        False,
    )
    assert encoder["pseudo_log_likelihood"] < 0 < lstm["perplexity"]


@pytest.mark.parametrize(
    ("left", "right", "code"), [("The ", " sat on the mat.", "en"), ("我想", "一杯茶。", "zh")]
)
async def test_a_gap_brings_the_encoder_and_filling_it_sends_it_away(left, right, code):
    async with playing(size=(120, 30)) as app:
        await app.press(*left, *"[MASK]", *right)
        assert app.session.models[:2] == (f"{code}/encoder", f"{code}/ngram")
        best = api.fill(api.load(f"{code}/encoder"), app.session.text)[0].candidates[0]
        causal = api.next_words(api.load(f"{code}/lstm"), left).candidates[0]
        assert f"sees both sides of the gap, and says “{best.word}”" in app.said()
        first_row = app.line_with(percent(best.probability))
        assert causal.word in first_row and percent(causal.probability) in first_row
        await app.press("down", "p", "enter")
        assert "#1" in app.screen()
        await app.press("w")
        assert f"Why does it give “{best.word}”" in app.screen()
        await app.press("1", "enter")
        assert app.session.text == left.rstrip() + best.adds + right
        assert app.session.models[0] == f"{code}/ngram"


@pytest.mark.parametrize(
    ("model", "text", "views", "code"),
    [
        ("en/encoder", "a[/] 好 [MASK] sat on [MASK].", 6, "en"),
        ("en/encoder", "", 6, "zh"),
        ("tuned", "The food was [bold]good", 6, "zh"),
        ("en/skipgram", "we feed our cat", 1, "zh"),
        ("demo/timesformer", "圆环向左", 1, "zh"),
    ],
)
async def test_every_view_draws_and_takes_its_keys(model, text, views, code, monkeypatch):
    if model == "tuned":
        api.train("builtin:reviews-en", name=model, task="classify", base="en/encoder", steps=2)
    monkeypatch.setattr(language, "current", code)
    async with playing(text, models=(model,), follow_language=False) as app:
        await app.press("down", "w")
        main = app.app.main
        found = [view.name for view in views_of(main.page.scene().trace)]
        assert len(found) == views
        for name in found:
            main.change(place=Place(view=name), edits=())
            for keys in KEYS[:6], KEYS[6:]:
                await app.press(*keys)
                assert [style for _text, style in main.page.lines[1]] != ["bad"], app.screen()
        await app.press("3", "4", "space", "b")
        assert "Error" not in app.screen()


async def test_one_vector_for_a_word_stands_beside_the_encoders_two():
    async with playing("she saw a cat", models=("en/skipgram",)) as app:
        nearest = api.similar(api.load("en/skipgram"), "cat")[0]
        assert f"nearest to “cat” is “{nearest.word}”" in app.said()
        assert f"{nearest.similarity:.2f}" in app.line_with(f"{nearest.word}  ")
        await app.press("down", "w", "v", *"the cat sat", "enter")
        assert "1.00" in app.line_with("one vector")
        assert "1.00" not in app.line_with("a vector for each sentence")


async def test_silencing_time_is_seen_to_lose_the_way():
    async with playing("ring left", models=("demo/timesformer",)) as app:
        await app.press("down", "w")
        assert "It says “left”" in app.said() and "the clip gets “right”" in app.said()
        assert "divided 1,280, joint 4,096" in app.said()
        await app.press("x")
        assert "the very same figures" in app.said()


async def test_a_skip_gram_is_watched_as_it_learns():
    async with playing(page="train", models=("en/ngram",)) as app:
        await app.press("down", *["right"] * 5)
        assert "English words in groups" in app.line_with("text   ")
        await app.press("down", "left", "left", "s")
        await app.until("is now a column")
        for shown in "window", "real pair", "negatives", "•rabbit", "nearest to “cat”":
            assert shown in app.screen()
