"""A map of some words' vectors, to watch them move as a skip-gram learns."""

from typing import cast

import numpy as np
lazy from scipy.linalg import orthogonal_procrustes

from lmcore.bundle import Bundle
from lmcore.inference.similar import unit
from lmcore.inspection.vectors import flattened
from lmcore.models.protocol import Floats
from lmcore.text.lookup import LookupTokenizer
from lmcore.text.tokenizer import SPECIALS
from lmcore.text.word_groups import groups
from lmcore.training.events import Placed

WORDS = 30


class WordMap:
    def __init__(self, made: Bundle) -> None:
        """The words of the built-in groups if the text has most of them, or else common ones."""
        tokenizer = cast(LookupTokenizer, made.tokenizer)
        known = enumerate(groups(tokenizer.language), start=1)
        self.groups = {word: n for n, words in known for word in words if word in tokenizer.ids}
        if len(self.groups) < 2 * WORDS // 3:
            common = tokenizer.units[min(60, (len(tokenizer) - len(SPECIALS)) // 10) :]
            self.groups = dict.fromkeys(common[:WORDS], 0)
        self.tokens = [tokenizer.ids[word] for word in self.groups]
        self.last: Floats | None = None

    def of(self, vectors: Floats) -> list[Placed]:
        places = flattened(unit(vectors[self.tokens]))
        if self.last is not None:  # a map may be turned any way, so turn it to be like the last
            places = places @ orthogonal_procrustes(places, self.last)[0]
        self.last = places
        rounded = np.round(places.astype(float), 3).tolist()
        return [Placed(*word, *xy) for word, xy in zip(self.groups.items(), rounded, strict=True)]
