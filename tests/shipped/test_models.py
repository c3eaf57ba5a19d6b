"""The shipped models' cards, and what a newcomer first sees of them."""

import subprocess
import sys

import pytest

from lmcore import api, store
from lmplay.pages.compare.page import examples
from lmplay.state.session import language_of
from tests.lmplay.driving import playing


def best(name, text):
    return api.next_words(api.load(name), text).candidates[0].word


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_languages_models_can_be_compared_and_carry_their_credits(language):
    cards = [store.card_of(name) for name in store.default_names(language)]
    assert len({(card.tokenizer_file, card.history.text_digest) for card in cards}) == 1
    assert all(card.about.keys() >= {"licence", "credits", "limits"} for card in cards)
    counted, *learned = (card.history.score.bits_per_byte for card in cards)
    assert max(learned) < counted


@pytest.mark.parametrize("name", store.default_names("en"))
def test_the_english_models_know_how_a_story_begins(name):
    model = api.load(name)
    for text, adds in ("Once upon a", " time"), ("Once upon a ", "time"), ("Once upon a ti", "me"):
        first, *rest = api.next_words(model, text).candidates
        assert (first.word, first.adds, len(rest)) == ("time", adds, 9)
        assert first.probability > 0.5


@pytest.mark.parametrize("name", store.default_names("zh"))
def test_the_chinese_models_finish_everyday_phrases(name):
    assert [best(name, text) for text in ("今天天气很", "我想喝一杯", "他们都说我不知")] == [
        *"好咖道"
    ]


def test_the_examples_show_what_they_say():
    offered = {prompt for prompt, _lesson in examples()}
    for prompt, word in ("One, two, three, ", "four"), ("一、二、三、", "四"):
        assert prompt in offered
        assert best(f"{language_of(prompt)}/ngram", prompt) == word
    assert (prompt := "The dogs in the garden ") in offered
    assert api.pair_accuracy(api.load("en/transformer"), [(prompt + "are", prompt + "is")]) == 1


async def test_the_playground_and_its_child_processes_use_them(real_workers):
    listing = subprocess.check_output([sys.executable, "-m", "lmplay", "models"], text=True)
    assert f"{store.card_of('en/moe').parameters:,}" in listing
    assert "licence" in store.card_of("en/moe").about  # which a fixture lacks
    async with playing("Once upon a") as app:
        assert app.line_with("time ").count("time") == 4
