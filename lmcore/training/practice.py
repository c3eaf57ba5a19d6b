"""Copying practice: passages in which something new comes back.

In ordinary text most names can be guessed from memory, so a small model never learns to look back
for them. A made-up name can only be copied, which grows an induction head (Olsson et al. 2022).
"""

import re
from collections import Counter
from collections.abc import Iterator
from random import Random
from string import ascii_uppercase, digits

PASSAGE = 400  # bytes, which fit a context of 128 tokens
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")  # a capital inside a sentence
_CHINESE_NAME = re.compile(r"([一-鿿]{3,6})(?=.*\1)", re.DOTALL)  # any run that comes again
_WORD = re.compile(r"[A-Za-z]{2,}|[一-鿿]")
_ONSETS = "b br c ch d dr f fl g gr h j k kr l m n p pl qu r s sh sk st t th tr v w x y z zh"
_VOWELS = "a a e e i i o o u u y ai ea ee ia oo ou"
_CODAS = "b ck d f g k l ll m mp n nd ng nt p r rd rn s sh st t th v x z"


def with_new_names(parts: list[str], random: Random) -> Iterator[str]:
    """The openings of the parts in which a name recurs, with that name made up."""
    characters = [word for word in _words(parts) if not word.isascii()]
    for part in parts:
        passage = part.encode()[:PASSAGE].decode(errors="ignore")
        if len(passage) < len(part):  # back to the end of a sentence
            passage = passage[: max(map(passage.rfind, ".!?。！？")) + 1]
        changed = passage
        for name in dict.fromkeys(_NAME.findall(passage)):
            if len(re.findall(rf"\b{name}\b", passage)) > 1:
                changed = re.sub(rf"\b{name}\b", made_up_name(random), changed)
        for name in _CHINESE_NAME.findall(passage)[:2] if len(characters) > 5 else []:
            made_up = "".join(random.sample(characters, random.randint(3, 5)))
            changed = changed.replace(name, made_up)
        if changed != passage:
            yield changed


def repeated_runs(parts: list[str], random: Random) -> Iterator[str]:
    """For each part, a run of the source's words in random order, said two or three times."""
    words = _words(parts)
    for _part in parts if words else []:
        run = random.choices(words, k=random.randint(4, 14))
        if run[0].isascii():
            run = [made_up_name(random) if random.random() < 0.1 else word for word in run]
            gap, stop = random.choice([" ", " ", ", "]), random.choice([". ", " ", "\n", ", "])
        else:
            gap, stop = "", random.choice("。，\n")
        yield stop.join([gap.join(run)] * random.randint(2, 3))


def made_up_name(random: Random) -> str:
    """Mostly one that can be said, such as Droostila, and now and then a code, such as K7Q2X."""
    if random.random() < 0.08:
        return "".join(random.choices(ascii_uppercase + digits, k=random.randint(4, 7)))
    syllables = (
        random.choice(_ONSETS.split()) * (number > 0 or random.random() < 0.85)
        + random.choice(_VOWELS.split())
        + random.choice(_CODAS.split()) * (random.random() < 0.4)
        for number in range(random.choice([2, 2, 3, 3, 4]))
    )
    return "".join(syllables).capitalize()


def _words(parts: list[str]) -> list[str]:
    """The commonest words, or Chinese characters."""
    counts = Counter(_WORD.findall(" ".join(parts[:20_000])))
    return [word for word, _count in counts.most_common(3000)]


PRACTICES = {"names": with_new_names, "runs": repeated_runs}
