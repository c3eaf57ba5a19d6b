"""Groups of like words, and a text that keeps each group in company of its own.

A line of the file has a group's words, and then sentences with a _ where any of them may stand.
"""

from functools import cache
from random import Random

from lmcore.paths import ASSETS


@cache
def _lines(language: str) -> list[list[str]]:
    file = ASSETS / "texts" / f"word-groups-{language}.txt"
    return [line.split(" | ") for line in file.read_text().splitlines()]


def groups(language: str) -> list[list[str]]:
    return [words.split() for words, *_sentences in _lines(language)]


def sentences(language: str) -> str:
    random, lines = Random(0), []
    for words, *frames in random.choices(_lines(language), k=6000):
        lines.append(random.choice(frames).replace("_", random.choice(words.split())))
    return "\n".join(lines)
