"""Generated problems with one right answer, so that learning can be measured as accuracy."""

from collections.abc import Callable
from functools import lru_cache
from random import Random
from string import ascii_lowercase

MARK = "="  # stands between a question and its answer
EXAMPLES = 60_000

_PAIRS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_NOUNS = ["key", "door", "cat", "dog", "girl", "boy", "book", "lamp", "tree", "car", "cup", "bird"]
_PLACES = ["by", "near", "under", "on"]


def copying(random: Random) -> str:
    """`qwe....=qwe`: repeat the letters, across a gap of varying length."""
    run = "".join(random.sample(ascii_lowercase, random.randint(3, 8)))
    return run + "." * random.randint(0, 10) + MARK + run


def repeating(random: Random) -> str:
    """`qwertyerty`: go on as before. The repeat begins at random, so counting places is no help."""
    run = "".join(random.sample(ascii_lowercase, random.randint(4, 10)))
    return run + run[random.randrange(min(4, len(run) - 3)) :]


def brackets(random: Random) -> str:
    """`([]{=})`: close what is still open."""
    question, owed = "", ""
    while len(question) < 6 or not owed or (len(question) < 16 and random.random() < 0.8):
        if owed and random.random() < 0.4:
            question, owed = question + owed[0], owed[1:]
        else:
            question += random.choice(list(_PAIRS))
            owed = _PAIRS[question[-1]] + owed
    return question + MARK + owed


def agreement(random: Random) -> str:
    """`the keys by the door=are`: agree with the first noun, not the nearest."""
    singular = random.sample(_NOUNS, random.randint(2, 4))
    nouns = [noun + random.choice(["", "s"]) for noun in singular]
    distractors = "".join(f" {random.choice(_PLACES)} the {noun}" for noun in nouns[1:])
    return f"the {nouns[0]}{distractors}{MARK}{'are' if nouns[0].endswith('s') else 'is'}"


def addition(random: Random) -> str:
    """`127+045=0172`."""
    a, b = random.randrange(1000), random.randrange(1000)
    return f"{a:03}+{b:03}{MARK}{a + b:04}"


@lru_cache(maxsize=1)
def generate(task: Callable[[Random], str]) -> str:
    """An example a line, all different, so that a held-out one was never trained on."""
    random = Random(0)
    return "\n".join(dict.fromkeys(task(random) for _ in range(EXAMPLES)))


def question_and_answer(line: str) -> tuple[str, str]:
    """The question ends at the mark or, where there is none, at the first letter that recurs."""
    recurring = (n for n, letter in enumerate(line) if letter in line[:n])
    end = 1 + (line.index(MARK) if MARK in line else next(recurring, len(line)))
    return line[:end], line[end:]
