"""Tiny guests built from a config, against `transformers`' own numbers. Nothing is downloaded."""

import json

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from lmcore import api, guests
from lmcore.errors import LmError
from lmcore.text.tokenizer import END
from tests.helpers import STORIES
from tests.lmplay.driving import playing

transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")
TEXT = "Once upon a time, 好"


@pytest.fixture(scope="module", params=["gpt2", "mixtral"])
def folder(request, tmp_path_factory):
    """GPT-2 spells in bytes; Mixtral's kind of tokenizer puts a space before the text."""
    folder = tmp_path_factory.mktemp(request.param)
    sizes = {
        "num_hidden_layers": 2,
        "hidden_size": 16,
        "num_attention_heads": 2,
        "max_position_embeddings": 32,
    }
    if request.param == "gpt2":
        words = tokenizers.ByteLevelBPETokenizer()
    else:
        words = tokenizers.SentencePieceBPETokenizer()
        sizes |= {"num_key_value_heads": 1, "intermediate_size": 8, "num_local_experts": 4}
    words.train_from_iterator(
        [STORIES, TEXT * 3], 400, special_tokens=["<|end|>"], show_progress=False
    )
    fast = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words._tokenizer, eos_token="<|end|>"
    )
    fast.save_pretrained(folder)
    config = transformers.AutoConfig.for_model(
        request.param,
        vocab_size=len(fast),
        bos_token_id=0,
        eos_token_id=0,
        initializer_range=0.4,
        **sizes,
    )
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def their_pass(folder, text, **wanted):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
    ids = [
        0,
        *transformers.AutoTokenizer.from_pretrained(folder).encode(text, add_special_tokens=False),
    ]
    with torch.no_grad():
        return ids, model(torch.tensor([ids]), **wanted)


def test_probabilities_and_attention_are_transformers_own(folder):
    ids, theirs = their_pass(folder, TEXT, output_attentions=True)
    model, expected = api.load(f"hf:{folder}"), theirs.logits[0].log_softmax(-1)
    found = api.trace(model, TEXT)
    assert_allclose(found.probabilities[:, 4:], expected[:, 1:].exp(), atol=1e-6)
    assert_allclose(found.probabilities[:, END], expected[:, 0].exp(), atol=1e-6)
    assert_allclose(found.sites["1.attention"], theirs.attentions[1][0], atol=1e-6)
    assert api.score(model, TEXT).loss == pytest.approx(
        -expected[range(len(ids) - 1), ids[1:]].mean().item(), abs=1e-5
    )


def test_the_router_is_transformers_own(folder):
    found = api.trace(api.load(f"hf:{folder}"), TEXT)
    assert found.has("gates") == ("mixtral" in folder.name)
    if found.has("gates"):
        logits = their_pass(folder, TEXT, output_router_logits=True)[1].router_logits[1]
        assert_allclose(found.sites["1.router_logits"], logits, atol=1e-5)
        assert found.sites["1.chosen"].tolist() == logits.topk(2).indices.tolist()


def test_branches_and_writing_match_whole_passes(folder):
    model = api.load(f"hf:{folder}")
    trunk, paths = model.bundle.prompt_tokens(STORIES[:200]), [(), (9,), (10,), (9, 11)]
    for path, found in zip(paths, model.after(trunk, paths), strict=True):
        window = (trunk + path)[model.model.window_start(len(trunk + path)) :]
        assert_allclose(found, np.exp(model.model.predict(np.array([window]))[0][0, -1]), atol=1e-5)
    candidates = api.next_words(model, "Once upon a t").candidates
    assert len(candidates) == 10
    assert sum(c.probability for c in candidates) <= 1
    assert all(("Once upon a t" + c.adds).endswith(c.word) for c in candidates if c.adds)
    assert api.generate(model, "Once", 40) == api.generate(model, "Once", 40)
    words = api.line_up(TEXT, [api.surprisal(model, TEXT)])
    assert "".join(word.text for word in words).replace(" ", "") == TEXT.replace(" ", "")


async def test_a_guest_is_one_more_column_with_its_views(folder):
    async with playing(
        "Once upon", models=(f"hf:{folder}", "en/ngram"), follow_language=False
    ) as app:
        assert "guest" in app.line_with("N-gram")
        await app.press("down", "w")
        assert ("Router" in app.lines()[4], "Attention" in app.lines()[4]) == (
            "mixtral" in folder.name,
            True,
        )
        await app.press("x", "enter", "tab", "x", "enter", "3")
        assert (app.session.edits, app.screen().count("bits per byte")) == ((), 2)
        assert "perplexity" not in app.screen()


def test_code_in_a_folder_is_never_run(tmp_path):
    (tmp_path / "evil.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    mapped = {
        "AutoConfig": "evil.Config",
        "AutoModelForCausalLM": "evil.Model",
        "AutoTokenizer": ["evil.T", None],
    }
    for name in "config.json", "tokenizer_config.json":
        (tmp_path / name).write_text(json.dumps({"model_type": "evil", "auto_map": mapped}))
    with pytest.raises(LmError, match="cannot open hf:"):
        api.load(f"hf:{tmp_path}")
    assert not (tmp_path / "ran").exists()


def test_without_the_extra_one_line_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(guests, "find_spec", lambda _: None)
    with pytest.raises(LmError, match=r"pip install .*\[hf\]"):
        api.load("hf:distilbert/distilgpt2")
