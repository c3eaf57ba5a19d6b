"""A classifier on the screens and in the shell."""

import json

import pytest

from lmcore import api
from lmcore.text.percent import percent
from lmplay.cli import run
from tests.lmplay.driving import playing


def last_json(capsys, *arguments):
    assert run([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out.splitlines()[-1])


def test_it_is_trained_asked_and_explained_from_the_shell(capsys):
    finished = last_json(
        capsys, "train", "builtin:reviews-en", "--task", "classify", "--name", "mine"
    )
    assert (
        finished["accuracy"]
        == finished["report"]["accuracy"]
        > finished["report"]["commonest_share"]
    )
    asked = "A dirty and noisy room", "--model", "mine"
    best = last_json(capsys, "classify", *asked)["models"][0]["labels"][0]
    why = last_json(capsys, "why", *asked)["models"][0]
    assert (best["label"], why["probability"]) == ("negative", pytest.approx(best["probability"]))
    assert why["words"][0]["word"] in ("dirty", "noisy")
    for command in (
        ["inspect", *asked],
        ["tokens", *asked],
        ["why", *asked],
        ["models", "show", "mine"],
    ):
        assert run(command) == 0
    assert run(["classify", "a", "--model", "en/lstm"]) == run(["predict", *asked]) == 1


async def test_the_train_screen_reports_and_the_column_has_labels_for_candidates():
    async with playing(page="train", models=("en/ngram",)) as app:
        await app.press("down", *["right"] * 4)
        assert "Labelled English reviews" in app.line_with("text   ")
        await app.press("s")
        await app.until("is now a column")
        for shown in "of 58 held-out texts right", "would get 50%", "truth ↓", "Its worst mistakes":
            assert shown in app.said()
        await app.press("1")
        best = api.classify(api.load(app.session.model), app.session.text)[0]
        assert percent(best.probability) in app.line_with(best.label + " ")
        await app.press("p", *"good", "enter", "3", "4", "space", "b")
        assert "Error" not in app.screen()


async def test_two_orders_of_the_same_words_are_visibly_one_vector():
    api.train("builtin:reviews-en", name="mine", family="bow")
    async with playing("good dog bites bad man", models=("mine",)) as app:
        await app.press("down", "down", "w")
        second = api.classify(api.load("mine"), app.session.text)[1]
        assert f"give “{second.label}”" in app.screen()
        assert "not in its vocabulary" in app.line_with(" bites   ")
        await app.press("v", *"bad man bites good dog", "enter")
        assert "the very same vector" in app.said()
        await app.press("tab", "left", "x", "v", *"good dog", "enter")
        assert "another vector" in app.said()
