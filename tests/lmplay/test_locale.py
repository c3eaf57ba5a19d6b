"""Which language the first launch speaks."""

import locale

import pytest

from lmcore import language
from lmplay.state import preferences


@pytest.mark.parametrize(
    ("environment", "system", "spoken"),
    [
        ({}, "Chinese (Simplified)_China.936", "zh"),
        ({}, "Chinese (Traditional)_Taiwan.950", "zh"),
        ({}, "Chinese_China.utf8", "zh"),
        ({}, "zh-CN", "zh"),
        ({}, "English_United States.1252", "en"),
        ({}, "C", "en"),
        ({"LANG": "en_GB.UTF-8"}, "Chinese (Simplified)_China.936", "en"),
        ({"LANG": "zh_CN.UTF-8"}, "C", "zh"),
    ],
)
def test_the_environment_decides_and_then_the_system(environment, system, spoken, monkeypatch):
    monkeypatch.setattr(locale, "setlocale", lambda category: system)
    preferences.take_up(environment)
    assert language.current == spoken
