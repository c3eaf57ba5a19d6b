"""Real weights, which are downloaded. Without a network these tests are skipped."""

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.datasets import load_sample_images

from lmcore import api, store
from lmcore.errors import LmError
from lmcore.inference import verification
from lmcore.inspection.activations import score_heads

pytestmark = pytest.mark.xdist_group("real models")
MARY = "When Mary and John went to the store, John gave a drink to"


def real(source):
    try:
        store.find(f"hf:{source}")
    except LmError as error:
        pytest.skip(str(error))
    return api.load(f"hf:{source}")


@pytest.fixture(scope="module")
def gpt2():
    return real("openai-community/gpt2")


@pytest.fixture(scope="module")
def smol():
    return real("HuggingFaceTB/SmolLM2-135M-Instruct")


def theirs(model):
    folder = store.find(model.bundle.name)
    network = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    return network.requires_grad_(False), transformers.AutoTokenizer.from_pretrained(folder)


def heads(causes):
    return [(cause.part.layer, cause.part.index) for cause in causes if cause.part.kind == "head"]


def test_gpt2s_log_probabilities_are_transformers_own(gpt2):
    network, tokenizer = theirs(gpt2)
    ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(MARY)]])
    expected = network(ids).logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None])[:, 0]
    assert_allclose(
        gpt2.model.score(np.array(gpt2.bundle.prompt_tokens(MARY))), expected, atol=1e-4
    )
    assert [token.id for token in api.tokens(gpt2, MARY)] == ids[0, 1:].tolist()


def test_why_finds_the_circuit_of_wang_et_al_2022(gpt2):
    other = MARY.replace("John gave", "Mary gave")
    found = api.why(gpt2, MARY, " Mary", versus=" John", other=other)
    by_push = heads(sorted(found.causes, key=lambda cause: -cause.direct))
    assert {(9, 6), (9, 9), (10, 0)} <= set(by_push[:4])  # the name movers
    assert {(8, 10), (7, 9), (7, 3), (9, 9)} <= set(heads(found.causes)[:10])


def test_the_induction_score_finds_gpt2s_induction_heads(gpt2):
    scores = score_heads(gpt2).induction
    assert min(scores[5, 5], scores[6, 9]) >= sorted(scores.ravel())[-5] > 0.7


def test_smollm2s_greedy_chat_is_transformers_own(smol):
    network, tokenizer = theirs(smol)
    asked = [{"role": "user", "content": "What is the capital of France?"}]
    given = tokenizer.apply_chat_template(asked, add_generation_prompt=True, return_tensors="pt")
    written = network.generate(**given, max_new_tokens=40, do_sample=False)[0]
    expected = tokenizer.decode(written[given.input_ids.shape[1] :], skip_special_tokens=True)
    assert api.chat(smol, asked[0]["content"], tokens=40) == expected
    assert "Paris" in expected


def test_checks_are_answered_without_the_draft(smol, monkeypatch):
    prompts, reply = [], verification.reply
    monkeypatch.setattr(
        verification, "reply", lambda m, text: prompts.append(text) or reply(m, text)
    )
    draft = "The capital of Australia is Zorbville."
    *_, found = verification.verify(smol, "What is the capital of Australia?", draft)
    assert [draft in prompt for prompt in prompts] == [True, *[False] * (len(found.checks) + 1)]
    assert all(
        check.question.endswith("?") and check.answer in prompts[-1] for check in found.checks
    )
    assert (bool(found.checks), bool(found.revised), found.step) == (True, True, 5)


def pipeline(task, model):
    return transformers.pipeline(task, store.find(model.bundle.name), device="cpu")


def test_distilbert_fills_a_gap_as_transformers_does():
    model, text = real("distilbert/distilbert-base-uncased"), "The [MASK] barked at Zoë's cat."
    expected = pipeline("fill-mask", model)(text)
    found = api.fill(model, text, 5)[0].candidates
    assert [one.word for one in found] == [one["token_str"] for one in expected]
    assert_allclose([one.probability for one in found], [e["score"] for e in expected], rtol=1e-3)
    why = api.why(model, text)
    assert why.guess == " dog" and " barked" in [word.word for word in why.words[:2]]


def test_a_fine_tuned_distilbert_gives_transformers_labels():
    model = real("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    for text in "The food was not good.", "It was so-so, I guess":
        expected, best = (
            pipeline("text-classification", model)(text)[0],
            api.classify(model, text)[0],
        )
        assert (best.label, best.probability) == (
            expected["label"],
            pytest.approx(expected["score"], rel=1e-4),
        )


def test_vit_labels_a_photograph_and_attends_as_transformers_does():
    model, photo = real("google/vit-base-patch16-224"), load_sample_images().filenames[1]
    folder = store.find(model.bundle.name)
    pixels = transformers.AutoImageProcessor.from_pretrained(folder)(
        Image.open(photo), return_tensors="pt"
    )
    network = transformers.AutoModelForImageClassification.from_pretrained(
        folder, attn_implementation="eager"
    )
    expected = network.requires_grad_(False)(**pixels, output_attentions=True)
    found = [one.probability for one in api.classify(model, photo)]
    assert_allclose(found, expected.logits[0].softmax(-1).sort(descending=True).values, atol=1e-4)
    looks = api.sight(model, photo).looks()
    assert_allclose(looks.space[-1, :, 0], expected.attentions[-1][0, :, 0, 1:], atol=1e-4)
