"""The promises that every family in the registry keeps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lmcore import bundle, store
from lmcore.inference.candidates import next_words
from lmcore.inference.reader import Reader
from lmcore.models.registry import FAMILIES
from lmcore.models.tap import Tap
from lmcore.text.tokenizer import START
from tests.helpers import LANGUAGE_MODELS, STORIES, make, run

VARIANTS = [(family, {}) for family in LANGUAGE_MODELS] + [
    ("transformer", {"positions": "sinusoidal", "norm": "post"}),
    ("transformer", {"positions": "learned", "scale": False}),
    ("transformer", {"positions": "none"}),
    ("moe", {"top_k": 1}),
    ("ngram", {"order": 1}),
    ("ngram", {"order": 3, "cut": "stream", "prune": 1}),
]
CLOSE = {"atol": 3e-5, "rtol": 1e-4}


@pytest.fixture(params=VARIANTS, ids=str, scope="module")
def made(request):
    family, settings = request.param
    return make(family, context=48, **settings)


def tokens_of(made, count=40):
    return np.array([[START, *made.tokenizer.encode(STORIES[: count - 1])]])


def test_probabilities_sum_to_one(made):
    log_probabilities, _ = made.model.predict(tokens_of(made))
    assert log_probabilities.shape == (1, 40, len(made.tokenizer))
    assert_allclose(np.exp(log_probabilities).sum(axis=-1), 1, atol=1e-5)


def test_a_later_token_never_changes_an_earlier_prediction(made):
    tokens = tokens_of(made)
    changed = tokens.copy()
    changed[0, 20:] = tokens[0, 5]
    before, after = made.model.predict(tokens)[0], made.model.predict(changed)[0]
    assert_allclose(after[:, :20], before[:, :20], **CLOSE)
    assert made.card.config.order == 1 or not np.allclose(after[:, 20:], before[:, 20:])


@pytest.mark.parametrize("stride", [1, 7])
def test_resuming_from_state_matches_one_pass(made, stride):
    tokens, state, steps = tokens_of(made), None, []
    for first in range(0, 40, stride):
        step, state = made.model.predict(tokens[:, first : first + stride], state)
        steps.append(step)
    assert_allclose(np.concatenate(steps, axis=1), made.model.predict(tokens)[0], **CLOSE)


def test_branches_from_one_state_match_separate_passes(made):
    trunk = tuple(tokens_of(made, 9)[0].tolist())
    paths = [(5,), (5, 6), (5, 7, 8), (9, 6), (4, 4, 4, 4)]
    for stem in trunk, ():
        state = made.model.advance(stem, None) if stem else None
        alone = [np.exp(made.model.predict(np.array([stem + path]))[0][0, -1]) for path in paths]
        assert_allclose(made.model.branch(paths, state), alone, **CLOSE)
        assert_allclose(made.model.branch(paths, state), alone, **CLOSE)  # the state is unharmed


def test_watching_does_not_change_the_answer(made):
    tap = Tap()
    watched, _ = made.model.predict(tokens_of(made), None, tap)
    assert_allclose(watched, made.model.predict(tokens_of(made))[0], **CLOSE)
    assert tap.sites
    for site in tap.sites.values():
        sizes = dict(zip(site.axes, site.array().shape, strict=True))
        assert {sizes.get(axis, 40) for axis in ("token", "query", "key")} == {40}


def test_scoring_and_predicting_agree_even_past_the_context(made):
    parts = [STORIES[:130], "A", STORIES[200:230]]
    parts = parts[:1] if made.card.cut == "stream" else parts
    reader, expected = Reader(made), []
    for part in parts:
        tokens = tuple(made.tokenizer.pack([part], made.card.cut).tolist())
        expected += [reader.after(tokens[:n])[0][tokens[n]] for n in range(1, len(tokens))]
    scores = made.model.score(made.tokenizer.pack(parts, made.card.cut))
    assert_allclose(scores, np.log(expected), **CLOSE)


def test_a_saved_model_gives_the_same_answers(made, tmp_path):
    bundle.save(made, tmp_path / "saved")
    loaded = store.load(str(tmp_path / "saved"))
    assert_array_equal(
        loaded.model.predict(tokens_of(made))[0], made.model.predict(tokens_of(made))[0]
    )
    assert loaded.tokenizer.pieces == made.tokenizer.pieces


@pytest.mark.parametrize("family", LANGUAGE_MODELS)
def test_it_learns_a_tiny_corpus(family):
    budget = {"steps": 120, "shape": {"width": 32}} if FAMILIES[family].neural else {}
    run("red fox runs\nold dog naps\n" * 20, family=family, cut="lines", **budget)
    reader = Reader(store.load("mine"))
    for text, word in ("red fox ", "runs"), ("old d", "dog"):
        best = next_words(reader, text).candidates[0]
        assert (best.word, best.probability > 0.8) == (word, True)


def test_without_the_mask_a_later_token_does_change_an_earlier_prediction():
    made = make("transformer", causal=False)
    one, other = (made.model.predict(np.array([[START, 5, last]]))[0] for last in (6, 7))
    assert not np.allclose(one[0, 0], other[0, 0], atol=1e-3)
    assert made.card.sees_the_answer
    assert_allclose(Reader(made).after((START, 5), [(6,)])[0], np.exp(one[0, -1]), **CLOSE)
