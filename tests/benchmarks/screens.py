"""Timings of the app. Usage: python -m tests.benchmarks.screens [start|keys|inspect|train|rest]..."""

import os
import sys
import tempfile
import time
from itertools import product

import numpy as np

from lmcore import store
from lmcore.text.builtin import BUILTINS
from tests.benchmarks.terminal import Terminal, busy_seconds, spread
from tests.helpers import STORIES

TYPED = {
    "en": "My sister moved to the city last spring, and she still hasn't found a flat. Every weekend "
    "we walk around looking at empty rooms, drinking coffee and arguing about whether a kitchen matters.",
    "zh": "我妹妹去年春天搬到了城里，可是到现在还没有找到合适的房子。每个周末我们都一起去看房，"
    "一边喝咖啡，一边讨论厨房到底重要不重要。她说只要离公司近就可以了，我却觉得阳光比什么都重要。",
}
GAP = 0.2  # seconds between keys


def start():
    """From launch, with a text typed before anything is on screen."""
    runs = []
    for _ in range(5):
        with Terminal() as terminal:
            terminal.listen(0.15)
            terminal.child.send("Once upon a")
            conditions = {
                "first paint": lambda screen: "1 Compare" in screen and "Transformer" in screen,
                "N-gram": lambda screen: screen.count("time ") >= 1,
                "all four": lambda screen: screen.count("time ") >= 4,
            }
            seen = terminal.first_seen(conditions, 4)
            runs.append([seen[name] - terminal.began for name in conditions])
    for name, times in zip(conditions, np.array(runs).T, strict=True):
        print(f"{name}: median {np.median(times):.2f} s, slowest {times.max():.2f} s")


def keys():
    """A key to the last change on screen, which is the last of the four columns."""
    cases = [("en", (200, 50), 20), *product(store.languages(), [(80, 24)], [20, 2000])]
    for language, size, before in cases:
        story = (" ".join(BUILTINS[f"stories-{language}"].load().split()) * 2)[:before]
        with Terminal(story, "--lang", language, size=size) as terminal:
            terminal.listen(4)
            echo, columns = terminal.press(TYPED[language], GAP)
            assert TYPED[language][-4:] in terminal.text()
        print(
            f"{language} {size} after {before} characters: echo {spread(echo)}; columns {spread(columns)}"
        )
    with Terminal() as terminal:
        terminal.listen(4)
        sent = time.perf_counter()
        terminal.paste(STORIES.replace("\n", " ") * 8 + "Once upon a")
        seen = terminal.first_seen({"columns": lambda screen: screen.count("time ") >= 4}, 2)
        print(f"a 50 KB paste: columns after {1000 * (seen['columns'] - sent):.0f} ms")
        print(f"  and keys after it: columns {spread(terminal.press(TYPED['en'][:60], GAP)[1])}")


def inspect():
    """A step between tokens, heads, units and layers, with the context full."""
    tokenizer = store.load("en/ngram").tokenizer
    text = tokenizer.decode(tokenizer.encode(STORIES.replace("\n", " "))[:127])
    up, down, left = "\x1b[A", "\x1b[B", "\x1b[D"
    own = "\t" * 3
    views = {
        "why": ("transformer", "", [down, up]),
        "flow": ("transformer", "\t", [down, down, up]),
        "counts": ("ngram", own, [left, down, left, up]),
        "gates": ("lstm", own, [left, down, "."]),
        "heads": ("transformer", own, [".", "]"]),
        "lines": ("transformer", own + "\r", [up, ".", "]"]),
        "matrix": ("transformer", own + "\rg", [up, ".", "]", left]),
        "row": ("transformer", own + "\r\r", [left, ".", "]"]),
        "router": ("moe", own, [left, "]"]),
    }
    for size in (80, 24), (200, 50):
        for name, (family, opening, steps) in views.items():
            with Terminal(text, "--model", f"en/{family}", size=size) as terminal:
                terminal.listen(0.7 if family == "ngram" else 2.2)
                terminal.child.send(down + "2" + opening)
                terminal.listen(2.5)
                _, drawn = terminal.press((steps * 20)[:40], 0.08)
            print(f"{name} {size}: {spread(drawn)}")


def train():
    """The key that starts a run to the first point of its curve, and typing while it runs."""
    with Terminal() as terminal:
        terminal.listen(4)
        terminal.press(["\x1b[B", "5"], 0.5)
        sent = time.perf_counter()
        terminal.child.send("s")
        conditions = {
            "the first point": lambda screen: "uniform guess" in screen,
            "the first steps": lambda screen: "tokens/s" in screen,
        }
        for name, when in terminal.first_seen(conditions, 5).items():
            print(f"{name}: {when - sent:.1f} s")
        terminal.press(["1", "i", "\x15"], 0.5)
        echo, columns = terminal.press(TYPED["en"][:100], GAP)
        assert "training" in terminal.text()
        print(f"typing during the run: echo {spread(echo)}; columns {spread(columns)}")


def rest():
    """The app and its workers while nothing happens, and their memory over 10,000 keys."""
    text = " ".join(BUILTINS["python-docs"].load().split())
    with Terminal() as terminal:
        terminal.listen(5)
        before = busy_seconds(terminal.processes())
        terminal.listen(10)
        print(f"idle: {(busy_seconds(terminal.processes()) - before) / 10:.1%} of a core")
        for first in range(0, 10_000, 2000):
            terminal.press(text[first : first + 2000], 0.01)
            terminal.listen(1)
            terminal.unread = []
            memory = sum(process.memory_full_info().pss for process in terminal.processes())
            print(f"after {first + 2000:,} keys: {memory / 1e6:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LMPLAY_HOME"] = home
        for name in sys.argv[1:] or ["start", "keys", "inspect", "train", "rest"]:
            globals()[name]()
