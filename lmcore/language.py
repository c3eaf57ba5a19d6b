"""The language of the interface. As with gettext, a message's English text is its key."""

import tomllib
from collections.abc import Mapping
from functools import cache

from lmcore.paths import ASSETS

LANGUAGES = {"en": "English", "zh": "中文"}
current = "en"


def of_locale(environment: Mapping[str, str], system: str = "") -> str:
    """Windows sets none of these, and names its own locale like `Chinese (Simplified)_China`."""
    names = (environment.get(key) for key in ("LC_ALL", "LC_MESSAGES", "LANG"))
    return "zh" if next(filter(None, names), system).lower().startswith(("zh", "chinese")) else "en"


@cache
def catalogue(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    return tomllib.loads((ASSETS / "locales" / f"{language}.toml").read_text())


def translate(language: str, message: str, /, **values: object) -> str:
    text = catalogue(language).get(message, message)
    return text.format(**values) if values else text


def _(message: str, /, **values: object) -> str:
    """The message in the current language, with its {names} filled in."""
    return translate(current, message, **values)


def later(message: str) -> str:
    """Marks a message that is kept in English, and translated when it is drawn."""
    return message
