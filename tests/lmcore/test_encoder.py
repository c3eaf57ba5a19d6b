"""The encoder: it sees both sides, fills gaps, scores, classifies, and can be taken apart."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lmcore import api, bundle, store
from lmcore.errors import LmError
from lmcore.inference.reader import Reader
from lmcore.models.config import Config
from lmcore.text.gaps import filled
from lmcore.text.tokenizer import END, GAP, START
from lmcore.training.batches import UNASKED, MaskedBatches
from lmcore.training.events import Control
from lmcore.training.recipe import make_recipe
from lmcore.training.trainer import resume, train
from tests.helpers import STORIES, make

TEXT = "The [MASK] sat on the mat."


@pytest.fixture(scope="module")
def encoder():
    return Reader(make("encoder", kind="bpe", causal=False))


@pytest.fixture
def classifier():
    values = {"task": "classify", "base": "en/encoder", "steps": 3}
    return api.train("builtin:reviews-en", name="tuned", **values)


def plainly(reader, tokens):
    """(T, V) log-probabilities from the plain network, with no kernel and no packing."""
    network = reader.model._plain
    with torch.no_grad():
        return network(torch.tensor([tokens]))[0][0].numpy()


@pytest.mark.parametrize("mask", ["[MASK]", "[mask]", "<mask>", "【MASK】"])
def test_each_gap_gets_the_networks_own_softmax(encoder, mask):
    encode = encoder.bundle.tokenizer.encode
    tokens = [START, *encode("The"), GAP, *encode(" sat on the"), GAP, *encode(".")]
    places = [at for at, token in enumerate(tokens) if token == GAP]
    gaps = api.fill(encoder, f"The {mask} sat on the {mask}.", 5)
    for gap, expected in zip(gaps, np.exp(plainly(encoder, tokens))[places], strict=True):
        found = [candidate.probability for candidate in gap.candidates]
        assert_allclose(found, np.sort(expected[3:])[::-1][:5], rtol=1e-3)


def test_it_minds_what_follows_a_gap_and_a_language_model_does_not(encoder):
    lstm, other = api.load("en/lstm"), TEXT.replace("sat", "ran")
    assert api.fill(encoder, TEXT)[0].candidates != api.fill(encoder, other)[0].candidates
    assert api.fill(lstm, TEXT) == api.fill(lstm, other) == [api.next_words(lstm, "The ")]


def test_a_long_text_is_read_around_its_gap(encoder):
    (one,), (other,) = (
        api.fill(encoder, far + STORIES[:900] + TEXT + STORIES[:900] + far) for far in ("", "x y ")
    )
    assert (one.candidates, one.seen_tokens) == (other.candidates, 31)


def test_texts_that_share_a_row_do_not_see_each_other(encoder):
    texts = st.lists(st.integers(3, 300), max_size=9).map(lambda tokens: [START, *tokens])

    @given(texts, texts)
    def holds(one, other):
        together = encoder.model.predict(np.array([one + other]))[0][0]
        alone = np.concatenate([plainly(encoder, one), plainly(encoder, other)])
        assert_allclose(together, alone, atol=2e-3)

    holds()


def test_its_score_is_each_token_hidden_in_turn(encoder):
    tokens = [START, *encoder.bundle.tokenizer.encode("The cat sat.")]
    hidden = ((at, [*tokens[:at], GAP, *tokens[at + 1 :]]) for at in range(1, len(tokens)))
    expected = sum(plainly(encoder, copy)[at, tokens[at]] for at, copy in hidden)
    score = api.score(encoder, "The cat sat.")
    assert -score.loss * score.tokens == pytest.approx(expected, rel=1e-4)
    assert api.log_probabilities(encoder, ["The cat sat."]) == pytest.approx([expected], rel=1e-4)
    assert api.surprisal(encoder, STORIES[:300]).score == api.score(encoder, STORIES[:300])
    assert "pseudo" in encoder.bundle.card.caveat()


def test_a_quarter_of_the_tokens_are_asked_and_most_of_those_are_hidden():
    packed = np.array([START, *range(3, 60), END] * 400)
    batches = MaskedBatches(packed, Config(vocabulary=60), 16_384, seed=0)
    (inputs, targets), whole = batches.at(0), super(MaskedBatches, batches).at(0)[0]
    asked = targets != UNASKED
    assert (targets[asked] == whole[asked]).all() and (inputs[~asked] == whole[~asked]).all()
    assert START not in targets
    assert (asked.mean(), (inputs[asked] == GAP).mean()) == pytest.approx((0.25, 0.8), abs=0.02)


def test_it_learns_to_use_the_right_of_a_gap():
    text = "the fox runs\nthe dog naps\n" * 60
    values = {"steps": 150, "batch": 256, "cut": "lines", "vocabulary": 300, "snapshots": False}
    model = api.train(text=text, name="mine", family="encoder", shape={"width": 32}, **values)
    best = [
        api.fill(model, f"the [MASK] {verb}")[0].candidates[0].word for verb in ("runs", "naps")
    ]
    assert best == ["fox", "dog"]
    assert model.bundle.card.history.score is None  # so nothing ranks it beside a perplexity


def test_a_transformer_can_lose_its_mask_and_keep_its_weights():
    values = {"steps": 1, "learning_rate": 1e-9, "snapshots": False}
    model = api.train(text=STORIES, name="mine", base="en/transformer", family="encoder", **values)
    before = store.load("en/transformer").model.tensors()
    assert model.bundle.card.task == "fill"
    for name, weights in model.model.tensors().items():
        assert_allclose(weights, before[name], atol=1e-5)


@pytest.mark.parametrize("kind", ["encoder", "classifier"])
def test_why_is_silencing_by_hand_and_the_pushes_add_up(kind, request):
    reader, text = request.getfixturevalue(kind), TEXT if kind == "encoder" else "A good film."
    found, seen = api.why(reader, text), api.trace(reader, text)
    for cause in found.causes:
        edited = api.trace(reader.edited((cause.part.edit,)), text, found.guess)
        assert cause.probability == pytest.approx(
            edited.probabilities[0, seen.tokens[-1]], rel=2e-3
        )
    stops = api.flow(reader, text)
    logit = next(stop for stop in stops if stop.kind == "logits").values[seen.tokens[-1]]
    assert sum(stop.push or 0 for stop in stops) == pytest.approx(logit, abs=1e-3)
    heads = sum(c.direct for c in found.causes if c.part.kind == "head")
    assert heads == pytest.approx(sum(s.push for s in stops if s.kind == "attention"), abs=1e-3)
    assert {"mat", "film"} & {word.word.strip() for word in found.words}  # after the gap too
    assert api.why(reader, text, other=text.replace("good", "bad").replace("mat", "bed")).other


def test_padding_changes_no_label(classifier):
    texts = [classifier.bundle.whole_tokens(text) for text in ("Good.", "", STORIES[:2000])]
    alone = [classifier.model.classify([text])[0] for text in texts]
    assert_allclose(classifier.model.classify(texts), alone, atol=1e-5)


@pytest.mark.parametrize(
    ("source", "values"),
    [
        ("stories-en", {"family": "encoder", "batch": 128}),
        ("reviews-zh", {"family": "encoder", "task": "classify"}),
        ("groups-en", {"family": "skipgram"}),
    ],
)
def test_a_stopped_run_carries_on_exactly(source, values):
    def recipe(name):
        given = {"name": name, "sources": [{"path": f"builtin:{source}"}], "snapshots": False}
        return make_recipe(given | values | {"steps": 4})

    *_, whole = train(recipe("whole"))
    list(train(recipe("parts"), Control(stop_at=2)))
    *_, parts = resume("parts")
    assert store.version_of("parts") == store.version_of("whole")
    assert (parts.valid_loss, parts.accuracy) == (whole.valid_loss, whole.accuracy)


def test_a_saved_encoder_gives_the_same_answers(encoder, tmp_path):
    bundle.save(encoder.bundle, tmp_path / "saved")
    assert api.fill(api.load(tmp_path / "saved"), TEXT) == api.fill(encoder, TEXT)


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda model: api.next_words(model, "a"), "is an encoder"),
        (lambda model: api.generate(model, "a"), "is an encoder"),
        (lambda model: api.classify(model, "a"), "is an encoder"),
        (lambda model: api.fill(model, "no gap"), r"write \[MASK\]"),
        (lambda model: api.fill(model, "[MASK]" * 101), "up to 100"),
        (lambda model: api.why(model, TEXT, "zqzqzq"), "more than one token"),
    ],
)
def test_what_it_cannot_do_is_said(encoder, use, cause):
    with pytest.raises(LmError, match=cause):
        use(encoder)


@pytest.mark.parametrize(
    ("text", "token", "expected"),
    [
        ("The [MASK] and [MASK].", " cat", "The cat and [MASK]."),
        ("He walk [MASK] home", "ed", "He walked home"),
        ("[MASK] ran", " She", "She ran"),
        ("我[MASK]饭", "吃", "我吃饭"),
        ("The", " cat", "The cat"),
    ],
)
def test_a_token_goes_into_the_first_gap(text, token, expected):
    assert filled(text, token) == expected
