"""Small models and runs for the tests."""

import os
from pathlib import Path

import pytest
import torch

from lmcore.bundle import Bundle
from lmcore.card import Card
from lmcore.models.config import Config
from lmcore.models.registry import FAMILIES
from lmcore.runtime.model import TorchModel
from lmcore.text.builtin import BUILTINS
from lmcore.text.kinds import TOKENIZERS
from lmcore.text.parts import cut_into_parts
from lmcore.training.recipe import make_recipe
from lmcore.training.trainer import train

STORIES = BUILTINS["stories-en"].load()
SAM = "I am Sam\nSam I am\nI do not like green eggs and ham\n"
LANGUAGE_MODELS = [name for name, family in FAMILIES.items() if family.tasks == ("next-token",)]
NEURAL = [name for name in LANGUAGE_MODELS if FAMILIES[name].neural]
TINY = {"layers": 2, "width": 16, "embedding": 8, "heads": 2, "feed_forward": 16, "experts": 4}


def shakespeare():
    """Tiny Shakespeare is not part of the project: LMPLAY_REFERENCE names a folder that has it."""
    file = Path(os.environ.get("LMPLAY_REFERENCE", "")) / "tinyshakespeare.txt"
    if not file.exists():
        pytest.skip("LMPLAY_REFERENCE is not set")
    return file


def make(family, text=STORIES, kind="char", cut="documents", size=400, tokenizer=None, **settings):
    """An N-gram of the text, or a neural model with every weight drawn at random."""
    parts = cut_into_parts(text, cut)
    tokenizer = tokenizer or TOKENIZERS[kind].learn(parts, size)
    prune = settings.pop("prune", 0)
    shape = Config(**{"vocabulary": len(tokenizer), "context": 32} | TINY | settings)
    if FAMILIES[family].neural:
        torch.manual_seed(0)
        network = FAMILIES[family].build(shape).eval().requires_grad_(False)
        for weight in network.parameters():  # a new model's output layers are zero, and hide faults
            weight += 0.3 * torch.randn_like(weight)
        model = TorchModel(network)
    else:
        model = FAMILIES[family].load().learn(shape, tokenizer.pack(parts, cut), prune)
    total, active = model.parameter_counts()
    card = Card(
        family=family,
        config=shape,
        tokenizer=tokenizer.kind,
        cut=cut,
        parameters=total,
        active_parameters=active,
    )
    return Bundle(family, card, tokenizer, model)


def recipe(text=STORIES, **values):
    family = values.get("family", "transformer")
    tiny = {k: v for k, v in (TINY | {"context": 16}).items() if k in FAMILIES[family].settings}
    defaults = {"name": "mine", "sources": [{"text": text}], "snapshots": False}
    if "base" not in values:
        defaults |= {"tokenizer": "char"}
        values["shape"] = tiny | values.get("shape", {})
    if FAMILIES[family].neural and "seconds" not in values:
        defaults |= {"steps": 10, "batch": 128}
    return make_recipe(defaults | values)


def run(text=STORIES, control=None, **values):
    return list(train(recipe(text, **values), control))
