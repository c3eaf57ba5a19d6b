"""The manual's guide to adding a family, followed to the letter."""

import json
import re
import sys
import types

import numpy as np
import pytest

from lmcore import api, store
from lmcore.models import registry
from lmplay.cli import run
from tests.helpers import make
from tests.lmplay.driving import playing
from tests.test_docs import DOCS


@pytest.fixture(autouse=True)
def gru(monkeypatch):
    guide = (DOCS / "architecture.md").read_text().partition("## Adding a family")[2]
    file, line = re.findall(r"```\w+\n(.*?)```", guide, re.DOTALL)
    module = types.ModuleType("lmcore.models.gru")
    exec(file, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    ((name, family),) = eval("{" + line + "}", vars(registry)).items()
    monkeypatch.setitem(registry.FAMILIES, name, family)


def test_its_steps_are_one_pass():
    model, tokens = make("gru").model, np.arange(3, 12)
    whole = np.exp(model.predict(tokens[None])[0][0, -1])
    state = model.advance(tuple(tokens[:5]), None)
    np.testing.assert_allclose(model.branch([tuple(tokens[5:])], state)[0], whole, atol=1e-6)


async def test_it_trains_predicts_and_can_be_inspected(capsys):
    small = {"tokenizer": "char", "cut": "lines", "shape": {"width": 32, "context": 24}}
    api.train(text="the cat sat on the mat\n" * 50, name="g", family="gru", steps=50, **small)
    assert store.card_of("g").family == "gru"
    assert run(["predict", "the cat ", "--model", "g", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["models"][0]["candidates"][0]["word"] == "sat"
    async with playing("the cat ", models=("g",)) as app:
        await app.press("down", "w", "enter", "g")
        for shown in "state = update × last", "reset gate", "update gate", "held at 1", "after  ":
            assert shown in app.screen()
        await app.press("5")
        app.app.main.page.form.set("family", "gru")  # its list was made before this test began
        await app.press("down")
        assert "GRU" in app.screen()
        assert app.app.main.page.form.recipe(race=False).family == "gru"
