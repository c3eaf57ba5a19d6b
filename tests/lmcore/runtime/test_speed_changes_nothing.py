"""The runtime gives the plain models' numbers, and steps aside for whoever changes a model."""

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from numpy.testing import assert_allclose

from lmcore import api, bundle
from lmcore.bundle import Bundle
from lmcore.runtime.kernels import with_kernels
from lmcore.runtime.packing import HAS_FBGEMM, pack
from lmcore.runtime.quantise import expand, shrink
from tests.helpers import NEURAL, make

TEXT = "Once upon a time there was a "


def saved_in_8_bits(family, folder):
    """Wide enough that its weights are packed."""
    made = make(family, width=192, embedding=192, feed_forward=384, layers=1)
    for weight in made.model.network.layers.parameters():
        weight *= 0.2  # or an RNN this wide would blow up each rounding
    bundle.save(Bundle("m", replace(made.card, bits=8), made.tokenizer, made.model), folder)
    return folder


def answers(model):
    return (
        [
            (c.word, round(c.probability, 4))
            for c in api.next_words(model, TEXT, 2, True).candidates
        ],
        round(api.score(model, TEXT).loss, 3),
        api.generate(model, TEXT, 5, api.Sampling(temperature=0)),
    )


@pytest.mark.parametrize("tokens", [1, 31, 32, 100])
@pytest.mark.parametrize("family", NEURAL)
def test_the_kernels_give_the_plain_numbers_and_gradients(family, tokens):
    plain = make(family, context=128).model.network.requires_grad_().train()
    batch, found = torch.randint(3, 30, (2, tokens)), []
    for network in plain, with_kernels(plain):
        state = network(batch[:, :5])[1]
        out = network(batch, state)[0]
        with torch.no_grad():
            assert_allclose(network(batch, state)[0], out.detach(), atol=2e-4)
        loss = out[..., 3].mean()
        found.append(
            [out, *torch.autograd.grad(loss, list(plain.parameters()), materialize_grads=True)]
        )
    torch.testing.assert_close(*found, atol=5e-4, rtol=1e-3)


def test_padding_the_experts_queues_changes_only_the_rounding():
    plain, tokens = make("moe").model.network, torch.arange(3, 23)[None]
    exact = plain(tokens)[0]
    with torch.autocast("cpu", torch.bfloat16):
        assert (with_kernels(plain)(tokens)[0] - exact).abs().median() < 0.02


@pytest.mark.parametrize("bits", [8, 32])
@pytest.mark.parametrize("tokens", [(1,), (7,), (2, 5)])
def test_packed_weights_give_the_same_product(tokens, bits):
    torch.manual_seed(0)
    x, layer = torch.randn(*tokens, 192), torch.nn.Linear(192, 768).requires_grad_(False)
    layer.weight.copy_(torch.from_numpy(expand(shrink({"w": layer.weight.numpy()}, bits))["w"]))
    pack(layer)
    torch.testing.assert_close(layer(x), x @ layer.weight.T + layer.bias, rtol=1e-4, atol=1e-4)
    assert (layer.packed is not None) == (HAS_FBGEMM and bits == 8)


@pytest.mark.parametrize("family", NEURAL)
def test_changed_weights_take_effect_at_once_and_again(family, tmp_path):
    model = api.load(saved_in_8_bits(family, tmp_path / "one"))
    before = answers(model)
    weights = list(model.model.network.parameters())
    for _change in range(2):
        for weight in weights:
            weight.data.copy_(weight.flip(0))  # `.data` hides the change from torch itself
        made = model.bundle
        bundle.save(
            Bundle("m", replace(made.card, bits=32), made.tokenizer, made.model), tmp_path / "two"
        )
        after = answers(model)
        assert after == answers(api.load(tmp_path / "two")) != before
        before = after


@pytest.mark.parametrize("family", NEURAL)
def test_a_forward_hook_fires_on_every_layer(family, tmp_path):
    model = api.load(saved_in_8_bits(family, tmp_path / "one"))
    api.next_tokens(model, TEXT)  # now it has packed its weights, and knows this answer
    fired = set()
    layers = {n: m for n, m in model.model.named_modules() if n and hasattr(m, "weight")}
    for name, layer in layers.items():
        layer.register_forward_hook(lambda *_, name=name: fired.add(name))
    api.next_tokens(model, TEXT)
    assert fired == set(layers)


def test_ordinary_use_keeps_the_fast_layers(tmp_path):
    model = api.load(saved_in_8_bits("moe", tmp_path / "one"))
    answers(model)
    seen = api.trace(model.edited((api.Edit("ban_expert"),)), TEXT)
    assert np.isfinite(seen.probabilities).all() and not model.model.may_change
