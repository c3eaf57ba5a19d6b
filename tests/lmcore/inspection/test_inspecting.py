"""Every number of Inspect against another way of getting it."""

import copy
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from msgspec.structs import replace as changed
from numpy.testing import assert_allclose, assert_array_equal

from lmcore import store
from lmcore.errors import LmError
from lmcore.inference.candidates import next_tokens, next_words
from lmcore.inference.reader import Reader
from lmcore.inspection import activations, vectors
from lmcore.inspection.edits import Edit
from lmcore.inspection.influence import influences
from lmcore.inspection.tracing import trace
from lmcore.models.registry import FAMILIES
from lmcore.models.tap import Tap
from tests.helpers import LANGUAGE_MODELS, NEURAL, SAM, STORIES, make
from tests.lmcore.inference.test_candidates import Pieces

TEXT = "the cat sat on"


def last(made, edits=()):
    return trace(Reader(made, edits), TEXT).probabilities[-1]


def rebuilt(made, surgery):
    """The same model with its weights changed by hand."""
    model = copy.deepcopy(made.model)
    surgery(model)
    return replace(made, model=model)


@pytest.mark.parametrize("family", LANGUAGE_MODELS)
@pytest.mark.parametrize(
    "text", ["", TEXT, "好 🙂 ok", STORIES[:500].replace("\n", " ")], ids=range(4)
)
def test_a_trace_is_the_pass_that_made_the_guess_and_its_labels_fit(family, text):
    made = make(family, kind="bpe")
    reader = Reader(made)
    found = trace(reader, text)
    (best,) = next_tokens(reader, text, 1).candidates
    assert made.tokenizer.decode(found.earlier + found.tokens).startswith(text + best.adds)
    assert_allclose(
        found.probabilities[-1], reader.after(found.earlier + found.tokens[:-1])[0], atol=1e-5
    )
    assert found.tokens[-1] == best.token
    assert len(found.labels) == len(found) + 1 == len(found.probabilities) + 1
    assert [found.place(to_end) for to_end in found.to_end] == list(range(len(found)))
    if text.isascii():
        assert "".join(found.labels[1:-1]) in text


@pytest.mark.parametrize(
    ("text", "adds", "after"),
    [
        ("Once upon a", " time", " a"),
        ("Once upon a ", "time", " a"),
        ("Once upon a ti", "me", " a"),
        ("He ran", ".", " ran"),
    ],
)
def test_a_candidate_opens_at_the_token_before_its_word(text, adds, after):
    found = trace(Reader(store.load("en/ngram")), text, adds)
    assert found.labels[found.guess_at] == after
    assert found.guess_after(found.guess_at)[1] == ("." if adds == "." else "time")


def test_a_guess_at_the_end_of_a_token_is_still_the_word_that_is_explained():
    tokenizer = Pieces("他", "看见", "了", "一", "个", "了一个")
    found = trace(Reader(make("ngram", "他看见了一个", tokenizer=tokenizer)), "他看见了一", "个")
    assert found.labels[-1] == "了一个"
    assert found.guess_after(found.guess_at) == ("他看见了一", "个")


def test_a_place_is_kept_between_tokenizers():
    by_word, by_char = (
        trace(Reader(make("lstm", kind=kind)), "the fox was a") for kind in ("word", "char")
    )
    at = by_char.place(by_word.to_end[by_word.labels.index(" fox")])
    assert "".join(by_char.labels[1 : at + 1]) == "the fox"


def test_silencing_a_head_is_cutting_its_weights():
    made = make("transformer")
    cut = rebuilt(made, lambda model: model.layers[1].attention.merge.weight[:, 8:].zero_())
    assert_allclose(last(made, (Edit("silence_head", 1, 1),)), last(cut), atol=1e-6)
    assert not np.allclose(last(made), last(cut), atol=1e-4)


def test_dropping_the_scaling_is_the_model_without_it():
    assert_allclose(
        last(make("transformer"), (Edit("unscaled"),)),
        last(make("transformer", scale=False)),
        atol=1e-6,
    )


def test_holding_a_gate_is_giving_it_a_huge_bias():
    made = make("lstm")
    forced = rebuilt(made, lambda model: model.layers[0].gates_from_input.bias[16 + 3].fill_(1e3))
    assert_allclose(last(made, (Edit("hold", 0, 3, 1.0, "forget_gate"),)), last(forced), atol=1e-6)
    assert not np.allclose(last(made), last(forced), atol=1e-5)


def test_silencing_an_rnn_unit_is_cutting_what_feeds_it():
    def cut(model):
        for weight in model.layers[0].parameters():
            weight[5] = 0

    made = make("rnn")
    assert_allclose(last(made, (Edit("hold", 0, 5),)), last(rebuilt(made, cut)), atol=1e-6)


def test_router_edits():
    made = make("moe")

    def sites(*edits):
        return trace(Reader(made, edits), TEXT).sites

    assert 2 in sites()["0.chosen"]
    assert 2 not in sites(Edit("ban_expert", 0, 2))["0.chosen"]
    forced = sites(Edit("force_expert", 1, 3))
    assert (forced["1.chosen"][:, 0] == 3).all()
    assert (forced["1.weights"][:, 0] == 1).all()
    dense = sites(Edit("top_k", value=4))
    assert_allclose(dense["0.weights"], -np.sort(-dense["0.gates"]), atol=1e-6)


def test_an_ngram_at_another_order_or_smoothing_is_the_one_counted_that_way():
    edits = Edit("order", value=2), Edit("smoothing", smoothing="interpolated")
    assert_allclose(
        last(make("ngram"), edits), last(make("ngram", order=2, smoothing="interpolated"))
    )
    assert_allclose(last(make("ngram"), edits[:1]), last(make("ngram", order=2)))


@pytest.mark.parametrize(
    ("family", "edit"),
    [
        ("lstm", Edit("silence_head")),
        ("transformer", Edit("silence_head", 0, 2)),
        ("transformer", Edit("silence_head", 2, 0)),
        ("transformer", Edit("order", value=2)),
        ("moe", Edit("top_k", value=5)),
        ("moe", Edit("temperature")),
        ("ngram", Edit("order", value=5)),
        ("ngram", Edit("smoothing", smoothing="mle")),
    ],
)
def test_an_edit_that_does_not_fit_is_refused(family, edit):
    with pytest.raises(LmError, match=str(edit)):
        Reader(make(family, **({"prune": 1} if family == "ngram" else {})), (edit,))


@pytest.mark.parametrize("family", NEURAL)
def test_edits_reach_the_candidates_and_never_the_weights(family):
    made = make(family)
    has_heads = "heads" in FAMILIES[family].settings
    edit = Edit("silence_head") if has_heads else Edit("hold", site="output")
    weights, reader = made.model.tensors(), Reader(made)
    before = next_words(reader, TEXT)
    edited = reader.edited((edit,))
    assert next_words(edited, TEXT) != before == next_words(reader, TEXT)
    found = trace(edited, TEXT)
    assert_allclose(edited.after(found.tokens[:-1])[0], found.probabilities[-1], atol=1e-5)
    assert_allclose(found.unedited[-1], last(made), atol=1e-5)
    for name, values in made.model.tensors().items():
        assert_array_equal(values, weights[name])


def test_influence_by_hand():
    made = make("ngram", SAM, "word", "lines", order=2, smoothing="add-k")
    near, far = influences(Reader(made), "Sam I ", "am")
    assert (near.word, near.without, near.nats) == (
        "I",
        pytest.approx(1 / 14),
        pytest.approx(math.log(3 / 15 * 14)),
    )
    assert (far.word, far.nats) == ("Sam", 0)


@pytest.mark.parametrize("family", NEURAL)
def test_gradient_sizes_match_finite_differences(family):
    made = make(family, top_k=4) if family == "moe" else make(family)
    found = trace(Reader(made), "the c")
    tokens, target = torch.tensor([found.tokens[:-1]]), found.tokens[-1]

    def nudged(at, unit, by):
        step = torch.zeros(found.sites["embedding"].shape)
        step[at, unit] = by
        return float(
            made.model.network(tokens, None, Tap({"embedding": lambda x: x + step}))[0][
                0, -1, target
            ]
        )

    units = range(found.sites["embedding"].shape[1])
    sizes = [
        np.linalg.norm([(nudged(at, u, 2e-3) - nudged(at, u, -2e-3)) / 4e-3 for u in units])
        for at in (5, 4, 3)
    ]
    assert_allclose(
        vectors.gradient_by_distance(Reader(made), found, 5)[:3], sizes, rtol=0.03, atol=1e-3
    )


@pytest.mark.parametrize("family", ["transformer", "ssm"])
def test_the_lens_is_the_model_cut_off_after_that_layer(family):
    made = make(family)
    found = trace(Reader(made), TEXT)
    shorter = rebuilt(made, lambda model: model.layers.pop(1))
    shorter.model.config = changed(made.card.config, layers=1)
    assert_allclose(
        vectors.lens(Reader(made), found, len(found) - 1), [last(shorter), last(made)], atol=1e-5
    )
    final = [layers[-1][0] for layers in vectors.best_by_layer(Reader(made), found)]
    assert final == found.probabilities.argmax(axis=-1).tolist()


def test_neighbours_are_by_cosine_and_context_moves_a_word():
    made = make("transformer")
    table = made.model.network.embedding.weight
    cosines, tokens = torch.cosine_similarity(table, table[7]).topk(6)
    found = vectors.neighbours(Reader(made), 7, 5)
    assert [n.token for n in found] == tokens.tolist()
    assert_allclose([n.cosine for n in found], cosines, atol=1e-5)
    assert np.var([n.x for n in found]) >= np.var([n.y for n in found]) > 0

    one, other = trace(Reader(made), "the n"), trace(Reader(made), "a n")
    embedding, *_, top = vectors.likeness(one, 5, other, 3)
    pair = torch.tensor(one.sites["1.output"][5]), torch.tensor(other.sites["1.output"][3])
    assert (embedding, top) == (
        pytest.approx(1),
        pytest.approx(float(torch.cosine_similarity(*pair, dim=0)), abs=1e-5),
    )


def test_head_scores_find_heads_that_were_planted():
    made = make("transformer")
    reader, read = Reader(made), []

    def planted(weights):
        tokens, weights = read[-1], torch.zeros_like(weights)
        for at, token in enumerate(tokens):
            weights[0, 0, at, max(0, at - 1)] = 1
            weights[0, 1, at, tokens.index(token) + 1 if tokens.index(token) < at else 0] = 1
        return weights

    advance = made.model.advance
    made.model.advance = lambda tokens, *rest: (read.append(tokens), advance(tokens, *rest))[1]
    reader.tap = Tap({"1.attention": planted})
    scores = activations.score_heads(reader)
    assert (scores.previous[1, 0], scores.induction[1, 1], scores.induction[1, 0]) == (1, 1, 0)
    assert scores.induction[0].max() < 0.3


def test_expert_habits_are_counted_from_the_routers_choices():
    made = make("moe")
    found = trace(Reader(made), STORIES[:30])
    tokens, chosen = np.array(found.tokens[:-1]), found.sites["1.chosen"].tolist()
    for expert, habits in enumerate(activations.expert_usage(Reader(made), tokens)[1]):
        sent = [token for token, choices in zip(tokens, chosen, strict=True) if expert in choices]
        assert (habits.load, habits.chance) == pytest.approx(
            (len(sent) / 2 / len(tokens), len(sent) / len(tokens))
        )
        assert all(
            share == sent.count(token) / (tokens == token).sum() for token, share in habits.tokens
        )


def test_unit_steadiness_is_the_correlation_with_the_next_token():
    reader = Reader(make("lstm"))
    cells = np.tanh(
        activations.record(reader, activations.stories(reader.bundle.tokenizer), "cell")[0]
    )
    ranking = activations.rank_units(reader)[0]
    assert sorted(unit for unit, _ in ranking) == list(range(16))
    for unit, steadiness in ranking:
        assert steadiness == pytest.approx(
            np.corrcoef(cells[1:, unit], cells[:-1, unit])[0, 1], abs=0.01
        )


def test_the_end_of_the_text_has_influences_too():
    reader, text = Reader(store.load("en/transformer")), "They lived happily ever after."
    found = trace(reader, text, "")
    assert found.guess_after(found.guess_at) == (text, "</s>")
    assert next(influences(reader, text, "</s>")).nats > 1  # the full stop
