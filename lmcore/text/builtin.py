"""Texts that need no file. A recipe or a command names one as `builtin:NAME`."""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
lazy from pydoc_data.topics import topics

from lmcore.errors import LmError
from lmcore.language import later
from lmcore.paths import ASSETS
from lmcore.text import clips, tasks, word_groups
from lmcore.text.parts import Cut

PREFIX = "builtin:"
_MODULES = """argparse ast calendar configparser csv dataclasses difflib fractions ftplib gettext
    heapq inspect ipaddress logging mailbox optparse pickle pprint random shutil smtplib
    statistics tarfile tempfile textwrap threading tokenize traceback"""


@dataclass(frozen=True)
class Builtin:
    title: str
    load: Callable[[], str]
    prompt: str  # something worth typing into a model of it
    cut: Cut = "stream"
    is_task: bool = False
    is_table: bool = False  # of labelled texts


def _python_docs() -> str:
    # Some topics quote others whole, which would put held-out text into the training text.
    paragraphs = (paragraph for topic in topics.values() for paragraph in topic.split("\n\n"))
    return "\n\n".join(dict.fromkeys(paragraphs))


def _python_source() -> str:
    return "\n".join(inspect.getsource(importlib.import_module(name)) for name in _MODULES.split())


def stories_in(language: str) -> str:
    return (ASSETS / "texts" / f"stories-{language}.txt").read_text()


def _stories(title: str, language: str, prompt: str) -> Builtin:
    return Builtin(title, partial(stories_in, language), prompt, "documents")


def _reviews(title: str, language: str, prompt: str) -> Builtin:
    file = ASSETS / "texts" / f"reviews-{language}.tsv"
    return Builtin(title, file.read_text, prompt, "lines", is_table=True)


def _groups(title: str, language: str, prompt: str) -> Builtin:
    return Builtin(title, partial(word_groups.sentences, language), prompt, "lines")


def _task(title: str, task: Callable[..., str], prompt: str) -> Builtin:
    return Builtin(title, partial(tasks.generate, task), prompt, "lines", is_task=True)


BUILTINS = {
    "python-docs": Builtin(later("Python's documentation"), _python_docs, "The value of the "),
    "python-source": Builtin(later("Python's library source"), _python_source, "    def __init__("),
    "stories-en": _stories(later("English stories"), "en", "Once upon a "),
    "stories-zh": _stories(later("Chinese stories"), "zh", "从前有一"),
    "reviews-en": _reviews(later("Labelled English reviews"), "en", "The food was not good"),
    "reviews-zh": _reviews(later("Labelled Chinese reviews"), "zh", "这家店的菜不好吃"),
    "groups-en": _groups(later("English words in groups"), "en", "cat"),
    "groups-zh": _groups(later("Chinese words in groups"), "zh", "面包"),
    "clips": Builtin(later("Clips of moving shapes"), clips.table, "ring left", is_table=True),
    "copying": _task(later("Task: copy across a gap"), tasks.copying, "plant....="),
    "repeating": _task(later("Task: repeat a run"), tasks.repeating, "dragonflyrag"),
    "brackets": _task(later("Task: close the brackets"), tasks.brackets, "([]{<>="),
    "agreement": _task(
        later("Task: agree past distractors"), tasks.agreement, "the keys by the door="
    ),
    "addition": _task(later("Task: add two numbers"), tasks.addition, "127+045="),
}


def builtin_at(path: str) -> Builtin | None:
    """The built-in text that a path names, if it has the prefix."""
    if not path.startswith(PREFIX):
        return None
    if (name := path.removeprefix(PREFIX)) not in BUILTINS:
        raise LmError(
            "no built-in text is named {name}; there are {known}",
            name=name,
            known=", ".join(BUILTINS),
        )
    return BUILTINS[name]
