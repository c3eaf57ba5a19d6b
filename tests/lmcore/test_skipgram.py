"""The skip-gram: its gradient, what it learns, sums of words, and word2vec files."""

import gzip
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.nn.functional import logsigmoid

from lmcore import api
from lmcore.errors import LmError
from lmcore.models.skipgram import gradients
from lmcore.text.word_groups import groups
from lmcore.training.events import Measured
from lmcore.training.recipe import make_recipe
from lmcore.training.trainer import train
from lmplay.cli import run

FILE = "5 3\nking 1 1 0\nman 0 1 0\nwoman 0 0 1\nqueen 1 0.1 1\ncafé -1 0 0.5\n"


def imported(data, name="a.txt"):
    Path(name).write_bytes(data)
    assert run(["import", name, "--name", "mine", "--overwrite"]) == 0
    return api.load("mine")


def test_the_written_out_gradient_is_autograds():
    torch.manual_seed(0)
    words, others = (
        torch.randn(2, 3, 5, requires_grad=True),
        torch.randn(2, 4, 5, requires_grad=True),
    )
    real, fake = torch.rand(2, 2, 3, 4)
    scores = words @ others.mT
    (real * logsigmoid(scores) + fake * logsigmoid(-scores)).sum().backward()
    torch.testing.assert_close(gradients(words, others, real, fake), (words.grad, others.grad))


@pytest.mark.parametrize("code", ["en", "zh"])
def test_words_in_like_company_end_together_and_the_run_shows_it(code):
    values = {"name": "mine", "family": "skipgram", "steps": 400, "snapshots": False}
    events = list(train(make_recipe(values | {"sources": [{"path": f"builtin:groups-{code}"}]})))
    model, looks = api.load("mine"), [event for event in events if isinstance(event, Measured)]
    found = [api.similar(model, group[-1], 1)[0].word in group for group in groups(code)]
    assert all(found)

    def spread_within_groups(look):
        places = np.array([(one.x, one.y) for one in look.word_map])
        numbers = np.array([one.group for one in look.word_map])
        return np.mean([places[numbers == n].var(axis=0) for n in set(numbers)]) / places.var()

    assert spread_within_groups(looks[-1]) < 0.1 < 0.5 < spread_within_groups(looks[0])
    assert (looks[0].pairing.real, looks[0].point.valid_loss) == pytest.approx((0.5, np.log(2)))
    pairing = looks[-1].pairing
    assert pairing.middle != pairing.beside and len(pairing.negatives) == 5


@pytest.mark.parametrize("asked", ["king - man + woman", "KING-man+woman", "woman ＋ king − man"])
def test_a_sum_is_of_unit_vectors_and_leaves_out_its_own_words(asked):
    found = api.similar(imported(FILE.encode()), asked)
    wanted, queen = np.array([0.5**0.5, 0.5**0.5 - 1, 1]), np.array([1, 0.1, 1])
    assert [one.word for one in found] == ["queen", "café"]
    cosine = wanted @ queen / np.linalg.norm(wanted) / np.linalg.norm(queen)
    assert found[0].similarity == pytest.approx(cosine)


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (FILE.replace("\n", " \r\n").encode("utf-8-sig"), "a.vec"),
        (FILE.encode("utf-16"), "a.txt"),
        (FILE.partition("\n")[2].encode(), "glove.txt"),
        (("\n" + FILE.replace(" ", "\t") + "\n\n").encode(), "a.tsv"),
        (gzip.compress(FILE.encode()), "a.txt.gz"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_vectors(data, name):
    assert api.similar(imported(data, name), "café") == api.similar(imported(FILE.encode()), "café")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (FILE.replace("0 0 1", "0 1").encode(), "line 4: expected a word and 3 numbers"),
        (FILE.replace("0 0 1", "0 nan 1").encode(), "line 4"),
        (FILE.replace("5 3", "9 3").encode(), "promises 9 words, and it has 5"),
        (b"2 50\nking " + np.linspace(0, 1, 100, dtype="f4").tobytes(), "binary"),
    ],
)
def test_a_bad_file_names_its_cause(data, cause, capsys):
    Path("a.txt").write_bytes(data)
    assert run(["import", "a.txt", "--name", "mine"]) == 1
    assert cause in capsys.readouterr().err


def test_vectors_come_back_from_a_file_as_they_were():
    assert run(["export", "en/skipgram", "out.txt"]) == 0
    before, after = api.load("en/skipgram"), imported(Path("out.txt").read_bytes())
    assert after.bundle.tokenizer.units == before.bundle.tokenizer.units
    assert_allclose(after.model.vectors[3:], before.model.vectors[3:], rtol=0)


def test_what_it_cannot_do_is_said():
    model = api.load("en/skipgram")
    for use, text, cause in [
        (api.similar, "cat + zorp", "no vector for “zorp”"),
        (api.similar, " + ", "type a word"),
        (api.next_words, "cat", "a vector for each word"),
        (api.score, "cat", "a vector for each word"),
    ]:
        with pytest.raises(LmError, match=cause):
            use(model, text)
    with pytest.raises(LmError, match="two different words"):
        api.train(text="la la la", name="mine", family="skipgram")
