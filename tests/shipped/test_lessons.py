"""The lessons' claims, figures and marks, which are measured on the shipped models."""

import json
import re
from pathlib import Path

import pytest

from lmcore import language, store
from lmcore.guests import hub
from lmplay.cli import run
from lmplay.drawing.spotlight import spotlight
from lmplay.lessons import catalogue, lesson
from lmplay.lessons.claims import CITED
from tests.lmplay.driving import playing

SHIPPED = catalogue.listed(Path("nowhere"))


@pytest.fixture(autouse=True)
def no_guests(monkeypatch):
    """So that it is the same on every machine. `lmplay lesson --check` takes those on disk too."""
    monkeypatch.setattr(hub, "offered", {})


def with_its_twin(name):
    """In one process, a run that both courses have is done once."""
    return pytest.param(name, marks=pytest.mark.xdist_group(name.rpartition("/")[2]))


@pytest.mark.parametrize("name", list(map(with_its_twin, SHIPPED)))
def test_what_a_lesson_claims_is_true_of_the_shipped_models(name, capsys):
    status = run(["lesson", "--check", "--json", name])
    results = json.loads(capsys.readouterr().out)["checks"]
    assert [result for result in results if not result["holds"]] == []
    assert (status, bool(results), store.own_names()) == (0, True, [])


@pytest.mark.parametrize("code", language.LANGUAGES)
async def test_a_course_is_walked_by_enter_with_nothing_cut_off(code, monkeypatch):
    monkeypatch.setattr(language, "current", code)
    async with playing() as app:
        await app.press("escape", "6")
        for name, file in catalogue.course(code).items():
            for number, step in enumerate(lesson.read(file).steps):
                await app.press(*["enter"] * (2 if step.ask else 1))
                assert (app.session.lesson, app.session.step) == (name, number)
                if not step.guests:
                    assert_whole(app, step)
            await app.press("enter")


def assert_whole(app, step):
    main, screen = app.app.main, re.sub(r"\s", "", app.screen())
    for part in (
        part for words in (step.title, step.say, step.do) for part in CITED.split(words)[::2]
    ):
        assert re.sub(r"\s", "", part) in screen, app.screen()
    assert main.page.size.height - bool(step.ask) >= 13, app.screen()  # an answer takes a row
    if not any(measure.model.startswith(lesson.TRAINED) for measure in step.measures.values()):
        assert main.guide.measured().keys() == step.shown.keys(), app.screen()
        plain = main.page.draw(*main.page.size)
        assert [mark for mark in step.marks if spotlight(plain, [mark]) is plain] == [], (
            app.screen()
        )
