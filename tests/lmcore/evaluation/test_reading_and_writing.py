import math
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lmcore import api, store
from lmcore.api import Sampling
from lmcore.evaluation import scoring
from lmcore.evaluation.scoreboard import measure, verdict
from lmcore.inference.healing import HealedPrompt
from lmcore.inference.reader import Reader
from lmcore.inference.sampling import draw, reshape
from lmcore.inference.word_rank import rescored, word_probability
from lmcore.text.parts import count_bytes, cut_into_parts
from tests.helpers import LANGUAGE_MODELS, SAM, STORIES, make, run

MIXED = STORIES[:1500] + "  我不知道，你呢？🙂  done\n"


@pytest.mark.parametrize("family", ["ngram", "lstm", "moe"])
@pytest.mark.parametrize("kind", ["bpe", "char", "word"])
@pytest.mark.parametrize("cut", ["stream", "lines", "documents"])
def test_scoring_in_chunks_agrees_with_one_pass(monkeypatch, family, kind, cut):
    monkeypatch.setattr(scoring, "CHUNK", 53)
    monkeypatch.setattr(scoring, "SLICE", 61)
    made, parts = make(family, kind=kind, cut=cut), cut_into_parts(MIXED, cut)
    whole, progress = made.model.score(made.tokenizer.pack(parts, cut)), []
    found = api.score(Reader(made), MIXED, progress.append)
    assert (found.tokens, found.loss) == (len(whole), pytest.approx(-whole.mean(), rel=1e-5))
    assert found.bits_per_byte == pytest.approx(
        -whole.sum() / math.log(2) / count_bytes(parts, cut), rel=1e-5
    )
    assert progress == sorted(progress)
    assert progress[-1] > 0.99


def test_surprisal_by_hand():
    reader = Reader(make("ngram", SAM, "word", "lines", order=2, smoothing="mle"))
    words = api.line_up("I am Sam", [api.surprisal(reader, "I am Sam")])
    assert [(word.start, word.text) for word in words] == [(0, "I"), (2, "am"), (5, "Sam"), (8, "")]
    assert [word.bits[0] for word in words] == pytest.approx([math.log2(3 / 2)] * 2 + [1, 1])


READERS = [
    Reader(make("ngram", MIXED, kind, cut, 700))
    for kind, cut in [("bpe", "documents"), ("char", "stream"), ("word", "lines")]
]


@given(st.text("the fox,.' \n知道🙂", max_size=40).filter(str.strip))
def test_words_add_up_to_every_models_total(text):
    found = [api.surprisal(reader, text) for reader in READERS]
    words = api.line_up(text, found)
    assert "".join("".join(word.text for word in words).split()) == "".join(text.split())
    assert all(text.startswith(word.text, word.start) or not word.text.strip() for word in words)
    for index, reader in enumerate(READERS):
        score = api.score(reader, text)
        assert found[index].score == score
        assert sum(word.bits[index] for word in words) == pytest.approx(
            score.loss * score.tokens / math.log(2)
        )


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0.1, 0.5, 0, 0.4]),
        ({"temperature": 0.5}, np.array([1, 25, 0, 16]) / 42),
        ({"temperature": 0}, [0, 1, 0, 0]),
        ({"temperature": 1e-4}, [0, 1, 0, 0]),
        ({"top_k": 2}, [0, 5 / 9, 0, 4 / 9]),
        ({"top_p": 0.6}, [0, 5 / 9, 0, 4 / 9]),
        ({"top_p": 0.5}, [0, 1, 0, 0]),
        ({"top_k": 2, "top_p": 0.55}, [0, 1, 0, 0]),
    ],
)
def test_what_the_settings_do(settings, expected):
    assert_allclose(
        reshape(np.array([0.1, 0.5, 0, 0.4]), Sampling(**settings)), expected, atol=1e-12
    )


def test_tokens_are_drawn_as_often_as_the_model_says():
    reader = Reader(make("ngram", SAM, "word", "lines", order=2, smoothing="mle"))
    drawn = Counter(api.generate(reader, "I", 1, Sampling(seed=seed)) for seed in range(900))
    assert drawn.keys() == {" am", " do"}
    assert drawn[" am"] == pytest.approx(600, abs=45)


@pytest.mark.parametrize("family", LANGUAGE_MODELS)
def test_writing_is_seeded_resumable_and_true_past_the_context(family):
    reader = Reader(make(family, cut="stream", context=8))
    for seed in range(20):  # an untrained model may end the text early
        if (
            len(drawn := list(islice(draw(HealedPrompt(reader, "the"), Sampling(seed=seed)), 30)))
            == 30
        ):
            break
    tokens = tuple(one.token for one in drawn)
    scores = reader.model.score(np.array(reader.bundle.prompt_tokens("the") + tokens))
    assert_allclose([one.probability for one in drawn], np.exp(scores[-30:]), rtol=1e-3)
    again = islice(draw(HealedPrompt(reader, "the"), Sampling(seed=seed), tokens[:11]), 19)
    assert tuple(one.token for one in again) == tokens[11:]


def test_a_trailing_space_is_not_doubled_or_lost():
    model, greedy = api.load("en/ngram"), Sampling(temperature=0)
    assert [api.generate(model, text, 1, greedy) for text in ("Once upon a", "Once upon a ")] == [
        " time",
        "time",
    ]


def test_pair_accuracy_counts_a_tie_as_half():
    reader = Reader(make("ngram", SAM, "word", "lines", order=2, smoothing="mle"))
    assert api.log_probabilities(reader, ["I am Sam"]) == [pytest.approx(math.log(1 / 9))]
    pairs = [("I am Sam", "am I Sam")] * 2 + [("Sam am", "Sam I am"), ("ham ham", "eggs eggs")]
    assert api.pair_accuracy(reader, pairs) == 2.5 / 4


def test_many_words_at_once_agree_with_each_alone():
    reader, text = api.load("en/transformer"), "He opened the d"
    others = api.next_words(api.load("en/ngram"), text, 12).candidates
    alone = [word_probability(reader, text, c.word, c.typed)[0] for c in others]
    nothing = api.Prediction((), "", 0, 0)
    assert rescored(reader, text, others, nothing) == pytest.approx(alone, rel=0.05, abs=2e-4)


def test_the_scoreboard_says_so_when_the_ngram_wins():
    run(name="counted", family="ngram")
    run(name="learned")
    run(name="cheat", shape={"causal": False}, steps=200)
    entries = [measure(api.load(name)) for name in ("learned", "counted", "cheat")]
    assert verdict(entries).startswith("The N-gram (counted) wins on their shared held-out text")
    assert entries[2].caveat == "sees the answer"
    assert (
        entries[0].file_bytes == next(store.own_folder("learned").glob("weights*")).stat().st_size
    )
    unended = api.score(api.load("learned"), STORIES, with_end=False)
    assert entries[0].stories == unended.bits_per_byte
