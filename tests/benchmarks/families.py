"""The classifiers, the encoder and the skip-gram. Usage: python -m tests.benchmarks.families [PART]...

`speed` times each from the shell and from Python, on a usual input and on ten times as much.
`pretraining` sets a pre-trained encoder beside a new one, on 100 labelled reviews.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from statistics import mean

from PIL import Image

from lmcore import api, store
from lmcore.guests.catalogue import VIT
from lmcore.text.builtin import BUILTINS
from lmcore.training.recipe import make_recipe
from lmcore.training.trainer import train

AS_SHIPPED = {"layers": 4, "width": 192, "heads": 4, "feed_forward": 768}


def tsv(rows):
    return "".join(f"{text}\t{label}\n" for text, label in [("text", "label"), *rows])


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def shell(*arguments):
    subprocess.run([sys.executable, "-m", "lmplay", *arguments], check=True, capture_output=True)


def speed():
    docs = BUILTINS["python-docs"].load()
    words, random = docs.split(), Random(0)
    for rows, labels in (20_000, 2), (20_000, 20), (200_000, 2):
        starts = [random.randrange(len(words) - 30) for _ in range(rows)]
        table = [
            (" ".join(words[n : n + 30]).replace('"', ""), n * labels // len(words)) for n in starts
        ]
        Path("a.tsv").write_text(tsv(table))
        seconds = timed(
            shell, "train", "a.tsv", "--task", "classify", "--name", "bag", "--overwrite"
        )
        print(f"bow, {rows:,} rows of 30 words, {labels} labels: {seconds:.1f} s from the shell")
    for times in 1, 10:
        text, side = docs[9000 : 9000 + 200 * times], int(1000 * times**0.5)
        gapped = text[: len(text) // 2] + " [MASK] " + text[len(text) // 2 :]
        Image.effect_mandelbrot((side, side), (-2, -1, 1, 1), 30).save("a.png")
        for command, use, model, given in [
            ("fill", api.fill, "en/encoder", gapped),
            ("why", api.why, "en/encoder", gapped),
            ("classify", api.classify, "bag", text),
            ("similar", api.similar, "en/skipgram", " + ".join(["king - man + woman"] * times)),
            ("see", api.classify, VIT, "a.png"),
        ]:
            reader = api.load(model)
            use(reader, given)  # so that it is loaded; none of these remembers an answer
            figures = (
                timed(shell, command, given, "--model", model),
                1000 * timed(use, reader, given),
            )
            print("{} ×{}: shell {:.1f} s, Python {:.0f} ms".format(command, times, *figures))


def pretraining():
    """Five draws of 100 rows. Each model is judged as it ends, on the rows that were not drawn."""
    for code in store.languages():
        rows = [line.split("\t") for line in BUILTINS[f"reviews-{code}"].load().splitlines()[1:]]
        kinds = {
            "pre-trained": {"base": f"{code}/encoder"},
            "new": {"family": "encoder"},
            "new, as large": {"family": "encoder", "shape": AS_SHIPPED, "steps": 50},
            "bow": {},
        }
        for kind, values in kinds.items():
            shares = []
            for seed in range(5):
                drawn = Random(seed).sample(rows, len(rows))
                # Its held-out rows are its training rows, so that the others choose nothing.
                given = {
                    "sources": [{"text": tsv(drawn[:100])}],
                    "valid": [{"text": tsv(drawn[:100])}],
                }
                given |= {"name": "a", "task": "classify", "overwrite": True, "snapshots": False}
                list(train(make_recipe(given | values)))
                model = api.load("a")
                shares.append(
                    mean(api.classify(model, t)[0].label == label for t, label in drawn[100:])
                )
            print(
                f"{code}, {kind}: {mean(shares):.1%} ({min(shares):.0%} to {max(shares):.0%})",
                flush=True,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LMPLAY_HOME"] = home
        os.chdir(home)
        for part in sys.argv[1:] or ["speed", "pretraining"]:
            {"speed": speed, "pretraining": pretraining}[part]()
