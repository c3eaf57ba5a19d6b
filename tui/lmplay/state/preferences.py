"""What is remembered between launches: that there was one, and a language that was chosen."""

import locale
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

import msgspec

from lmcore import language
from lmcore.files import write_atomically
from lmcore.paths import home

FILE = "preferences.json"


class Preferences(msgspec.Struct):
    format: int = 1
    language: Literal["", "en", "zh"] = ""  # none follows the locale


def spoken(environment: Mapping[str, str] = os.environ) -> str:
    """The language that was chosen, or else the locale's."""
    kept = Preferences()
    with suppress(OSError, ValueError, msgspec.DecodeError):  # nothing here is worth stopping for
        kept = msgspec.json.decode((home() / FILE).read_bytes(), type=Preferences)
    system = locale.setlocale(locale.LC_CTYPE)  # only asks; Python set it at its start
    return kept.language or language.of_locale(environment, system)


def take_up(environment: Mapping[str, str] = os.environ) -> bool:
    """Set the language, and tell whether this is the first launch."""
    language.current = spoken(environment)
    if is_first := not os.path.exists(home() / FILE):  # noqa: PTH110
        _keep(Preferences())
    return is_first


def switch_language() -> None:
    chosen = Preferences(language="en" if language.current == "zh" else "zh")
    language.current = chosen.language
    _keep(chosen)


def _keep(preferences: Preferences) -> None:
    with suppress(OSError):
        write_atomically(home() / FILE, msgspec.json.encode(preferences))
