"""What the shipped models list, write and retrieve."""

import pytest

from lmcore import api, store
from lmcore.inference.candidates import next_words
from lmcore.inference.reader import Reader
from lmcore.inference.word_rank import word_rank
from tests.lmcore.inference.test_retrieval import GUIDE, QUESTIONS, rank


@pytest.mark.parametrize("text", ["She opened the door and saw a", "I don", "It was late. "])
def test_pruning_costs_less_than_the_screen_shows(text):
    reader = Reader(store.load("en/transformer"))
    deep = {(c.word, c.typed): c.probability for c in next_words(reader, text, 400).candidates}
    for candidate in next_words(reader, text, quick=True).candidates:
        assert candidate.probability == pytest.approx(
            deep[candidate.word, candidate.typed], abs=2e-3, rel=0.01
        )


def test_a_pinned_word_has_its_place_in_the_long_list():
    reader, text = Reader(store.load("en/ngram")), "She opened the door and saw a "
    listed = next_words(reader, text, 1000).candidates
    for place in 3, 40, 300:
        *_, standing = word_rank(reader, text, listed[place - 1].word)
        assert standing.probability == pytest.approx(listed[place - 1].probability, rel=0.02)
        assert (standing.rank, standing.at_least) == (pytest.approx(place, rel=0.02), False)
    _, *so_far, rare = word_rank(reader, text, "dragon")
    assert so_far and all(one.at_least and one.rank <= rare.rank for one in so_far)
    *_, far = word_rank(reader, "Once upon a ti", "xylophone")
    assert 0 < far.probability < 1e-9
    assert far.at_least


@pytest.mark.parametrize("name", store.default_names("zh"))
def test_the_chinese_models_give_whole_characters_and_back_up_into_a_token(name):
    reader = Reader(store.load(name))
    for text, best in ("今天天气很", "好"), ("我想喝一杯", "咖"), ("他们都说我不知", "道"):
        found = next_words(reader, text).candidates
        assert found[0].word == best
        assert all(len(c.word) == 1 and c.word != "\ufffd" for c in found[:5] if c.adds)


@pytest.mark.parametrize("name", store.default_names("en"))
def test_retrieval_raises_the_right_words_rank(name):
    model, document = api.load(name), api.Document(GUIDE)
    for question, answer in QUESTIONS.items():
        passages = document.search(question)
        assert answer in passages[0]
        assert rank(api.next_words(model, question), answer) is None
        assert rank(api.next_words_with(model, question, passages), answer) in (1, 2, 3)


@pytest.mark.parametrize(
    ("language", "text", "adds"), [("en", "Once upon a ti", "me"), ("zh", "你为什", "么")]
)
def test_every_model_writes_and_explains_the_rest_of_a_word_that_is_begun(language, text, adds):
    for model in map(api.load, store.default_names(language)):
        assert api.generate(model, text, 1, api.Sampling(temperature=0)).startswith(adds)
        assert text + adds in "".join(api.trace(model, text).labels)
