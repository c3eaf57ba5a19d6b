"""BERT, DistilBERT and RoBERTa with tiny random weights, against transformers itself."""

import string

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose

from lmcore import api
from lmcore.errors import LmError

SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
WORDS = ["the", "cat", "sat", "##s", ".", *string.ascii_lowercase, "好"]
TEXT = "The [MASK] sat. Cats é 好 ∞"


def saved(kind, head, folder):
    if kind == "roberta":
        letters = ["Ġ", *string.ascii_letters, "."]
        tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *letters, "Ġs", "at"]
        numbered = {token: n for n, token in enumerate(tokens)}
        tokenizer = transformers.RobertaTokenizer(numbered, [("Ġ", "s"), ("a", "t")])
    else:
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
        tokenizer = transformers.BertTokenizer({token: n for n, token in enumerate(tokens)})
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokens), num_labels=3, initializer_range=0.4, **SIZES
    )
    network = getattr(transformers, f"AutoModelFor{head}").from_config(
        config, attn_implementation="eager"
    )
    network.save_pretrained(folder), tokenizer.save_pretrained(folder)
    return network.eval().requires_grad_(False), tokenizer


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta"])
@pytest.mark.parametrize("head", ["MaskedLM", "SequenceClassification"])
def test_its_numbers_are_transformers_own_and_its_pushes_add_up(kind, head, tmp_path):
    network, tokenizer = saved(kind, head, tmp_path)
    model, text = api.load(f"hf:{tmp_path}"), TEXT if head == "MaskedLM" else "The cat sat."
    text = text.partition(" é")[0] if kind == "roberta" else text
    given = tokenizer(text.replace(" [MASK]", tokenizer.mask_token), return_tensors="pt")
    expected = network(given.input_ids, output_attentions=True)
    logits = expected.logits[0]
    if head == "MaskedLM":
        logits = logits[given.input_ids[0].tolist().index(tokenizer.mask_token_id)]
    seen = api.trace(model, text)
    found = np.sort(seen.probabilities[0])[::-1][: len(logits)]
    assert_allclose(found, logits.softmax(-1).sort(descending=True).values, atol=1e-5)
    assert_allclose(seen.sites["1.attention"], expected.attentions[1][0], atol=1e-5)

    stops = api.flow(model, text)
    assert sum(stop.push or 0 for stop in stops) == pytest.approx(float(logits.max()), abs=1e-3)
    assert sum(stop.parameters for stop in stops) == network.num_parameters()
    cause, rounded = (
        api.why(one, text).causes[0] for one in (model, api.load(model.bundle.name, exact=False))
    )
    assert (rounded.part, rounded.direct) == (cause.part, pytest.approx(cause.direct, abs=0.05))
    edited = api.trace(model.edited((cause.part.edit,)), text)
    assert edited.probabilities[0, seen.tokens[-1]] == pytest.approx(cause.probability, rel=1e-3)


def test_one_that_labels_each_token_is_refused(tmp_path):
    saved("bert", "TokenClassification", tmp_path)
    with pytest.raises(LmError, match="labels parts of a text"):
        api.load(f"hf:{tmp_path}")


@pytest.mark.parametrize(
    "text", ["[MASK] sat.", "好[MASK]好", "The cat[MASK]", "a.[MASK]", "(b[MASK]"]
)
def test_a_word_with_two_spellings_is_explained_as_it_is_listed(text, tmp_path):
    saved("bert", "MaskedLM", tmp_path)
    model = api.load(f"hf:{tmp_path}")
    listed = [c.probability for c in api.fill(model, text, 40)[0].candidates if c.word == "s"]
    assert len(listed) == 2  # “s” and “##s”
    assert api.why(model, text, "s").probability == pytest.approx(max(listed), rel=1e-4)
