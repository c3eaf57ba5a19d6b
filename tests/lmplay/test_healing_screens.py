"""The screens and commands, on a text that stops inside a word."""

import json
import re

import pytest

from lmcore import api, bundle, store
from lmplay import cli
from lmplay.pages.write.queries import NextOptions, WriteWords, Written
from tests.helpers import make
from tests.lmplay.driving import playing

TEXT = "Once upon a ti"


def save(name, **settings):
    text = "Once upon a time the tide came. Once upon a time it is hot.\n\n" * 9
    bundle.save(make("ngram", text, "bpe", size=300, **settings), store.own_folder(name))
    return api.load(name)


def test_predict_generate_and_inspect_all_finish_the_word(capsys):
    save("mine")

    def run(command, *more):
        assert cli.run([command, TEXT, "--model", "mine", "--json", *more]) == 0
        return json.loads(capsys.readouterr().out)["models"][0]

    assert run("predict")["candidates"][0]["adds"] == "me"
    assert run("predict", "--tokens")["candidates"][0]["adds"] == "me"
    written = run("generate", "--tokens", "1", "--temperature", "0")
    assert (written["adds"], [step["token"] for step in written["tokens"]]) == ("me", [" time"])
    traced = run("inspect", "--view", "influence")
    assert (traced["tokens"][-1], traced["next"]) == (" a", " time")
    assert traced["influence"]["word"] == "time"


async def test_write_offers_draws_and_keeps_the_rest_of_the_word():
    model = save("mine")
    async with playing(TEXT, page="write", models=("mine",), follow_language=False) as app:
        own, drawn = re.findall(r">?[\d.]+%", app.line_with("·ti+me"))
        assert own == drawn
        await app.press(".", ".", ".", ",", "a")
        assert app.session.text == "Once upon a time" + app.session.text[16:] != TEXT
        assert (TEXT + api.generate(model, TEXT)).startswith(app.session.text)


def test_words_saved_after_the_prompts_usual_tokens_go_on_from_there():
    model, greedy = save("mine"), api.Sampling(temperature=0)
    for text, adds in ("Once upon a", " time"), ("Once upon a ", "time"):
        older = (Written(tuple(model.bundle.tokenizer.encode(" time")), adds, 1.0),)
        newer = next(WriteWords(text, greedy, (), 1).answers(model)).words
        after_older, after_newer = (NextOptions(text, greedy, words) for words in (older, newer))
        assert after_older.answer(model) == after_newer.answer(model)


async def test_a_column_shows_the_parts_of_a_character_that_its_window_cuts():
    save("mine", order=3)
    async with playing("hot 氣", models=("mine",), follow_language=False) as app:
        assert "[氣²氣³]" in app.screen()


async def test_read_charges_no_model_for_the_end_when_one_cannot_predict_it():
    ended, _stream = save("ended"), save("stream", cut="stream")
    text = "Once upon a time the"
    paid, fair = (api.score(ended, text, with_end=with_end) for with_end in (True, False))
    assert fair.bits_per_byte < paid.bits_per_byte / 2
    async with playing(text, page="read", models=("ended",), follow_language=False) as app:
        assert f"{paid.bits_per_byte:.3f} bits per byte" in app.screen()
    async with playing(text, page="read", models=("ended", "stream"), follow_language=False) as app:
        assert f"{fair.bits_per_byte:.3f} bits per byte" in app.line_with("▸ended")
        assert app.screen().count(f"over {fair.tokens} tokens") == 2
        await app.press("v", *"Once upon", "enter")
        bits = float(re.search(r"A +([\d.]+)  B", app.screen())[1])
        assert bits == pytest.approx(fair.bits_per_byte * len(text), abs=0.06)
