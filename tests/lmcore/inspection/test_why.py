"""Causes are what taking a part out by hand gives, and direct pushes add up to the logit."""

import numpy as np
import pytest

from lmcore import api, language
from lmcore.errors import LmError
from lmcore.inference.reader import Reader
from lmcore.inspection import ablation
from lmcore.inspection.activations import score_heads
from lmcore.inspection.causes import Cause, Why
from lmcore.inspection.parts import Part
from lmcore.inspection.patching import alignment
from lmcore.inspection.why import Investigation
from tests.helpers import LANGUAGE_MODELS, NEURAL, make

TEXT = "the cat sat on the m"
VARIANTS = [(family, {}) for family in NEURAL] + [
    ("transformer", {"positions": "learned"}),
    ("transformer", {"positions": "sinusoidal", "norm": "post"}),
]


def chance(reader, guess, *edits):
    seen = api.trace(Reader(reader.bundle, (*reader.edits, *edits)), TEXT, guess)
    return float(seen.probabilities[seen.guess_at, seen.tokens[seen.guess_at + 1]])


@pytest.mark.parametrize("family", LANGUAGE_MODELS)
def test_the_ranking_is_that_of_silencing_each_part_by_hand(family, monkeypatch):
    monkeypatch.setattr(ablation, "TOKENS_AT_ONCE", 150)  # several batches
    reader = Reader(make(family))
    found = api.why(reader, TEXT, " ")
    by_hand = [chance(reader, " ", cause.part.edit) for cause in found.causes]
    assert found.probability == pytest.approx(chance(reader, " "), rel=1e-4)
    assert [cause.probability for cause in found.causes] == pytest.approx(by_hand, rel=1e-3)
    assert by_hand == pytest.approx(sorted(by_hand), rel=1e-3)
    counts = {"ngram": 3, "rnn": 32, "lstm": 32, "ssm": 64, "transformer": 6, "moe": 14}
    assert len({cause.part for cause in found.causes}) == counts[family] and not found.left


@pytest.mark.parametrize("family", ["ngram", "lstm", "moe"])
def test_against_a_rival_parts_are_ranked_by_the_change_in_log_odds(family):
    reader = Reader(make(family))
    found = api.why(reader, TEXT, " ", versus=",")

    def odds(*edits):
        return np.log2(chance(reader, " ", *edits) / chance(reader, ",", *edits))

    lost = [odds() - odds(cause.part.edit) for cause in found.causes]
    assert [cause.lost for cause in found.causes] == pytest.approx(lost, abs=1e-3)
    assert lost == pytest.approx(sorted(lost, reverse=True), abs=1e-3)


def test_guesses_that_begin_alike_are_compared_where_they_part():
    reader = Reader(make("lstm"))
    found = api.why(reader, "the ", "cat", versus="car")
    assert ("".join(found.labels), found.guess, found.rival) == ("<s>the ca", "t", "r")
    with pytest.raises(LmError, match="no token at which"):
        api.why(reader, "the ", "cat", versus="cat")


def test_edits_that_are_already_made_stay_in_force():
    reader = Reader(make("transformer"), (api.Edit("silence_head", 0, 1),))
    found = {cause.part: cause for cause in api.why(reader, TEXT, " ").causes}
    assert found[Part("head", 0, 1)].lost == pytest.approx(0, abs=1e-4)
    assert found[Part("head", 0, 1)].direct == 0
    assert found[Part("mlp", 1)].probability == pytest.approx(
        chance(reader, " ", Part("mlp", 1).edit), rel=1e-3
    )


@pytest.mark.parametrize(("family", "settings"), VARIANTS, ids=str)
def test_direct_pushes_add_up_to_the_logit(family, settings):
    made = make(family, **settings)
    seen = api.trace(Reader(made), TEXT, " ")
    target, weights = seen.tokens[-1], made.model.tensors()
    effects = made.model.direct_effects(seen.tokens[:-1], target)
    added = [
        name for name in effects if name.endswith(("output", "added", "embedding", "position"))
    ]
    total = sum(effects[name].sum() for name in added)
    assert total + effects["bias"] == pytest.approx(seen.sites["logits"][-1, target], abs=1e-3)
    if settings.get("norm") != "post":  # there, each layer's norms add their biases too
        row = weights["unembedding"][target]
        bias = weights["bias"][target] + row @ weights["final_norm.bias"] / len(row) ** 0.5
        assert effects["bias"] == pytest.approx(bias, abs=1e-3)
    for piece, whole in (
        ("mix", "attention"),
        ("units", "feed_forward"),
        ("answers", "feed_forward"),
    ):
        if seen.has(piece):
            assert effects[f"0.{piece}"].sum() == pytest.approx(
                effects[f"0.{whole}_output"].sum(), abs=1e-4
            )


def test_a_heads_direct_push_is_its_output_read_by_the_unembedding():
    made = make("transformer")
    seen, weights = api.trace(Reader(made), TEXT, " "), made.model.tensors()
    written = weights["layers.0.attention.merge.weight"][:, 8:] @ seen.sites["0.mix"][1, -1]
    scaled = (written - written.mean()) / (seen.sites["1.output"][-1].var() + 1e-5) ** 0.5
    push = weights["unembedding"][seen.tokens[-1]] @ (scaled * weights["final_norm.weight"]) / 4
    found = {cause.part: cause for cause in api.why(Reader(made), TEXT, " ").causes}
    assert found[Part("head", 0, 1)].direct == pytest.approx(push, abs=1e-4)


def test_the_trace_holds_the_residual_stream():
    sites = api.trace(Reader(make("transformer")), TEXT).sites
    middle = sites["0.output"] + sites["1.attention_output"]
    np.testing.assert_allclose(sites["1.after_attention"], middle, atol=1e-5)
    np.testing.assert_allclose(
        sites["1.output"], middle + sites["1.feed_forward_output"], atol=1e-5
    )


def test_patching_finds_the_copiers_circuit():
    """The second `a` is followed by what followed the first: `g` here, and `k` in the other text."""
    copier = api.load("demo/copier2")
    asked = Investigation(copier, api.trace(copier, "dragonflyra", "g"), "k", "drakonflyra")
    *_, found = asked.findings()
    lead = found.causes[0]
    assert found.probability > 0.9 > 0.1 > found.other[0]
    assert (lead.part.kind, lead.part.layer) == ("head", 1)
    assert score_heads(copier).induction[1, lead.part.index] > 0.5
    assert found.labels[lead.looked_at[0][0]] == "g"
    # The difference stays at the changed letter until the second layer moves it to the end.
    *_, grid = asked.patched()
    assert found.labels[grid.first] == "g"
    flipped = [np.flatnonzero(row < 0.5).tolist() for row in grid.probabilities]
    assert flipped == [[0], [0], [len(found.labels) - 1 - grid.first]]


@pytest.mark.parametrize("family", NEURAL)
def test_patching_the_whole_difference_gives_the_other_texts_answer(family):
    reader, other = Reader(make(family)), TEXT.replace("cat", "bat")
    asked = Investigation(reader, api.trace(reader, TEXT, " "), other=other)
    (*_, found), (*_, grid) = asked.findings(), asked.patched()
    assert grid.probabilities[0][0] == pytest.approx(found.other[0], rel=1e-3)
    assert grid.probabilities[-1][-1] == pytest.approx(found.other[0], rel=1e-3)
    assert grid.probabilities[0][1:] == pytest.approx(found.probability, rel=1e-3)
    same = api.why(reader, TEXT, " ", other=TEXT)
    assert max(abs(cause.lost) for cause in same.causes) < 1e-3


@pytest.mark.parametrize(
    ("other", "places"),
    [((1, 2, 9, 5), [0, 1, 1, 2, 3]), ((1, 2, 7, 8, 9, 5), [0, 1, 3, 4, 5]), ((1,), [0] * 5)],
)
def test_texts_of_different_lengths_are_lined_up_at_both_ends(other, places):
    assert alignment((1, 2, 3, 4, 5), other) == places


def test_the_sentence_leads_with_what_is_particular_to_the_guess(monkeypatch):
    early = Cause(Part("mlp", 0), 0.001, None, 8.5, 0.1, harm=3.0)
    head = Cause(Part("head", 2, 2), 0.024, None, 3.9, 2.0, ((1, 0.71),), harm=0.05)
    weak = Cause(Part("head", 1, 0), 0.26, None, 0.5, 0.2, harm=0.01)
    found = Why(["<s>", " Mary", " to"], " Mary", 0.37).with_causes([weak, early, head])
    assert found.summary == (
        "Mostly one part: head 3 of layer 3, which looks back at “Mary”; without it, 37% falls to 2.4%. "
        "Taking out the MLP of layer 1 does the most harm, but it spoils every guess, not just this."
    )
    monkeypatch.setattr(language, "current", "zh")
    assert "“Mary”" in found.summary and "layer" not in found.summary


def test_general_harm_is_the_loss_on_ordinary_text():
    reader = Reader(make("transformer", context=64))
    tokens, part = ablation.stories(reader.bundle.tokenizer)[:49], Part("mlp", 0)
    edited = reader.edited((part.edit,))
    lost = reader.model.score(tokens) - edited.model.score(tokens, edited.tap)
    assert ablation.general_harm(reader, [part]) == pytest.approx(
        [lost.mean() / np.log(2)], abs=1e-4
    )
