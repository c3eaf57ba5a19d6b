"""Retrieval on an invented subject, which no model can know. The questions are not in the text."""

import pytest

from lmcore import api
from lmcore.errors import LmError
from lmcore.inference.retrieval import chance_with, split_passages
from tests.helpers import make

GUIDE = """The Velmari live on the island of Quorn. Their capital is Tessaly, a town built on stilts.

Every morning the Velmari drink a bitter tea called moorleaf. It is picked at night.

The ruler of the island is known as the Harrow, and is chosen by lot each spring.

Fishing boats there are made of glasswood, which floats higher than cork.

The longest river is the Ombry. Children learn to swim in it before they can walk.

Money is counted in shells. Twelve shells make one drupe, and a loaf costs two shells.

In winter everyone plays a board game named kestrin, with pieces carved from salt.

The tallest mountain, Mount Sorrel, has snow all year. Goats with blue horns graze on it.
"""
QUESTIONS = {
    "If you visit Quorn, you will find that the capital is ": "Tessaly",
    "For breakfast a Velmari wants some tea called ": "moorleaf",
    "Who rules Quorn? The ruler is the ": "Harrow",
    "A good fishing boat should be made of ": "glasswood",
    "On Quorn the longest river is called the ": "Ombry",
    "If you have twelve shells, you have one ": "drupe",
    "Their favourite winter game is named ": "kestrin",
    "The tallest mountain on the island is Mount ": "Sorrel",
}


def rank(prediction, word):
    words = [candidate.word for candidate in prediction.candidates]
    return words.index(word) + 1 if word in words else None


def test_the_mixture_has_the_weight_that_it_says():
    model, question = api.load("en/lstm"), "The tea is called "
    passages = api.Document(GUIDE).search(question)
    none, some, only = (chance_with(model, question, passages, w, "moorleaf") for w in (0, 0.3, 1))
    assert some == pytest.approx(0.7 * none + 0.3 * only)
    listed = api.next_words_with(model, question, passages, 0.3).candidates
    assert {c.word: c.probability for c in listed}["moorleaf"] == pytest.approx(some, rel=0.02)
    assert sum(c.probability for c in listed) <= 1


def test_chinese_passages_are_found():
    document = api.Document(
        "维尔岛的首都是特萨里。\n\n岛上的人每天喝一种叫墨叶的茶。\n\n最长的河叫翁布河。"
    )
    assert document.search("他们喜欢喝的茶叫")[0] == "岛上的人每天喝一种叫墨叶的茶。"
    assert document.search("zebra") == document.search("") == ()


@pytest.mark.parametrize(
    "text", [GUIDE, "no stops " * 500, "好" * 3000, "a.\nb wrapped\nline. " * 99]
)
def test_passages_are_short_and_lose_nothing(text):
    passages = split_passages(text)
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert max(map(len, passages)) <= 410


@pytest.mark.parametrize(
    ("text", "cause"), [("... !!!", "no words"), ("a " * 1_000_001, "limit")], ids=range(2)
)
def test_a_useless_document_is_refused(text, cause):
    with pytest.raises(LmError, match=cause):
        api.Document(text)


@pytest.mark.parametrize("kind", ["bpe", "char", "word"])
def test_a_mixture_sums_to_at_most_one_whatever_the_passages_lack(kind):
    model = api.Reader(make("ngram", kind=kind))
    found = api.next_words_with(
        model, "the fox said ", ("the fox said zip",), 0.5, top=30
    ).candidates
    assert found[0].word == "zip"
    assert sum(c.probability for c in found) <= 1
