"""Timings of the trainer. Usage: python -m tests.benchmarks.training FOLDER [race|minute|moe]...

FOLDER holds `tinyshakespeare.txt` and `plain_gpt.py`, a script that runs nanoGPT's published CPU
settings on it and prints its seconds and loss.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace

from lmcore import store
from lmcore.training import hardware
from lmcore.training.corpus import prepare
from lmcore.training.learner import Learner
from lmcore.training.plan import make_plan
from lmcore.training.recipe import make_recipe

TARGET = 1.88


def windowed_loss(name, file):
    """The baseline's measure: the last tenth in windows of 64, each read with nothing before it."""
    made, text = store.load(name), file.read_text()
    tokens = np.array(made.tokenizer.encode(text[len(text) * 9 // 10 :]))
    windows = np.lib.stride_tricks.sliding_window_view(tokens, 65)[::64]
    losses, context = np.zeros((len(windows), 64)), made.card.config.context
    for start in sorted({made.model.window_start(n) for n in range(1, 65)}, reverse=True):
        for row in range(0, len(windows), 64):
            read = windows[row : row + 64, start : start + context + 1].copy()
            found = np.take_along_axis(made.model.predict(read[:, :-1])[0], read[:, 1:, None], -1)
            losses[row : row + 64, start : start + context] = -found[..., 0]
    return losses.mean()


def train(file, family, seconds, *more):
    command = [
        sys.executable,
        "-m",
        "lmplay",
        "train",
        file,
        "--name",
        "b",
        "--overwrite",
        "--json",
    ]
    start = time.perf_counter()
    options = ["--family", family, "--tokenizer", "char", "--seconds", str(seconds), *more]
    output = subprocess.run([*command, *options], capture_output=True, check=True).stdout
    wall, last, loss = (
        time.perf_counter() - start,
        json.loads(output.splitlines()[-1]),
        windowed_loss("b", file),
    )
    print(
        f"  {family} {' '.join(more)}: {last['train_seconds']:.2f} s in steps ({wall:.1f} s in all), "
        f"loss {loss:.3f} in windows, {last['valid_loss']:.3f} as reported",
        flush=True,
    )
    return last["train_seconds"], loss


def race(folder):
    """The shortest of some budgets at which three seeds all reach the target."""
    output = subprocess.run(
        [sys.executable, folder / "plain_gpt.py"], capture_output=True, text=True, check=True
    ).stdout
    print("baseline:", output.strip())
    baseline = float(re.search(r"seconds (\S+)", output)[1])
    contenders = [("transformer", [15, 25]), ("lstm", [25, 40])]
    if hardware.has_bfloat16("cpu"):
        contenders.append(("transformer", [10, 15], "--precision", "float32"))
    for family, speedups, *more in contenders:
        for speedup in speedups:
            budget = round(0.99 * baseline / speedup, 2)
            runs = [
                train(folder / "tinyshakespeare.txt", family, budget, "--seed", seed, *more)
                for seed in "012"
            ]
            seconds, loss = np.max(runs, axis=0)
            print(
                f"{family} {' '.join(more)}: {baseline / seconds:.1f} times sooner, worst loss {loss:.3f}"
            )
            if loss > TARGET:
                break


def minute(folder):
    train(folder / "tinyshakespeare.txt", "transformer", 60)


def moe(folder):
    """Steps of an MoE and of the dense model of the same shape and batch, taken in turn."""
    shipped = {"width": 192, "layers": 4, "feed_forward": 768, "context": 128}
    for title, values in {
        "5 s default": {"seconds": 5, "tokenizer": "char"},
        "30 s default": {"seconds": 30},
        "60 s default": {"seconds": 60, "tokenizer": "char"},
        "shipped size": {
            "steps": 9,
            "batch": 8192,
            "vocabulary": 4096,
            "shape": shipped | {"experts": 8},
        },
    }.items():
        sources = [{"path": str(folder / "tinyshakespeare.txt")}]
        recipe = make_recipe({"name": "b", "family": "moe", "sources": sources} | values)
        corpus = prepare(recipe, neural=True)
        plan = replace(
            make_plan(recipe, corpus, 1.6e10),
            threads=torch.get_num_threads(),
            bfloat16=hardware.has_bfloat16("cpu"),
        )
        learners = [
            Learner(replace(plan, family=family), corpus.train) for family in ("moe", "transformer")
        ]
        times = np.zeros((24, 2))
        for step, which in np.ndindex(times.shape):
            start = time.perf_counter()
            learners[which].step(step, 0.0)
            times[step, which] = time.perf_counter() - start
        sparse, dense = np.median(times[4:], axis=0)
        print(
            f"{title}, {plan.config.experts} experts: {1000 * sparse:.0f} ms against {1000 * dense:.0f} ms, {sparse / dense:.2f} times"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LMPLAY_HOME"] = home
        for name in sys.argv[2:] or ["race", "minute", "moe"]:
            globals()[name](Path(sys.argv[1]))
