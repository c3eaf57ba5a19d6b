"""The layers against worked examples, and against torch's own versions."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from lmcore.inspection.edits import Edit
from lmcore.models.config import Config
from lmcore.models.layers.attention import attend
from lmcore.models.layers.positions import rotate, rotations, sinusoids
from lmcore.models.moe import Experts, balance_loss
from lmcore.models.tap import OFF, Tap
from lmcore.text.tokenizer import START
from tests.helpers import make

TOKENS = np.array([[START, 5, 9, 7, 5, 11, 4]])


def sites_of(family, **settings):
    made, tap = make(family, **settings), Tap()
    made.model.predict(TOKENS, None, tap)
    return made.model, {name: site.array() for name, site in tap.sites.items()}


def test_the_worked_attention_example():
    q = torch.tensor([[1.2, 0.5, -0.3]])
    k = torch.tensor([[0.8, 0.2, 0.4], [0.1, 1.5, -0.6], [-0.5, 0.3, 0.7]])
    v = torch.tensor([[0.9, -0.1, 0.2], [0.3, 1.0, -0.4], [-0.2, 0.5, 0.6]])
    tap = Tap()
    output = attend(q, k, v, torch.zeros(1, 3), 3**-0.5, tap)
    assert_allclose(tap.sites["products"].value[0], [0.94, 1.05, -0.66], atol=5e-5)
    assert_allclose(tap.sites["scores"].value[0], [0.5427, 0.6062, -0.3811], atol=5e-5)
    assert_allclose(tap.sites["attention"].value[0], [0.4061, 0.4327, 0.1612], atol=5e-5)
    assert_allclose(output[0], [0.4630, 0.4727, 0.0049], atol=5e-5)


def test_the_worked_router_example():
    layer = Experts(Config(vocabulary=4, width=3, experts=3, top_k=2)).requires_grad_(False)
    layer.router.weight.copy_(torch.tensor([[1, 0, -0.5], [0.5, 1, 2], [-0.2, 0.8, 1.5]]).T)
    x, tap = torch.tensor([[0.6, -0.3, 1.2]]), Tap()
    chosen, weights = layer.route(x, tap)
    assert_allclose(tap.sites["router_logits"].value[0], [0.21, 0.66, 0.90], atol=5e-5)
    assert_allclose(tap.sites["gates"].value[0], [0.2192, 0.3438, 0.4370], atol=5e-5)
    assert chosen.tolist() == [[2, 1]]
    assert_allclose(weights[0], [0.5597, 0.4403], atol=5e-5)

    _, cold = Edit("temperature", value=0.1).applied_to(make("moe").model, OFF)
    tap = Tap(cold.edits)
    layer.route(x, tap.layer(0))
    assert_allclose(tap.sites["0.gates"].value[0], [0.0009, 0.0831, 0.9160], atol=5e-5)


def test_the_balance_loss_is_one_when_even_and_larger_when_not():
    assert balance_loss(torch.full((2, 4), 0.25), torch.tensor([[0, 1], [2, 3]])) == 1
    assert balance_loss(torch.tensor([[0.5, 0.5, 0, 0]] * 2), torch.tensor([[0, 1]] * 2)) == 2


def test_only_the_chosen_experts_run_and_the_result_is_their_weighted_sum():
    layer, x = make("moe").model.layers[0].feed_forward, torch.randn(2, 5, 16)
    chosen, weights = layer.route(x, OFF)
    every = torch.stack([expert(x) for expert in layer.experts], dim=2)
    picked = every.gather(2, chosen[..., None].expand(-1, -1, -1, 16))
    rows, tap = [], Tap()
    for expert in layer.experts:
        expert.register_forward_hook(lambda _, inputs, __: rows.append(len(inputs[0])))
    assert_allclose(layer(x, tap), (picked * weights[..., None]).sum(dim=2), atol=1e-5)
    assert_allclose(tap.sites["answers"].value, picked, atol=1e-5)
    assert sum(rows) == 2 * 5 * 2


def test_an_moe_has_as_many_active_parameters_as_the_dense_model_and_its_routers():
    total, active = make("moe").model.parameter_counts()
    assert active == make("transformer").model.parameter_counts()[0] + 2 * 4 * 16 < total


def test_attention_agrees_with_the_fused_kernel():
    _, sites = sites_of("transformer")
    q, k, v = (torch.tensor(sites[f"1.{name}"]) for name in ("queries", "keys", "values"))
    fused = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    assert_allclose(sites["1.mix"], fused, atol=1e-5)
    assert not np.triu(sites["1.attention"], 1).any()


def test_the_gates_shown_are_those_of_torchs_lstm():
    model, sites = sites_of("lstm", layers=1)
    gate = {name.removeprefix("0."): values for name, values in sites.items()}
    cell, theirs = np.zeros(16), torch.nn.LSTM(8, 16).requires_grad_(False)
    for name, weight in theirs.named_parameters():  # saved files use torch's names
        weight.copy_(torch.tensor(model.tensors()[f"layers.0.fused.{name}"]))
    for t in range(TOKENS.shape[1]):
        cell = gate["forget_gate"][t] * cell + gate["input_gate"][t] * gate["proposal"][t]
        states, (_, true_cell) = theirs(torch.tensor(sites["embedding"][: t + 1]))
        assert_allclose([cell, gate["cell"][t]], [true_cell[0]] * 2, atol=1e-5)
        assert_allclose(gate["output_gate"][t] * np.tanh(cell), states[-1], atol=1e-5)


def test_the_rnn_agrees_with_torchs():
    model, sites = sites_of("rnn", layers=1)
    mine, theirs = model.layers[0], torch.nn.RNN(8, 16).requires_grad_(False)
    given = mine.from_input.weight, mine.from_state.weight, mine.from_input.bias, torch.zeros(16)
    for weight, value in zip(theirs.parameters(), given, strict=True):
        weight.copy_(value)
    assert_allclose(sites["0.state"], theirs(torch.tensor(sites["embedding"]))[0], atol=1e-5)


def test_sinusoids_follow_the_paper():
    expected = [f(7 / 10000 ** (2 * i / 8)) for i in range(4) for f in (math.sin, math.cos)]
    assert_allclose(sinusoids(9, 8)[7], expected, atol=1e-6)


def test_rotary_scores_depend_only_on_distance():
    q, k = torch.randn(2, 1, 8)

    def score(at, key_at):
        table = rotations(64, 8)
        return float(rotate(q, table[at]) @ rotate(k, table[key_at]).T)

    assert score(5, 2) == pytest.approx(score(43, 40), abs=1e-4)
    assert score(5, 2) != pytest.approx(score(5, 3), abs=1e-4)
