"""Generating and scoring, on one core. Usage: python -m tests.benchmarks.library [growth MODEL...]"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from lmcore import api
from lmcore.runtime.memory import keep_freed_memory
from lmcore.runtime.windows import scoring_batches
from lmcore.text.builtin import BUILTINS


def in_turn(ours, theirs, rounds):
    times = np.zeros((rounds + 1, 2))
    for row, column in np.ndindex(times.shape):
        start = time.perf_counter()
        (ours, theirs)[column]()
        times[row, column] = time.perf_counter() - start
    return np.median(times[1:], axis=0)


def rival():
    """Beside a GPT-2 of the same shape under `transformers`, with the same windows and batches."""
    import transformers

    torch.set_num_threads(1)
    keep_freed_memory()
    model = api.load("en/transformer")
    shape = model.model.config
    config = transformers.GPT2Config(
        vocab_size=shape.vocabulary,
        n_positions=shape.context,
        n_embd=shape.width,
        n_layer=shape.layers,
        n_head=shape.heads,
        n_inner=shape.feed_forward,
        tie_word_embeddings=False,
        bos_token_id=1,
        eos_token_id=None,
    )
    theirs = transformers.GPT2LMHeadModel(config).eval()
    print(f"parameters: {model.bundle.card.parameters:,} against {theirs.num_parameters():,}")
    prompt, count = "Once upon a time there", 100
    seed = next(
        s
        for s in range(99)
        if len(api.generate(model, prompt, count + 1, api.Sampling(seed=s)))
        > len(api.generate(model, prompt, count, api.Sampling(seed=s)))
    )
    ids = torch.tensor([model.bundle.prompt_tokens(prompt)])
    mine, other = in_turn(
        lambda: api.generate(model, prompt, count, api.Sampling(seed=seed)),
        lambda: theirs.generate(ids, max_new_tokens=count, do_sample=True, top_k=0, pad_token_id=0),
        9,
    )
    print(
        f"generating: {count / mine:.0f} tokens/s against {count / other:.0f}, {other / mine:.2f} times"
    )

    text = " ".join(BUILTINS["python-docs"].load()[:30_000].split())
    packed = model.bundle.tokenizer.pack([text], "documents")

    @torch.inference_mode()
    def their_score():
        for tokens, wanted, places in scoring_batches(packed, shape.context):
            logits = theirs(torch.tensor(tokens), use_cache=False).logits[torch.tensor(wanted)]
            torch.nn.functional.cross_entropy(logits, torch.tensor(packed[places]))

    mine, other = in_turn(lambda: api.score(model, text), their_score, 3)
    print(
        f"scoring: {len(packed) / mine:.0f} tokens/s against {len(packed) / other:.0f}, {other / mine:.2f} times"
    )


def growth(*names):
    """`lmplay score` on one core. Give model names after it; the default is the N-gram."""
    text = BUILTINS["stories-en"].load()
    with tempfile.TemporaryDirectory() as folder:
        for name in names or ["en/ngram"]:
            for size in 100_000, 1_000_000, 10_000_000:
                file = Path(folder) / "text.txt"
                file.write_text((text * (size // len(text) + 1))[:size])
                command = [sys.executable, "-m", "lmplay", "score", file, "--model", name]
                child = subprocess.Popen(
                    command, stdout=subprocess.DEVNULL, env=os.environ | {"OMP_NUM_THREADS": "1"}
                )
                _, status, used = os.wait4(child.pid, 0)
                assert status == 0
                print(
                    f"{name} {size:,} bytes: {used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss // 1024} MB",
                    flush=True,
                )


def help():
    command = [sys.executable, "-m", "lmplay", "--help"]
    seconds, _ = in_turn(lambda: subprocess.run(command, capture_output=True), lambda: None, 9)
    print(f"--help: {seconds:.2f} s")


if __name__ == "__main__":
    if sys.argv[1:2] == ["growth"]:
        growth(*sys.argv[2:])
    else:
        rival()
        help()
