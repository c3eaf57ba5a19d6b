"""The lessons' claims and figures, which are measured on the shipped models."""

import json
import re
from pathlib import Path

import pytest

from lmcore import language, store
from lmplay.cli import run
from lmplay.lessons import catalogue, lesson
from lmplay.lessons.claims import CITED
from tests.lmplay.driving import playing

SHIPPED = catalogue.listed(Path("nowhere"))


@pytest.mark.parametrize("name", SHIPPED)
def test_what_a_lesson_claims_is_true_of_the_shipped_models(name, capsys):
    status = run(["lesson", "--check", "--json", name])
    results = json.loads(capsys.readouterr().out)["checks"]
    assert [result for result in results if not result["holds"]] == []
    assert (status, bool(results), store.own_names()) == (0, True, [])


@pytest.mark.parametrize("name", SHIPPED)
async def test_a_lesson_is_walked_by_the_space_bar_with_nothing_cut_off(name, monkeypatch):
    monkeypatch.setattr(language, "current", "en")
    found = lesson.read(SHIPPED[name])
    async with playing() as app:
        await app.press("escape", "6", *["down"] * list(SHIPPED).index(name), "enter")
        for number, step in enumerate(found.steps, start=1):
            for spoken in "en", "zh":
                language.current = spoken
                app.app.main.redraw_all()
                await app.settle()
                screen = re.sub(r"\s", "", app.screen())
                assert f"{number}/{len(found.steps)}" in screen
                for words in filter(None, [step.say, step.do]):
                    for part in CITED.split(words[spoken])[::2]:
                        assert re.sub(r"\s", "", part) in screen
                assert app.app.main.page.size.height >= 13
                assert step.recipe or app.app.main.guide.measured().keys() == step.measures.keys()
            language.current = "en"
            await app.press("space")
        assert "That was the last step" in app.screen()
