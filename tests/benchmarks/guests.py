"""Real models. Usage: python -m tests.benchmarks.guests [write|keys|rounding|verify]...

They are downloaded if they are not here.
"""

import csv
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import transformers

from lmcore import api, store
from lmcore.inference.chat import prompt_of, reply
from lmcore.inference.verification import verify as verification
from tests.benchmarks.screens import TYPED
from tests.benchmarks.terminal import Terminal, spread

GPT2, SMOL = "hf:openai-community/gpt2", "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
OPENINGS = ["The history of the city begins", "My neighbour keeps bees, and", "In 1905, Einstein"]
MESSAGES = ["Why is the sky blue?", "Give me a recipe for pancakes.", "Who was Ada Lovelace?"]
TOKENS = 64


def write():
    """Greedy, beside `transformers` with its defaults, taking turns on the same prompts."""
    for name in GPT2, SMOL:
        ours, folder = api.load(name, exact=False), store.find(name)
        theirs = transformers.AutoModelForCausalLM.from_pretrained(folder)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        chats = [prompt_of(ours, [api.Message("user", message)]) for message in MESSAGES]
        counts, seconds = np.zeros(2), np.zeros(2)
        for turn, prompt in enumerate(["Hello", *(OPENINGS if name == GPT2 else chats)]):
            start = time.perf_counter()
            written = sum(1 for _ in zip(range(TOKENS), reply(ours, prompt), strict=False))
            middle, given = time.perf_counter(), tokenizer(prompt, return_tensors="pt")
            out = theirs.generate(**given, max_new_tokens=TOKENS, do_sample=False)
            if turn:  # the first warms up
                counts += written, out.shape[1] - given.input_ids.shape[1]
                seconds += middle - start, time.perf_counter() - middle
        mine, other = counts / seconds
        print(
            f"{name}: {mine:.0f} tokens/s against {other:.0f} in {theirs.dtype}, {mine / other:.1f} times"
        )


def keys():
    """A key to the last change on the real screen."""
    for models in [GPT2], [*store.default_names("en")[:3], GPT2]:
        with Terminal("", *(f"--model={name}" for name in models)) as terminal:
            terminal.listen(5)
            while "loading" in terminal.text():
                terminal.listen(1)
            print(f"{len(models)} columns: {spread(terminal.press(TYPED['en'][:120], 0.24)[1])}")


def rounding():
    """The most that a word of the top ten moves when the weights are rounded."""
    for name in GPT2, SMOL:
        exact, fast, gaps = api.load(name), api.load(name, exact=False), []
        for end in range(5, len(TYPED["en"]), 9):
            true, shown = (api.next_words(m, TYPED["en"][:end]).candidates for m in (exact, fast))
            known = {(c.word, c.typed): c.probability for c in shown}
            gaps += [abs(c.probability - known.get((c.word, c.typed), 0)) for c in true]
        print(f"{name}: {100 * max(gaps):.2f} percentage points")


def verify():
    """An answer is right if it matches its question's pattern. Both are model-written."""
    name = os.environ.get("CHAT_MODEL", SMOL)
    model, tally = api.load(name, exact=False), {}
    with (Path(__file__).parent / "questions.tsv").open() as file:
        for question, pattern in csv.reader(file, delimiter="\t"):
            draft = api.chat(model, question, tokens=64)
            *_, found = verification(model, question, draft)
            right = tuple(bool(re.search(pattern, text, re.I)) for text in (draft, found.revised))
            tally[right] = tally.get(right, 0) + 1
            print(right, question, repr(draft), found.checks, repr(found.revised), file=sys.stderr)
    words = {(0, 1): "helped", (1, 0): "harmed", (1, 1): "stayed right", (0, 0): "stayed wrong"}
    print(name, {word: tally.get(right, 0) for right, word in words.items()})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LMPLAY_HOME"] = home
        for chosen in sys.argv[1:] or ["write", "keys", "rounding", "verify"]:
            globals()[chosen]()
