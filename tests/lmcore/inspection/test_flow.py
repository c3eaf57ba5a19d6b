"""A token's stops hold the real pass, and account for all of the logit and all of the weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lmcore import api
from lmcore.inference.reader import Reader
from lmcore.inspection.activations import exciting_tokens, head_habits, record, stories
from tests.helpers import NEURAL, make

TEXT = "the cat sat on the m"
VARIANTS = [(family, {}) for family in NEURAL] + [
    ("transformer", {"positions": "learned"}),
    ("transformer", {"positions": "sinusoidal", "norm": "post"}),
]


@pytest.mark.parametrize(("family", "settings"), VARIANTS, ids=str)
def test_the_pushes_add_up_to_the_logit_and_the_stops_to_the_parameters(family, settings):
    reader = Reader(make(family, **settings))
    stops, seen = api.flow(reader, TEXT, " "), api.trace(reader, TEXT, " ")
    logit = seen.sites["logits"][-1, seen.tokens[-1]]
    assert sum(stop.push or 0 for stop in stops) == pytest.approx(logit, abs=1e-4)
    assert sum(stop.parameters for stop in stops) == reader.bundle.card.parameters
    last_guess = [stop.chance for stop in stops[:-1] if stop.chance is not None][-1]
    assert last_guess == pytest.approx(seen.probabilities[-1, seen.tokens[-1]], rel=1e-4)


@pytest.mark.parametrize("family", ["transformer", "moe", "ssm"])
def test_each_stop_adds_its_output_to_the_residual_stream(family):
    stops = api.flow(Reader(make(family, positions="learned")), TEXT, " ")
    adding = [stop for stop in stops if len(stop.added)]
    assert len(adding) == (3 if family == "ssm" else 6)
    assert_allclose(np.cumsum([s.added for s in adding], 0), [s.values for s in adding], atol=1e-5)


def test_an_ngrams_orders_add_up_to_its_log_probability():
    reader = Reader(make("ngram"))
    stops = api.flow(reader, "the cat sat on the ", "m")
    assert [stop.kind for stop in stops] == ["text", "tokens", *["order"] * 4, "word"]
    assert sum(stop.push or 0 for stop in stops) == pytest.approx(np.log(stops[-1].chance))
    bigram = api.trace(Reader(make("ngram", order=2)), "the cat sat on the ", "m")
    assert stops[3].chance == pytest.approx(bigram.probabilities[-1, bigram.tokens[-1]], rel=1e-3)


def test_a_units_exciting_tokens_are_those_at_which_it_peaks():
    reader = Reader(make("transformer"))
    tokens = stories(reader.bundle.tokenizer)
    for found, units in zip(exciting_tokens(reader), record(reader, tokens, "units"), strict=True):
        for unit, values in enumerate(units.T):
            ranked = [int(tokens[at]) for at in np.argsort(-values) if values[at] > 0]
            assert [t for t in found[unit] if t >= 0] == list(dict.fromkeys(ranked))[:4]


def test_the_copiers_heads_have_the_habits_of_its_circuit():
    habits = head_habits(api.load("demo/copier2"))
    assert max(habits, key=lambda name: habits[name][0, 0]) == "previous"
    assert habits["induction"][1].min() > 0.8 > habits["previous"][1].max()


@pytest.mark.parametrize("family", ["ngram", "lstm", "transformer"])
def test_a_words_cause_is_the_guess_in_the_text_without_it(family):
    reader = api.load(f"en/{family}")
    found = api.why(reader, "Then the zebra opened the ", "door")
    assert sorted(w.word for w in found.words) == [" opened", " the", " the", " zebra", "Then"]
    shorter = api.why(reader, "Then the opened the ", "door")
    without = next(word for word in found.words if word.word == " zebra")
    assert len(without.places) > 1
    assert without.probability == pytest.approx(shorter.probability, rel=1e-4)
    assert without.lost == pytest.approx(np.log2(found.probability / shorter.probability), abs=1e-3)
