"""Tiny guests built from a config, against `transformers`' own numbers. Nothing is downloaded."""

import json
import shutil
from fnmatch import fnmatch
from types import SimpleNamespace

import huggingface_hub as hub
import numpy as np
import psutil
import pytest
import tokenizers
import torch
import transformers
from numpy.testing import assert_allclose

from lmcore import api
from lmcore.errors import LmError
from lmcore.guests.hub import fetch
from lmcore.text.tokenizer import END, START, UNKNOWN
from tests.helpers import STORIES
from tests.lmplay.driving import playing

TEXT = "Once upon a time, 好"


SIZES = {"num_hidden_layers": 2, "hidden_size": 16}
HEADS = SIZES | {"num_attention_heads": 2, "max_position_embeddings": 32}
LLAMA = HEADS | {"num_key_value_heads": 1, "intermediate_size": 8}
ARCHITECTURES = {
    "gpt2": HEADS,
    "llama": LLAMA,
    "qwen2": LLAMA,
    "qwen3": LLAMA | {"head_dim": 6},
    "mixtral": LLAMA | {"num_local_experts": 4},
    "mamba": SIZES | {"state_size": 4},
    "rwkv": SIZES | {"context_length": 32},
    "openai-gpt": HEADS,
    "gemma3": LLAMA | {"head_dim": 8, "sliding_window": 4},
}


def in_bytes():
    """GPT-2's kind. It learns a token for two of the three bytes of 好."""
    words = tokenizers.ByteLevelBPETokenizer()
    words.train_from_iterator(
        [STORIES[:3000], "".join(f"{chr(0x5940 + n)}," for n in range(64))],
        290,
        special_tokens=["<|end|>"],
        show_progress=False,
    )
    return words._tokenizer


def in_pieces(byte_fallback=False):
    """Llama's kind, which puts a space before the text."""
    words = tokenizers.SentencePieceBPETokenizer()
    words.train_from_iterator(
        [STORIES, TEXT * 3], 400, special_tokens=["<|end|>", "<unk>"], show_progress=False
    )
    saved = json.loads(words.to_str())
    if byte_fallback:
        table = saved["model"]["vocab"]
        table |= {f"<0x{byte:02X}>": len(table) + byte for byte in range(256)}
        saved["model"]["byte_fallback"] = True
    return tokenizers.Tokenizer.from_str(json.dumps(saved))


def build(folder, kind="gpt2", words=None, auto="AutoModelForCausalLM", **settings):
    words = words or (in_pieces() if kind == "mixtral" else in_bytes())
    unknown = {"unk_token": "<unk>"} if words.token_to_id("<unk>") else {}
    fast = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<|end|>", **unknown
    )
    fast.save_pretrained(folder)
    sizes = ARCHITECTURES.get(kind, HEADS) | settings
    sizes |= {"vocab_size": len(fast), "bos_token_id": 0, "eos_token_id": 0}
    if kind == "gemma3":
        pictures = SIZES | {"num_attention_heads": 2, "intermediate_size": 8, "image_size": 32}
        sizes = {"text_config": sizes, "vision_config": pictures, "mm_tokens_per_image": 4}
    torch.manual_seed(0)
    model = getattr(transformers, auto).from_config(
        transformers.AutoConfig.for_model(kind, **sizes)
    )
    for weight in model.requires_grad_(False).parameters():  # new weights are too small to tell
        weight += 0.3 * torch.randn_like(weight)
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module", params=["gpt2", "qwen3", "mixtral"])
def folder(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp(request.param), request.param)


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
    places = [END, UNKNOWN if "mixtral" in folder.name else 4, *range(5, expected.shape[1] + 3)]
    assert_allclose(found.probabilities[:, places], expected.exp(), atol=1e-6)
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
    context, paths = model.bundle.prompt_tokens(STORIES[:200]), [(), (9,), (10,), (9, 11)]
    for path, found in zip(paths, model.after(context, paths), strict=True):
        window = (context + path)[model.model.window_start(len(context + path)) :]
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
        assert "guest" in app.line_with("N-gram  ")
        await app.press("down", "w")
        assert ("Router" in app.lines()[4], "Attention" in app.lines()[4]) == (
            "mixtral" in folder.name,
            True,
        )
        await app.press("x", "3")
        assert len(app.session.edits) == ("mixtral" not in folder.name)
        assert app.screen().count("bits per byte") == 2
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


@pytest.mark.parametrize("kind", ["mamba", "rwkv", "openai-gpt", "gemma3"])
def test_other_architectures_give_transformers_own_numbers(tmp_path, kind):
    ids, theirs = their_pass(build(tmp_path, kind), TEXT)
    model, expected = api.load(f"hf:{tmp_path}"), theirs.logits[0].log_softmax(-1)
    assert api.score(model, TEXT).loss == pytest.approx(
        -expected[range(len(ids) - 1), ids[1:]].mean().item(), abs=1e-4
    )
    found = api.trace(model, TEXT)
    assert_allclose(found.probabilities[:, 4:], expected[:, 1:].exp(), atol=1e-5)
    assert found.has("attention") == (kind in ("openai-gpt", "gemma3"))
    tokens = (START, *model.bundle.tokenizer.encode(TEXT))
    for cut in 3, 6:  # the second goes on from the state that the first left
        paths = [tokens[cut : cut + length] for length in range(4)] + [(9,)]
        after = np.array(model.after(tokens[:cut], paths))[:4, 4:]
        assert_allclose(after, expected[cut - 1 : cut + 3, 1:].exp(), atol=1e-5)
    assert api.generate(model, "Once", 5) == api.generate(model, "Once", 5)


def test_a_model_that_looks_ahead_is_refused_whatever_it_is_called(tmp_path):
    build(tmp_path, "gemma3_text", **ARCHITECTURES["gemma3"], use_bidirectional_attention=True)
    with pytest.raises(LmError, match="looks at later tokens"):
        api.load(f"hf:{tmp_path}")


def test_a_tokenizers_saved_truncation_and_padding_are_ignored(tmp_path):
    words = in_bytes()
    lengths = {text: len(words.encode(text).ids) for text in ("a", STORIES[:200])}
    build(tmp_path)
    words.enable_truncation(8)
    words.enable_padding(length=8)
    words.save(str(tmp_path / "tokenizer.json"))
    model = api.load(f"hf:{tmp_path}")
    assert {text: api.score(model, text).tokens for text in lengths} == lengths


@pytest.mark.parametrize(
    ("words", "labels", "unknown"),
    [
        (in_bytes, "好¹ 好² 氣¹ 氣² 氣³", 0),
        (lambda: in_pieces(byte_fallback=True), "好 氣¹ 氣² 氣³", 0),
        (in_pieces, "好 <unk>", 1),
    ],
)
def test_chinese_is_labelled_with_its_characters(tmp_path, words, labels, unknown):
    model = api.load(f"hf:{build(tmp_path, 'llama', words())}")
    found = model.bundle.tokenizer.labels(model.bundle.tokenizer.encode("好氣"))
    assert " ".join(found).split() == labels.split()
    assert api.score(model, "好氣").unknown == unknown


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that stands for a model on the hub, and the folder that it is downloaded to."""
    there, here = tmp_path / "there", tmp_path / "here"
    here.mkdir()

    def download(_name, allow_patterns, local_files_only=False, dry_run=False, **_):
        files = [f for f in there.iterdir() if any(fnmatch(f.name, p) for p in allow_patterns)]
        if dry_run:
            return [
                hub.DryRunFileInfo("", f.stat().st_size, f.name, str(here / f.name), False, True)
                for f in files
            ]
        for file in [] if local_files_only else files:
            shutil.copy(file, here)
        return here

    monkeypatch.setattr(hub, "snapshot_download", download)
    monkeypatch.setattr(hub, "model_info", lambda _name: None)
    return there, here


def test_a_guest_is_downloaded_only_when_that_is_allowed(served):
    build(served[0])
    with pytest.raises(LmError, match="downloads it"):
        fetch("hf:a/b", download=False)
    assert api.score(api.load("hf:a/b"), TEXT).loss > 0
    assert fetch("hf:a/b", download=False) == served[1]


def without_spaces():
    """GPT-1's kind."""
    words = tokenizers.CharBPETokenizer(lowercase=True)
    words.train_from_iterator([STORIES[:500]], 100, special_tokens=["<|end|>"], show_progress=False)
    return words._tokenizer


@pytest.mark.parametrize(
    ("kind", "auto", "words", "message"),
    [
        ("electra", "AutoModelForMaskedLM", in_bytes, "of the masked models, only BERT"),
        ("bert", "AutoModel", in_bytes, "no token for a gap|lacks some"),
        ("t5", "AutoModelForSeq2SeqLM", in_bytes, "it is an encoder-decoder"),
        ("gpt2", "AutoModelForSequenceClassification", in_bytes, "not a model that predicts"),
        ("openai-gpt", "AutoModelForCausalLM", without_spaces, "does not keep spaces"),
    ],
)
def test_what_cannot_be_run_is_refused_before_its_weights_come(served, kind, auto, words, message):
    there, here = served
    build(there, kind, words(), auto)
    for name in "hf:a/b", f"hf:{there}":
        with pytest.raises(LmError, match=f"^cannot open hf:.*({message})"):
            api.load(name)
    assert not list(here.glob("*.safetensors"))


def test_a_gated_model_says_how_to_get_in(monkeypatch):
    def download(*_, **__):
        raise hub.errors.GatedRepoError.__new__(hub.errors.GatedRepoError)

    monkeypatch.setattr(hub, "snapshot_download", download)
    with pytest.raises(LmError, match=r"access at https://huggingface.co/a/b, .* `hf auth login`$"):
        api.load("hf:a/b")


def test_a_download_that_has_no_room_is_refused_before_its_weights_come(served, monkeypatch):
    build(served[0])
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
        with pytest.raises(LmError, match="the disk has 0 MB free"):
            api.load("hf:a/b")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    for name in "hf:a/b", f"hf:{served[0]}":
        with pytest.raises(LmError, match="GB of memory"):
            api.load(name)
    assert not list(served[1].glob("*.safetensors"))
