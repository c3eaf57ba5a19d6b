"""A skip-gram beside gensim's: the time for five passes, and held-out analogies.

Usage: python -m tests.benchmarks.vectors TEXT PYTHON, where PYTHON is one that has gensim. Both
get the same words, window, negatives and cores, and gensim judges both on Mikolov's questions.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lmcore import store
from lmcore.text.word2vec import vector_lines
from lmcore.training import hardware
from lmcore.training.corpus import prepare
from lmcore.training.events import Control
from lmcore.training.loop import begin
from lmcore.training.plan import plan_for_vectors
from lmcore.training.recipe import make_recipe

PASSES = 5
GENSIM = """
import sys, time
from gensim.models import KeyedVectors, Word2Vec
from gensim.test.utils import datapath
folder, passes, threads = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
model = Word2Vec(sg=1, min_count=1, workers=threads)
model.build_vocab(corpus_file=f"{folder}/words.txt")
start = time.perf_counter()
model.train(corpus_file=f"{folder}/words.txt", epochs=passes, total_words=model.corpus_total_words)
print(f"gensim: {time.perf_counter() - start:.1f} s")
ours = KeyedVectors.load_word2vec_format(f"{folder}/ours.txt")
for name, vectors in ("gensim", model.wv), ("lmplay", ours):
    share, sections = vectors.evaluate_word_analogies(datapath("questions-words.txt"))
    asked = len(sections[-1]["correct"] + sections[-1]["incorrect"])
    print(f"{name}: {share:.1%} of {asked:,} analogies")
"""


def main(text, python, folder):
    values = {"name": "ours", "family": "skipgram", "sources": [{"path": text}], "cut": "lines"}
    start = time.perf_counter()
    corpus = prepare(make_recipe(values), neural=False)
    print(f"{len(corpus.train):,} tokens, read in {time.perf_counter() - start:.1f} s")
    steps = PASSES * plan_for_vectors(make_recipe(values), corpus, 1).steps // 16
    *_, finished = begin(
        make_recipe(values | {"steps": steps, "snapshots": False}), corpus, None, Control()
    )
    card = store.card_of("ours")
    print(
        f"lmplay: {finished.train_seconds:.1f} s, {card.history.tokens / len(corpus.train):.2f} passes"
    )
    lines = vector_lines(corpus.tokenizer.units, store.load("ours").model.vectors[3:])
    (folder / "ours.txt").write_text("\n".join(lines) + "\n")
    words = ["", "\n", "", *(f"{unit} " for unit in corpus.tokenizer.units)]
    (folder / "words.txt").write_text("".join(map(words.__getitem__, corpus.train.tolist())))
    subprocess.run([python, "-c", GENSIM, folder, str(PASSES), str(hardware.THREADS)], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LMPLAY_HOME"] = home
        main(*sys.argv[1:], Path(home))
