"""What models recall and copy. Usage: python -m tests.benchmarks.recall [NAME]...

The facts are in the training text, in other words than the model-written prompts use, so this
measures recall and not reasoning. Without names it measures the shipped models.
"""

import csv
import sys
from pathlib import Path
from random import Random

from lmcore import api
from lmcore.inspection.activations import score_heads
from tests.benchmarks import language_models

FACTS = Path(__file__).parents[1] / "shipped"
FRAMES = [
    "My new neighbour is called {name}. Yesterday I had tea with {start}",
    "The cat, {name}, was asleep on the stairs, so I stepped over {start}",
    "We took the train to {name} in June. There is not much to do in {start}",
    "Professor {name} teaches chemistry. All the students like Professor {start}",
    "A robot named {name} lived in the attic. Every night, {start}",
]


def place_of(model, prompt, answer):
    """Its place among the first three, or 4. A Chinese answer has the place of its first
    character, and only if each of the others then comes first."""
    gap, units = (" ", [answer]) if model.bundle.tokenizer.language == "en" else ("", answer)

    def best(text, top):
        return [candidate.word for candidate in api.next_words(model, text, top).candidates]

    three = best(prompt + gap, 3)
    whole = units[0] in three and all(
        best(prompt + answer[:at], 1) == [units[at]] for at in range(1, len(units))
    )
    return three.index(units[0]) + 1 if whole else 4


def facts(model):
    """The shares that are first, and in the top three."""
    with (FACTS / f"facts-{model.bundle.tokenizer.language}.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    places = [min(place_of(model, r["prompt"], a) for a in r["answer"].split("|")) for r in rows]
    return [sum(place <= most for place in places) / len(rows) for most in (1, 3)]


def names(model):
    """The share of 100 names, not made as those of the practice are, completed from four letters."""
    random, hits = Random(0), 0
    for case in range(100):
        letters = ["bcdfgklmnprstvz", "aeiou"] * 5
        name = "".join(map(random.choice, letters[: random.randint(6, 9)])).capitalize()
        prompt = FRAMES[case % len(FRAMES)].format(name=name, start=name[:4])
        hits += [c.word for c in api.next_words(model, prompt, 1).candidates] == [name]
    return hits / 100


def main(chosen):
    for name in chosen or language_models():
        model = api.load(name)
        line = "{}: facts {:.1%} first, {:.1%} in the top three".format(name, *facts(model))
        if model.bundle.tokenizer.language == "en":
            line += f"; names {names(model):.0%}"
        if model.bundle.card.family in ("transformer", "moe"):
            line += f"; best induction score {score_heads(model).induction.max():.2f}"
        print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
