"""The N-gram beside KenLM on Penn Treebank. It needs `pip install kenlm treebank`.

Usage: python -m tests.benchmarks.ngram
"""

import tempfile
import time
from pathlib import Path

import kenlm
import numpy as np
import treebank

from lmcore.evaluation.scoring import score as scored
from lmcore.inference.reader import Reader
from lmcore.models.ngram.arpa import arpa_lines, arpa_words
from lmcore.runtime.memory import keep_freed_memory
from tests.helpers import make


def timed(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, float(np.median(times))


def main():
    keep_freed_memory()  # as the trainer does
    text = treebank.penn["train"]
    made, seconds = timed(lambda: make("ngram", text, "word", "lines", 500_000, order=5), 7)
    print(f"5-gram, from text to counts: {seconds:.2f} s")
    score = scored(Reader(made), treebank.penn["test"])
    print(f"test perplexity {score.perplexity:.3f} over {score.tokens:,} tokens (KenLM: 141.186)")

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "ptb.arpa"
        file.write_text("\n".join(arpa_lines(made.model, made.tokenizer)) + "\n")
        theirs = kenlm.Model(str(file))
    words = arpa_words(made.tokenizer)
    ours, looping, worst = [], [], 0.0
    for line in treebank.penn["valid"].splitlines()[:100]:
        history, state, scratch = made.prompt_tokens(line)[:7], kenlm.State(), kenlm.State()
        theirs.BeginSentenceWrite(state)
        for token in history[1:]:
            theirs.BaseScore(state, words[token], scratch)
            state, scratch = scratch, state
        mine, seconds = timed(lambda h=history: made.model.distribution(h), 1)
        ours.append(seconds)
        found, seconds = timed(
            lambda a=state, b=scratch: [theirs.BaseScore(a, w, b) for w in words], 1
        )
        looping.append(seconds)
        worst = max(worst, np.abs(np.log10(mine[2:]) - found[2:]).max())
    ours, looping = np.median(ours), np.median(looping)
    print(
        f"a distribution: {1000 * ours:.2f} ms against {1000 * looping:.2f} ms, {looping / ours:.0f} times"
    )
    print(f"largest difference from kenlm, log10: {worst:.1e}")


if __name__ == "__main__":
    main()
