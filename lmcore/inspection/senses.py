"""One word in two sentences: a skip-gram has one vector for it, and an encoder has two."""

from dataclasses import dataclass

import numpy as np

from lmcore.errors import LmError
from lmcore.inference.gaps import fill
from lmcore.inference.reader import Reader
from lmcore.inference.similar import unit
from lmcore.inspection.vectors import vectors_of
from lmcore.models.protocol import Floats
from lmcore.text.gaps import MASK

AROUND = 150  # characters on each side


@dataclass(frozen=True)
class Senses:
    cosine: float  # between the word's two vectors, after the last layer
    stand_ins: list[list[str]]  # for each sentence, what else the encoder would put there


def senses(encoder: Reader, word: str, one: str, other: str) -> Senses:
    vectors, stand_ins = [], []
    for sentence in one, other:
        if (at := sentence.lower().rfind(word.lower())) < 0:
            raise LmError("“{sentence}” has no “{word}”", sentence=sentence[-40:], word=word)
        before, after = sentence[:at][-AROUND:], sentence[at + len(word) :][:AROUND]
        vectors.append(_vector(encoder, before, sentence[at : at + len(word)], after))
        stop = "。" if encoder.bundle.tokenizer.language == "zh" else "."  # or the gap would be one
        guesses = fill(encoder, before + MASK + (after.rstrip() or stop), 40)[-1].candidates
        others = (c.word for c in guesses if c.word.isalpha() and c.word.lower() != word.lower())
        stand_ins.append(list(others)[:4])
    return Senses(float(unit(vectors[0]) @ unit(vectors[1])), stand_ins)


def _vector(encoder: Reader, before: str, word: str, after: str) -> Floats:
    """The mean over the word's tokens."""
    tokenizer, config = encoder.bundle.tokenizer, encoder.model.config
    left = tokenizer.encode(before.removesuffix(" "))[-config.context // 2 :]
    own = tokenizer.encode(" " * before.endswith(" ") + word)
    tokens = tokenizer.framed(left + own + tokenizer.encode(after), config.context)
    vectors_of(encoder).last(np.array([tokens]), tap := encoder.recording("output"))
    outputs = tap.sites[f"{config.layers - 1}.output"].array()
    return outputs[1 + len(left) :][: len(own)].mean(axis=0)
