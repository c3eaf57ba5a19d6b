"""The manual's guide to adding a view, followed to the letter."""

import importlib.util
import json
import re
import sys
import types
from pathlib import Path

import numpy as np
import pytest

from lmcore import store
from lmplay.pages.inspect import views
from lmplay.shell import tabs
from tests.lmplay.driving import playing
from tests.test_docs import DOCS


@pytest.fixture(autouse=True)
def length(monkeypatch):
    """What is made from the list of views at import is made again."""
    guide = (DOCS / "architecture.md").read_text().partition("## Adding a view")[2]
    file, line = re.findall(r"[`~]{3}\w+\n(.*?)[`~]{3}", guide, re.DOTALL)[:2]
    listing = Path(views.__file__).read_text().replace('"words:Words",', '"words:Words",' + line)
    for name, source in ("length", file), ("views", listing):
        module = types.ModuleType(f"lmplay.pages.inspect.{name}")
        monkeypatch.setitem(sys.modules, module.__name__, module)
        exec(source, vars(module))
    monkeypatch.setattr(tabs, "Inspect", run_again("lmplay.pages.inspect.page").Inspect)


def run_again(name):
    module = importlib.util.module_from_spec(spec := importlib.util.find_spec(name))
    spec.loader.exec_module(module)
    return module


def length_of(token):
    return np.linalg.norm(store.load("en/lstm").model.token_vectors()[token])


def test_the_command_offers_it_for_the_models_that_have_its_site(capsys):
    command = run_again("lmplay.cli.inspect").inspect
    command.main(
        ["The cat", "--guess", " sat", "--view", "length", "--json"], standalone_mode=False
    )
    found = {model["name"]: model for model in json.loads(capsys.readouterr().out)["models"]}
    cat = store.load("en/lstm").prompt_tokens("The cat")[-1]
    assert found["en/lstm"]["length"] == pytest.approx(length_of(cat), rel=1e-4)
    assert "length" not in found["en/ngram"]


async def test_it_has_a_tab_and_gets_its_own_key():
    start = store.load("en/lstm").prompt_tokens("")[0]
    async with playing("The cat", models=("en/lstm",), page="inspect") as app:
        await app.press(*["shift+tab"] * 4)
        assert "z first token" in app.lines()[-1]
        await app.press("z")
        assert "[<s>]" in app.screen()
        assert f"{length_of(start):.2f} long" in app.screen()
