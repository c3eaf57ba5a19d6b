"""The N-gram against Jurafsky and Martin (chapter 3), and against KenLM's `lmplz`."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lmcore.evaluation.scoring import score as scored
from lmcore.inference.candidates import next_words
from lmcore.inference.reader import Reader
from lmcore.models.ngram import from_tensors
from lmcore.models.ngram.arpa import arpa_lines
from lmcore.models.ngram.counts import CONTINUATION, RAW, _sort
from lmcore.models.ngram.explain import explain
from lmcore.models.ngram.smoothing import FALLBACK_DISCOUNTS, discounts
from lmcore.text.tokenizer import SPECIALS, START
from tests.helpers import SAM, STORIES, make, shakespeare

SMOOTHINGS = ["mle", "add-k", "interpolated", "kneser-ney"]


def words(text, order, smoothing="kneser-ney", **settings):
    return make(
        "ngram", text, "word", "lines", 500_000, order=order, smoothing=smoothing, **settings
    )


def chance(made, ngram):
    *history, token = (
        SPECIALS.index(word) if word in SPECIALS else made.tokenizer.encode(word)[0]
        for word in ngram.split()
    )
    return made.model.distribution(tuple(history))[token]


@pytest.mark.parametrize(
    ("bigram", "expected"),
    [
        ("<s> I", 2 / 3),
        ("<s> Sam", 1 / 3),
        ("I am", 2 / 3),
        ("Sam </s>", 1 / 2),
        ("am Sam", 1 / 2),
        ("I do", 1 / 3),
        ("I ham", 0),
    ],
)
def test_i_am_sam(bigram, expected):
    assert chance(words(SAM, 2, "mle"), bigram) == pytest.approx(expected, abs=0)


def test_i_am_sam_as_a_sentence_and_as_candidates():
    made = words(SAM, 2, "mle")
    score = scored(Reader(made), "I am Sam")
    assert math.exp(-score.loss * score.tokens) == pytest.approx(1 / 9)
    for text in "I", "I ":
        found = {c.word: c.probability for c in next_words(Reader(made), text).candidates}
        assert found == pytest.approx({"am": 2 / 3, "do": 1 / 3})


def test_a_zero_stays_zero_and_its_word_is_named():
    made = words(SAM, 2, "mle")
    score = scored(Reader(made), "I am green")
    assert (score.perplexity, score.impossible) == (None, "“green” after “<s> I am”")


def test_add_one_counts_the_unknown_word_in_v():
    assert chance(words(SAM, 2, "add-k"), "I am") == pytest.approx(3 / 15)


def test_interpolation_by_hand():
    unigram = 0.6 * 2 / 17 + 0.4 / 12
    assert chance(words(SAM, 2, "interpolated"), "I am") == pytest.approx(
        0.6 * 2 / 3 + 0.4 * unigram
    )


@pytest.mark.parametrize(
    ("ngram", "log10"),
    [
        ("<unk>", -0.90309),
        ("a", -0.469434),
        ("<s> a", -0.377120),
        ("b a", -0.298453),
        ("a a b", -0.201029),
        ("b a </s>", -0.420829),
    ],
)
def test_the_arpa_file_has_kenlms_values(ngram, log10):
    made = words("a a b a\nb a a b", 3)
    rows = [line.split("\t") for line in arpa_lines(made.model, made.tokenizer) if "\t" in line]
    assert {row[1]: float(row[0]) for row in rows}[ngram] == pytest.approx(log10, abs=2e-6)


def test_kenlms_discounts_and_perplexity_on_shakespeare():
    lines = shakespeare().read_text().split("\n")
    made = words("\n".join(lines[:36_000]), 3)
    found = [
        discounts(t.spectrum[kind])
        for t, kind in zip(made.model.tables, [CONTINUATION, CONTINUATION, RAW], strict=True)
    ]
    kenlm = [
        [0.690168, 1.04673, 1.37784],
        [0.83831, 1.16505, 1.29187],
        [0.922093, 1.27508, 1.48153],
    ]
    assert_allclose(found, kenlm, atol=6e-6)
    score = scored(Reader(made), "\n".join(lines[36_000:]))
    assert (score.tokens, score.unknown) == (21_052, 2_125)
    assert score.perplexity == pytest.approx(586.895, abs=1e-3)


def test_discounts_follow_the_formula_or_fall_back():
    y = 100 / (100 + 2 * 40)
    expected = 1 - 2 * y * 40 / 100, 2 - 3 * y * 20 / 40, 3 - 4 * y * 10 / 20
    assert discounts(np.array([100, 40, 20, 10])) == pytest.approx(expected)
    assert discounts(np.array([100, 0, 20, 10])) == FALLBACK_DISCOUNTS
    assert discounts(np.array([100, 1, 90, 10])) == FALLBACK_DISCOUNTS


@given(
    text=st.text("abc \n", min_size=1, max_size=80).filter(str.strip),
    probe=st.text("abcd", max_size=7),
    order=st.integers(1, 6),
    smoothing=st.sampled_from(SMOOTHINGS),
    cut=st.sampled_from(["stream", "lines"]),
    prune=st.integers(0, 2),
)
def test_any_ngram_is_normalised_explains_itself_and_survives_saving(
    text, probe, order, smoothing, cut, prune
):
    made = make("ngram", text, "char", cut, order=order, smoothing=smoothing, prune=prune)
    model = from_tensors(made.card.config, made.model.tensors())
    tokens = (START, *made.tokenizer.encode(probe))
    distribution = model.distribution(tokens)
    assert_allclose(distribution, made.model.distribution(tokens))
    assert distribution.sum() == pytest.approx(1) or (model.keeps_zeros and not distribution.any())
    for token, probability in enumerate(distribution):
        assert sum(term.adds for term in explain(model, tokens, token)) == pytest.approx(
            probability
        )
    one_by_one = [model.distribution(tokens[:n])[tokens[n]] for n in range(1, len(tokens))]
    assert_allclose(np.exp(model.score(np.array(tokens))), one_by_one, atol=1e-12)


def test_an_explanation_has_the_true_counts_even_after_pruning():
    made = words(STORIES, 3, prune=1)
    lines = [["<s>", *line.split(), "</s>"] for line in STORIES.splitlines() if line]
    trigrams = [tuple(line[n : n + 3]) for line in lines for n in range(len(line) - 2)]
    *history, token = made.tokenizer.encode("was a little")
    top, below, *_ = explain(made.model, tuple(history), token)
    assert top.count == trigrams.count(("was", "a", "little"))
    assert top.total == sum(trigram[:2] == ("was", "a") for trigram in trigrams)
    assert top.total > sum(count for _, count in top.followers)
    assert below.count == len({trigram for trigram in trigrams if trigram[1:] == ("a", "little")})
    assert below.occurrences == sum(trigram[1:] == ("a", "little") for trigram in trigrams)


def test_keys_too_large_to_pack_are_sorted_all_the_same():
    keys, places, runs = _sort(np.array([2**62, 5, 2**62]), np.array([10, 20, 30]))
    assert (keys.tolist(), places[0], runs.tolist()) == ([5, 2**62], 20, [0, 1])
