"""The Chinese interface: its catalogue, its line breaks and its screens."""

import ast
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from string import Formatter

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmcore import language
from lmcore.inspection.edits import Edit
from lmcore.models.settings import label
from lmcore.training.recipe import SETTINGS
from lmplay.cli import lmplay
from lmplay.cli.translating import CLICKS, help_texts
from lmplay.drawing.chart import Level, draw_chart
from lmplay.drawing.lines import cells, width_of, wrap
from lmplay.pages.compare.page import examples
from tests.lmplay.driving import playing

ROOT = Path(__file__).parents[2]
# Which arguments of each function are messages.
MESSAGES = {
    "LmError": [0],
    "_": [0],
    "later": [0],
    "translate": [1],
    "plural": [1, 2],
    "key": [2, 4],
}


@pytest.fixture
def chinese(monkeypatch):
    monkeypatch.setattr(language, "current", "zh")


def arguments_in(file):
    for call in ast.walk(ast.parse(file.read_text())):
        if isinstance(call, ast.Call):
            name = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
            yield from (call.args[n] for n in MESSAGES.get(name, []) if n < len(call.args))
            yield from (k.value for k in call.keywords if (name, k.arg) == ("key", "help"))


@cache
def arguments():
    files = [*(ROOT / "lmcore").rglob("*.py"), *(ROOT / "tui").rglob("*.py")]
    return [(str(file.relative_to(ROOT)), node) for file in files for node in arguments_in(file)]


def messages():
    """Each with a file that uses it."""
    found = {
        node.value: file
        for file, node in arguments()
        if isinstance(node, ast.Constant) and node.value
    }
    for name, setting in SETTINGS.items():
        found |= {label(name): "settings", setting.help: "settings"}
    found |= {text: "cli" for _holder, _field, text in help_texts(lmplay)}
    return found | {lesson: "examples.tsv" for _prompt, lesson in examples()}


def placeholders(text):
    return {field[1:] for field in Formatter().parse(text) if field[1] is not None}


def rows_of(text, width):
    return [line[0][0] for line in wrap(text, width)]


def test_every_message_is_translated():
    known = language.catalogue("zh")
    assert [(file, text) for text, file in messages().items() if text not in known] == []


def test_every_translation_is_used():
    choices = {value for setting in SETTINGS.values() for value in setting.offered}
    assert language.catalogue("zh").keys() - messages().keys() - choices == set()


def test_translations_keep_their_placeholders_and_columns():
    for english, translated in language.catalogue("zh").items():
        assert placeholders(translated) == placeholders(english), english
        assert translated.count("|") == english.count("|"), english


def test_no_message_is_an_f_string():
    assert [(f, node.lineno) for f, node in arguments() if isinstance(node, ast.JoinedStr)] == []


def test_chinese_fills_its_lines_and_keeps_words_and_marks_together():
    assert rows_of("每个模型抽取一个词元", 8) == ["每个模型", "抽取一个", "词元"]
    assert rows_of("按 s 开始训练模型", 10) == ["按 s 开始", "训练模型"]
    assert rows_of("这是Transformer的3.14倍", 12) == ["这是", "Transformer", "的3.14倍"]
    assert rows_of("一二三四，五六（七八）", 8) == ["一二三", "四，五六", "（七八）"]


@given(st.integers(20, 90))
def test_no_translation_is_wrapped_badly(width):
    for text in language.catalogue("zh").values():
        if cells(text) > 100 and "{" not in text and "\n" not in text:
            rows = rows_of(text, width)
            assert "".join(rows).replace(" ", "") == text.replace(" ", "")
            assert all(cells(row) <= width and row[0] not in "，。；：？！”）、" for row in rows)


def test_a_chinese_label_keeps_the_charts_width():
    levels = Level(1.0, "均匀猜测", ""), Level(0.5, "样本", "")
    assert {width_of(line) for line in draw_chart((), levels, (1, 0, 1), ("0", "1"), 40, 8)} == {40}


def test_an_edit_is_described_in_the_current_language(chinese):
    assert str(Edit("hold", 0, 4, 1.0, "forget_gate")) == "遗忘门 1.5 锁定为 1"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--help"], "用法：.*语言模型.*命令:.*predict +[一-鿿]"),
        (["predict", "--top", "0", "a"], "^lmplay: '--top' 的值无效：0 不在"),
        (["predict", "--model", "nowhere", "a"], "^lmplay: 没有.*nowhere"),
        (["predict", "--model", "nowhere", "--json", "a"], "^lmplay: no model is named nowhere"),
    ],
)
def test_the_command_line_speaks_chinese_but_not_to_programs(arguments, said, home):
    command, environment = [sys.executable, "-m", "lmplay"], os.environ | {"LC_ALL": "zh_CN.UTF-8"}
    ran = subprocess.run(command + arguments, env=environment, capture_output=True, check=False)
    assert re.search(said, (ran.stdout + ran.stderr).decode(), re.DOTALL)
    assert not (home / "preferences.json").exists()  # the tour is still to be offered


def test_clicks_messages_are_the_ones_that_click_has():
    source = "".join(file.read_text() for file in Path(click.__file__).parent.glob("*.py"))
    assert [message for message in CLICKS if f'"{message}"' not in source] == []


async def test_every_page_and_view_is_in_chinese(chinese):
    async with playing("Once upon a time there was a ") as app:
        assert "看到" in app.screen()
        await app.press("escape", "2")
        for view in ["tab"] * 5 + ["m"] + ["tab"] * 6 + ["m", "m"] + ["tab"] * 8:
            await app.press(view)
            assert re.search("[一-鿿]{2}", app.lines()[5]), app.screen()
            assert not re.search(r"\b(layer|without|push|token)\b", app.screen())
        for key, caption in ("3", "困惑度"), ("4", "应用设置之后"), ("5", "项设置"), ("?", "本页"):
            await app.press(key)
            assert caption in app.screen()


async def test_the_columns_follow_a_switch_of_language(monkeypatch):
    async with playing("Once upon a ", models=("en/moe",)) as app:
        assert "experts" in app.screen()
        monkeypatch.setattr(language, "current", "zh")
        app.app.main.redraw_all()
        await app.settle()
        assert "个专家" in app.screen()
        assert "experts" not in app.screen()
