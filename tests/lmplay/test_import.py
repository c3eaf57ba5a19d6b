"""An imported N-gram in the commands and on the screens."""

import gzip
import json
from pathlib import Path

import pytest

from lmcore import store
from lmplay import cli
from tests.lmcore.models.test_arpa import SMALL, by_the_rule
from tests.lmplay.driving import playing


@pytest.fixture
def lmplay(capsys):
    """With the file imported as `mine`."""

    def call(*arguments, status=0):
        assert cli.run(list(arguments)) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out)["models"][0] if "--json" in arguments else out

    Path("a.arpa").write_text(SMALL)
    assert "a.arpa, which has no counts" in call("import", "a.arpa", "--name", "mine")
    return call


def test_it_predicts_scores_writes_and_is_exported(lmplay):
    best = lmplay("predict", "I ", "--model", "mine", "--json")["candidates"][0]
    assert (best["word"], best["probability"]) == ("am", pytest.approx(10**-0.05))
    Path("a.txt").write_text("I am\n")
    score = lmplay("score", "a.txt", "--model", "mine", "--json")
    assert score["perplexity"] == pytest.approx(10 ** ((0.1 + 0.05 + 0.3) / 3))
    assert "I am" in lmplay("generate", "I", "--model", "mine", "--temperature", "0")
    lmplay("export", "mine", "b.arpa.gz")
    again, words = gzip.decompress(Path("b.arpa.gz").read_bytes()).decode(), ["am", "I", "x", "I"]
    assert by_the_rule(again, words) == pytest.approx(by_the_rule(SMALL, words))
    assert "kneser" not in lmplay("models", "show", "mine")


def test_a_model_is_replaced_only_when_asked_and_only_by_a_good_file(lmplay):
    before = store.version_of("mine")
    Path("b.arpa").write_text(SMALL.replace("-0.05", "-0.06"))
    Path("bad.arpa").write_text(SMALL[:100])
    assert "--overwrite" in lmplay("import", "b.arpa", "--name", "mine", status=1)
    assert "line" in lmplay("import", "bad.arpa", "--name", "mine", "--overwrite", status=1)
    assert store.version_of("mine") == before
    assert lmplay("import", "b.arpa", "--name", "mine", "--overwrite", "--json")["order"] == 3
    assert (store.version_of("mine") != before, store.own_names()) == (True, ["mine"])


def test_its_order_can_be_lowered_but_it_cannot_be_smoothed(lmplay):
    asking = "inspect", "I ", "--guess", "am", "--model", "mine", "--edit"
    found = lmplay(*asking, '{"kind":"order","value":2}', "--json")
    assert [step["listed"] for step in found["counts"]] == pytest.approx([10**-0.2, 10**-0.6])
    assert "needs counts" in lmplay(*asking, '{"kind":"smoothing"}', status=1)


async def test_the_counts_view_shows_the_files_own_numbers(lmplay):
    async with playing("I am ", models=("mine",), follow_language=False) as app:
        assert "40%" in app.screen().replace("39.8%", "40%")  # I, after two back-offs of 1
        await app.press("down", "down", "w", "tab", "tab", "tab")
        assert "the file does not list" in app.screen()
        assert app.line_with("3▸").split()[-5:] == ["not", "listed", "1.0000", "1.0000", "0.0000"]
        assert app.line_with("(anything)").split()[-3:] == ["0.3981", "1.0000", "0.3981"]
        assert "smoothing" not in app.screen()
        await app.press("s", "[")
        assert [edit.kind for edit in app.session.edits_of("mine")] == ["order"]
        assert "2▸" in app.screen()
