"""How good the shipped models are. Usage: python -m tests.benchmarks.quality CORPORA BLIMP

CORPORA is the text that the recipes name, and BLIMP a folder of BLiMP's JSON Lines files.
Bits per byte are in each model's card; this adds what the cards do not hold.
"""

import json
import sys
from pathlib import Path
from random import Random

import numpy as np

from lmcore import store
from lmcore.inference.candidates import next_words
from lmcore.inference.reader import Reader
from lmcore.inference.words import word_spans
from lmcore.inspection.activations import expert_usage
from lmcore.text.parts import cut_into_parts
from lmcore.text.reading import read_file
from lmcore.training.batches import even_sample
from tests.benchmarks import language_models

ADJECTIVES = ["old", "little", "big", "strange", "red", "heavy", "young", "poor"]
NOUNS = ["dog", "house", "book", "tree", "girl", "boat", "horse", "table", "bird", "letter"]


def prefers_good(made, pairs):
    def total(sentence):
        return made.model.score(made.tokenizer.pack([sentence], "documents")).sum()

    return np.mean([total(good) > total(bad) for good, bad in pairs])


def agreement_pairs():
    """“those old dogs” against “those old dog”, and the same for the singular."""
    for adjective in ADJECTIVES:
        for noun in NOUNS:
            for word, right, wrong in [
                ("those", "s", ""),
                ("these", "s", ""),
                ("that", "", "s"),
                ("this", "", "s"),
            ]:
                yield [f"Look at {word} {adjective} {noun}{ending}." for ending in (right, wrong)]


def top_five(made, sentences):
    """One word of each sentence, after its first, drawn at random."""
    reader, random, hits = Reader(made), Random(0), []
    for sentence in sentences:
        if spans := [(a, b) for a, b in word_spans(sentence)[1:] if sentence[a].isalnum()]:
            first, end = random.choice(spans)
            found = next_words(reader, sentence[:first], 5, quick=True).candidates
            hits.append(sentence[first:end] in [candidate.word for candidate in found])
    return np.mean(hits)


def main(corpora, blimp):
    for name in language_models():
        made, valid = store.load(name), corpora / name[:2] / "valid"
        everyday = cut_into_parts(read_file(valid / "tatoeba.txt.xz").content, "documents")
        line = f"{name}: top five {top_five(made, Random(0).sample(everyday, 500)):.1%}"
        if name.startswith("en"):
            line += f", across an adjective {prefers_good(made, agreement_pairs()):.1%}"
            for file in sorted(blimp.glob("*.jsonl")):
                rows = map(json.loads, file.read_text().splitlines())
                pairs = [(row["sentence_good"], row["sentence_bad"]) for row in rows]
                line += f", {file.stem} {prefers_good(made, pairs):.1%}"
        if made.card.family == "moe":
            parts = [
                p
                for f in sorted(valid.iterdir())
                for p in cut_into_parts(read_file(f).content, "documents")
            ]
            layers = expert_usage(
                Reader(made), even_sample(made.tokenizer.pack(parts, "documents"), 16_384)
            )
            loads = [expert.load * len(layer) for layer in layers for expert in layer]
            line += f", expert load {min(loads):.2f} to {max(loads):.2f} of an even share"
        print(line, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
