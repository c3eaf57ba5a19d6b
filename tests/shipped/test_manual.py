"""What the manual says of the shipped models."""

import doctest
import re
from pathlib import Path

import pytest

from lmcore import store
from lmplay.cli import run
from tests.test_docs import DOCS


def test_the_python_examples_run_as_shown():
    # A doctest would take a closing fence for part of the expected output.
    text = (DOCS / "python.md").read_text().replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0)
    report = []
    result = doctest.DocTestRunner().run(examples, out=report.append)
    assert (report, result.attempted > 15) == ([], True)


def test_the_example_lesson_holds(capsys):
    example = re.search("```toml(.*?)```", (DOCS / "lessons.md").read_text(), re.S)
    Path("example.toml").write_text(example[1])
    assert run(["lesson", "--check", "example.toml"]) == 0
    assert capsys.readouterr().out.startswith("ok")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_table_of_models_gives_their_cards_scores(language):
    rows = (DOCS / "models.md").read_text().partition(f"| `{language}/…` |")[2].splitlines()
    families = re.findall(r"`(\w+)`", rows[0])
    figures = re.findall(r"\d\.\d+", next(row for row in rows if "all held-out text" in row))
    cards = [store.card_of(f"{language}/{family}") for family in families]
    assert figures == [f"{card.history.score.bits_per_byte:.3f}" for card in cards] != []
