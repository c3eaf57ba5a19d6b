"""Whole-word probabilities against adding up every text that a tiny model can write."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmcore import store
from lmcore.errors import LmError
from lmcore.inference import candidates, healing, search
from lmcore.inference.candidates import next_tokens, next_words
from lmcore.inference.reader import Reader
from lmcore.inference.word_rank import word_probability
from lmcore.inference.words import Spelling
from lmcore.text.tokenizer import END, START, Tokenizer
from tests.helpers import STORIES, make


class Pieces(Tokenizer):
    """A vocabulary given by hand, which takes the longest piece that fits."""

    kind = "bpe"

    def __init__(self, *pieces):
        self.pieces = [b""] * 3 + [p if isinstance(p, bytes) else p.encode() for p in pieces]

    def encode(self, text):
        data, tokens = text.encode(), []
        while data:
            piece = max((p for p in self.pieces[3:] if data.startswith(p)), key=len)
            tokens.append(self.pieces.index(piece))
            data = data[len(piece) :]
        return tokens

    def to_bytes(self):
        return b""


class Scripted:
    """A model that is a function from the tokens so far to the next one's probabilities."""

    def __init__(self, after):
        self.after = after

    def advance(self, tokens, state, tap):
        return (state or ()) + tokens

    def branch(self, paths, state, tap):
        return np.array([self.after((state or ()) + path) for path in paths])

    def predict(self, tokens, state, tap):
        state = self.advance(tuple(tokens[0].tolist()), state, tap)
        with np.errstate(divide="ignore"):
            return np.log([[self.after(state)]]), state

    def window_start(self, length):
        return 0


def scripted(tokenizer, after):
    return Reader(replace(make("ngram"), tokenizer=tokenizer, model=Scripted(after)))


def cut_short(made, length):
    """The real model, except that it must end at this length, so that its texts can be listed."""
    known = {}

    def after(tokens):
        if tokens not in known:
            row = np.exp(made.model.predict(np.array([tokens]))[0][0, -1].astype(float))
            row[:END] = 0
            known[tokens] = row / row.sum() if len(tokens) < length else np.eye(len(row))[END]
        return known[tokens]

    return after


def every_text(tokenizer, after, tokens, chance=1.0):
    for token, probability in enumerate(after(tokens)):
        if probability and token == END:
            yield b"".join(tokenizer.pieces[t] for t in tokens), chance * probability
        elif probability:
            yield from every_text(tokenizer, after, (*tokens, token), chance * probability)


def brute_force(tokenizer, after, settled, text):
    """The first word of each whole text that reaches past what was typed."""
    found, total = Counter(), 0.0
    for data, chance in every_text(tokenizer, after, (START, *tokenizer.encode(settled))):
        if data.startswith(text.encode()):
            total += chance
            words = re.finditer(r"[a-z]+(?:'[a-z]+)*|\S", data.decode(errors="replace"))
            word = next((word for word in words if word.end() > len(text)), None)
            found[(word[0], max(0, len(text) - word.start())) if word else ("</s>", 0)] += chance
    return {guess: chance / total for guess, chance in found.items() if guess[0] != "\ufffd"}


ENGLISH = Pieces(" ", "a", "n", " a", " an", "'", ".", "n'")
CHINESE = Pieces("不", "知", "知道", "道", "不知道", b"\xe5", b"\xa5\xbd")  # the last two spell 好


@pytest.fixture
def exhaustive(monkeypatch):
    monkeypatch.setattr(candidates, "FLOOR", 1e-12)
    monkeypatch.setattr(candidates, "MATTERS", 0)
    monkeypatch.setattr(search, "AT_ONCE", 10_000)
    monkeypatch.setattr(healing, "AT_ONCE", 10_000)


@pytest.mark.parametrize("family", ["transformer", "lstm"])
@pytest.mark.parametrize(
    ("tokenizer", "settled", "tail"),
    [
        (ENGLISH, "", ""),
        (ENGLISH, "a", " "),
        (ENGLISH, "a", " a"),
        (ENGLISH, "n", " an"),
        (ENGLISH, "n", " an'"),
        (ENGLISH, "a", "."),
        (CHINESE, "", "不知"),
        (CHINESE, "", "知道"),
    ],
)
def test_candidates_match_brute_force(exhaustive, family, tokenizer, settled, tail):
    made = make(family, "a" if tokenizer is ENGLISH else "不", tokenizer=tokenizer)
    after = cut_short(made, len(tokenizer.encode(settled)) + 5)
    expected = brute_force(tokenizer, after, settled, settled + tail)
    reader = scripted(tokenizer, after)
    found = {
        (c.word, c.typed): c.probability
        for c in next_words(reader, settled + tail, 5000).candidates
    }
    assert found == pytest.approx(expected, abs=1e-7)
    for (word, typed), probability in Counter(expected).most_common(6):
        aimed = word_probability(reader, settled + tail, word, typed)[0]
        # It leaves out runs of spaces.
        assert 0.6 * probability < aimed <= probability + 1e-7, (word, typed)


def test_a_prefix_is_not_a_word():
    """The example of Oh and Schuler: `a` and `ax` are 0.4 and 0.6, not 1 and 0.6."""
    tokenizer = Pieces(" a", "x", " ")
    rows = {START: [0, 0, 0, 1, 0, 0], 3: [0, 0, 0, 0.4, 0.6, 0], 4: [0, 0, 0, 1, 0, 0]}
    prediction = next_words(
        scripted(tokenizer, lambda tokens: np.array(rows[tokens[-1]], float)), ""
    )
    assert [(c.word, c.adds, c.probability) for c in prediction.candidates] == [
        ("ax", " ax", pytest.approx(0.6)),
        ("a", " a", pytest.approx(0.4)),
    ]


READERS = [Reader(make("ngram", kind=kind, size=600)) for kind in ("bpe", "char", "word")]


@pytest.mark.parametrize("reader", READERS, ids=["bpe", "char", "word"])
@given(
    st.text(
        st.sampled_from("the a'’ \n.,好🙂é\x1b\u200d") | st.characters(codec="utf-8"), max_size=30
    )
)
def test_candidates_are_distinct_and_sum_to_at_most_one(reader, text):
    prediction = next_words(reader, text, quick=True)
    chances = [c.probability for c in prediction.candidates]
    assert len({(c.word, c.typed) for c in prediction.candidates}) == len(chances) > 0
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) <= 1 + 1e-6
    assert all((text + c.adds).endswith(c.word) for c in prediction.candidates if c.adds)


def test_the_caches_never_change_an_answer():
    made = make("transformer", kind="bpe", context=16)
    warm = Reader(made)
    for end in range(100, 140, 3):
        found, fresh = (next_tokens(r, STORIES[:end]).candidates for r in (warm, Reader(made)))
        assert [c.probability for c in found] == pytest.approx(
            [c.probability for c in fresh], abs=1e-5
        )


def test_where_there_is_nothing_to_heal_raw_tokens_are_the_softmax():
    made = make("transformer")
    softmax = np.exp(made.model.predict(np.array([made.prompt_tokens("Once upon ")]))[0][0, -1])
    found = next_tokens(Reader(made), "Once upon ").candidates
    assert [c.probability for c in found] == pytest.approx(np.sort(softmax)[:-11:-1], abs=1e-5)


def test_a_long_text_uses_its_end_and_says_so():
    reader = Reader(store.load("en/transformer"))
    text = STORIES.replace("\n\n", "\n") * 7 + "Once upon a"
    prediction = next_words(reader, text)
    assert 64 < prediction.seen_tokens <= 128 < prediction.tokens
    assert text.endswith(prediction.seen)
    assert prediction.candidates[0].word == "time"
    with pytest.raises(LmError, match="limit is 100,000"):
        next_words(reader, "a" * 100_001)


def test_only_the_tokens_that_a_longer_one_could_replace_are_searched_again():
    reach = Spelling(CHINESE).reach
    assert [reach(CHINESE.encode(text)) for text in ("道知道", "道道知", "道不知")] == [0, 1, 2]
