"""Each feature through each way in, on a usual input and on one ten times as large.

Usage: python -m tests.benchmarks.features [shell|python|screen|ssh]...
The text is Python's documentation, which no shipped model was trained or tuned on.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from lmcore import store
from lmcore.text.builtin import BUILTINS
from tests.benchmarks.terminal import SSH, Terminal
from tests.lmplay.classroom.joining import DOWN, ESC, PASSCODE, Server

TEXT = " ".join(BUILTINS["python-docs"].load().split())
SCALES = 1, 10


def prompt(scale):
    return TEXT[: 200 * scale].rpartition(" ")[0] + " "


def pairs(scale):
    sentences = [s for s in TEXT.split(". ") if 20 < len(s) < 100][: 50 * scale]
    return [(s, " ".join(reversed(s.split()))) for s in sentences]


def report(way, rows):
    """`rows` has a dictionary for each scale."""
    for feature in rows[0]:
        print(f"{way:7}{feature:12}", *(f"{row[feature]:>20}" for row in rows), flush=True)


def shell():
    def timed(*arguments):
        start = time.perf_counter()
        command = [sys.executable, "-m", "lmplay", *arguments]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, used = os.wait4(child.pid, 0)
        assert status == 0, arguments
        return f"{time.perf_counter() - start:.2f} s, {used.ru_maxrss // 1024} MB"

    def row(scale):
        text = f"text{scale}x.txt"
        Path("pairs.tsv").write_text(
            "".join(f"{a}\t{b}\n" for a, b in pairs(scale)).replace('"', "")
        )
        name = f"mine{scale}"
        return {
            "predict": timed("predict", prompt(scale)),
            "retrieve": timed("predict", prompt(1), "--document", text),
            "inspect": timed("inspect", prompt(scale), "--json"),
            "why": timed("why", prompt(scale)),
            "tokens": timed("tokens", prompt(scale)),
            "generate": timed("generate", prompt(1), "--tokens", str(60 * scale)),
            "score": timed("score", text),
            "pairs": timed("pairs", "pairs.tsv"),
            "count": timed("train", text, "--family", "ngram", "--name", name),
            "export": timed("export", name),
            "train": timed("train", text, "--steps", str(20 * scale), "--name", name + "t"),
        }

    report("shell", [row(scale) for scale in SCALES])


def python():
    from lmcore import api

    bundles = [api.load(name).bundle for name in store.default_names("en")]

    def timed(work):
        start = time.perf_counter()
        for bundle in bundles:
            work(api.Reader(bundle))
        return f"{1000 * (time.perf_counter() - start):.0f} ms"

    def row(scale):
        text = TEXT[: 10_000 * scale]
        return {
            "predict": timed(lambda model: api.next_words(model, prompt(scale))),
            "retrieve": timed(
                lambda model: api.next_words_with(
                    model, prompt(1), api.Document(text).search(prompt(1)), 0.3
                )
            ),
            "inspect": timed(lambda model: api.trace(model, prompt(scale))),
            "why": timed(lambda model: api.why(model, prompt(scale))),
            "flow": timed(lambda model: api.flow(model, prompt(scale))),
            "tokens": timed(lambda model: api.tokens(model, prompt(scale))),
            "generate": timed(lambda model: api.generate(model, prompt(1), 60 * scale)),
            "score": timed(lambda model: api.score(model, text)),
            "read": timed(lambda model: api.surprisal(model, prompt(scale))),
            "pairs": timed(lambda model: api.pair_accuracy(model, pairs(scale))),
        }

    timed(lambda model: api.next_words(model, "To warm up"))
    report("python", [row(scale) for scale in SCALES])


def walk(terminal, scale):
    """From a key to the last change on screen. The first visit to a page also imports it."""

    def timed(keys, seconds=1.5, first=""):
        terminal.press(first, 0.4)
        return f"{terminal.press([keys], seconds)[1, 0]:.0f} ms"

    terminal.listen(4)
    return {
        "predict": timed(f"\x1b[200~{prompt(scale)}\x1b[201~", 2.5),
        "pin": timed("\r", 6, [DOWN, "p", "\x15dragon"]),
        "raw tokens": timed("t", first="P"),
        "why": timed("2", 3, first="thh"),
        "flow": timed("\t"),
        "tokens": timed("\t"),
        "inspect": timed("\t", 3),
        "influence": timed("\t", 2.5, "\t"),
        "read": timed("3"),
        "write a word": timed(".", first="4"),
        "scoreboard": timed("b", 5),
        "close": timed(ESC, 0.5),
        "lessons": timed("6"),
        "open a lesson": timed("r", first=[DOWN]),
    }


def walk_with_a_file(terminal, scale):
    """Retrieval from a file, and a run on it, which is timed to the first point of its curve."""

    def until(keys, shown, seconds):
        sent = time.perf_counter()
        terminal.child.send(keys)
        seen = terminal.first_seen({"it": shown}, seconds)
        return f"{1000 * (seen['it'] - sent):.0f} ms"

    terminal.listen(4)
    terminal.press([prompt(1), DOWN, "o", f"text{scale}x"], 1.5)
    row = {"retrieve": until("\r", lambda screen: screen.count("→") > 4 * 3, 3)}
    terminal.press(["o", "5", "o", "\r", f"text{scale}x", "\r"], 0.4)
    return row | {"train": until("s", lambda screen: "uniform guess" in screen, 8)}


def on_screen(way, open_terminal):
    for route in walk, walk_with_a_file:
        rows = []
        for scale in SCALES:
            with open_terminal() as terminal:
                rows.append(route(terminal, scale))
        report(way, rows)


def screen():
    on_screen("screen", Terminal)


def ssh():
    def join():
        terminal = Terminal(f"-p{server.port}", "student@127.0.0.1", command=SSH.split())
        terminal.child.expect("assword:")
        terminal.child.send(PASSCODE + "\r")
        return terminal

    with Server(Path("class"), "--texts", ".", "--jobs", "2") as server:
        on_screen("ssh", join)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, chdir(home):
        os.environ["LMPLAY_HOME"] = home
        for scale in SCALES:
            Path(f"text{scale}x.txt").write_text(TEXT[: 10_000 * scale])
        for name in sys.argv[1:] or ["shell", "python", "screen", "ssh"]:
            globals()[name]()
