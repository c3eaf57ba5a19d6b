"""Everything conditions on the characters that are typed, wherever the typing has stopped."""

import math
import unicodedata
from collections import Counter
from dataclasses import replace
from itertools import accumulate
from unittest.mock import patch

import numpy as np
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from lmcore import api
from lmcore.inference import sampling
from lmcore.inference.healing import HealedPrompt
from lmcore.inference.reader import Reader
from lmcore.inference.retrieval import chance_with
from lmcore.inference.word_rank import rescored, token_rank, word_probability
from lmcore.inspection.influence import influences
from lmcore.text.tokenizer import END, START
from tests.helpers import STORIES, make
from tests.lmcore.inference.test_candidates import CHINESE, ENGLISH, Pieces, cut_short, scripted

GREEDY = api.Sampling(temperature=0)
TALE = STORIES[:900].replace("\n", " ") + "\n\nShe didn't say “no”, and a café 🙂 opened."
SAYINGS = (
    "你为什么不去？\n\n你为了什么去北京？\n\n我们今天去北京，明天去北海。\n\n我不知道他为什么生氣。\n\n"
    * 3
)
WORD = regex.compile(r"[\p{Latin}\d]+(?:['’][\p{Latin}\d]+)*|\S")


class Fork(Exception):
    pass


def first_word(text, added, ended, word=WORD):
    """Its letters and how many are typed; None while what follows could still change it."""
    whole = text + added
    found = next((one for one in word.finditer(whole) if one.end() > len(text)), None)
    if found and (ended or whole[found.end() :] not in ("", "'", "’")):
        return found[0], max(0, len(text) - found.start())
    return ("</s>", 0) if ended else None


def written_first_words(reader, text, word=WORD):
    """The exact distribution: `draw` is run once for every outcome of its random choices."""
    prompt, found, runs = HealedPrompt(reader, text), Counter(), [((), 1.0)]
    while runs:
        choices, chance = runs.pop()

        def pick(_settings, _random, weights, left=iter(choices)):  # noqa: B008
            if (choice := next(left, None)) is None:
                raise Fork(weights / weights.sum())
            return choice

        try:
            with patch.object(sampling, "pick", pick):
                pieces = sampling.spell(sampling.draw(prompt, api.Sampling()))
                added = ""
                for added in accumulate(pieces):
                    if guess := first_word(text, added, False, word):
                        break
                else:
                    guess = first_word(text, added, True, word)
            found[guess] += chance
        except Fork as fork:
            (shares,) = fork.args
            likely = np.flatnonzero(shares * chance > 1e-6).tolist()
            runs += [((*choices, n), chance * shares[n]) for n in likely]
    return found


def assert_writing_follows_the_list(reader, text, word=WORD):
    written = written_first_words(reader, text, word)
    listed = {(c.word, c.typed): c.probability for c in api.next_words(reader, text, 40).candidates}
    assert listed
    assert listed == pytest.approx({guess: written[guess] for guess in listed}, abs=3e-3)
    unlisted = [p for guess, p in written.items() if guess not in listed and "�" not in guess[0]]
    assert max(unlisted, default=0) <= min(listed.values()) + 3e-3


def counted(text, kind, size=400):
    """Maximum likelihood leaves few enough ways to go on that all can be followed."""
    return Reader(make("ngram", text, kind, size=size, order=4, smoothing="mle"))


def like_a_guest(reader):
    """Its tokenizer puts a space before whatever it is given."""
    own = reader.bundle.tokenizer
    guest = Pieces(*own.pieces[3:])
    guest.cuts_anywhere, guest.encode = False, lambda text: own.encode(text and " " + text)
    model = make("ngram", TALE, tokenizer=guest, order=4, smoothing="mle")
    return Reader(model)


COUNTED = {
    f"{language}-{kind}": (text, counted(text, kind, size))
    for language, text, size in [("en", TALE, 420), ("zh", SAYINGS, 290)]
    for kind in ("bpe", "char", "word")
}
COUNTED["guest"] = TALE, like_a_guest(COUNTED["en-bpe"][1])


@pytest.mark.parametrize("name", COUNTED)
@settings(max_examples=40)
@given(data=st.data())
def test_at_any_cut_writing_draws_its_first_word_from_the_listed_distribution(name, data):
    text, reader = COUNTED[name]
    text = text[: data.draw(st.integers(0, len(text)))].rpartition("\n")[2]
    word = regex.compile(r"\S+") if name.endswith("word") else WORD
    assert_writing_follows_the_list(reader, text, word)


@pytest.mark.parametrize(("tokenizer", "whole"), [(ENGLISH, "a an'."), (CHINESE, "不知道好")])
def test_it_does_so_too_for_a_model_that_spells_in_every_way(tokenizer, whole):
    made = make("transformer", whole, tokenizer=tokenizer)
    for text in accumulate(whole, initial=""):
        after = cut_short(made, len(tokenizer.encode(text)) + 3)
        assert_writing_follows_the_list(scripted(tokenizer, after), text)


# After " a": " time" 0.5, " tin" 0.2, " t" 0.2, "." 0.1. After " t": "i" or "p". After "i": "p".
HAND = Pieces(" a", " time", " tin", " t", "i", "p", ".", " ", "n")
A, TIME, TIN, T, I, P, STOP = range(3, 10)  # noqa: E741
ROWS = {START: {A: 1}, A: {TIME: 0.5, TIN: 0.2, T: 0.2, STOP: 0.1}, T: {I: 0.5, P: 0.5}, I: {P: 1}}


def by_hand():
    def after(tokens):
        row = ROWS.get(tokens[-1], {END: 1})
        return np.array([row.get(token, 0.0) for token in range(len(HAND))])

    return scripted(HAND, after)


def test_raw_tokens_and_their_pins_are_those_that_agree_with_the_tail():
    reader = by_hand()
    found = api.next_tokens(reader, " a ti")
    assert [(c.word, c.typed, c.adds, c.probability) for c in found.candidates] == [
        (" time", 3, "me", pytest.approx(5 / 8)),
        (" tin", 3, "n", pytest.approx(2 / 8)),
        ("p", 0, "p", pytest.approx(1 / 8)),
    ]
    for pin in " tin", "n":
        label, place = token_rank(reader, " a ti", pin)
        assert (label, place.rank, place.probability) == (" tin", 2, pytest.approx(2 / 8))
    nothing = replace(found, candidates=())
    assert rescored(reader, " a ti", found.candidates, nothing) == pytest.approx(
        [5 / 8, 2 / 8, 1 / 8]
    )


@pytest.mark.parametrize(
    ("chosen", "possible"),
    [
        ({}, {"me", "n", "p"}),
        ({"temperature": 0}, {"me"}),
        ({"top_k": 2}, {"me", "n"}),
        ({"top_p": 0.6}, {"me"}),
        ({"top_p": 0.8}, {"me", "n"}),
    ],
)
def test_the_settings_and_the_count_are_about_tokens_that_add_something(chosen, possible):
    seeded = (api.Sampling(seed=seed, **chosen) for seed in range(40))
    assert {api.generate(by_hand(), " a ti", 1, one) for one in seeded} == possible


def test_writing_goes_on_in_the_same_way_after_a_tail_that_was_spelled_anew():
    prompt = HealedPrompt(Reader(make("lstm", kind="bpe", cut="stream")), "There was a litt")
    steps = [step for step, _ in zip(sampling.draw(prompt, api.Sampling()), range(8), strict=False)]
    again = sampling.draw(prompt, api.Sampling(), steps[0].tokens + steps[1].tokens)
    assert [next(again).tokens for _ in steps[2:]] == [step.tokens for step in steps[2:]]


@pytest.mark.parametrize("name", COUNTED)
@settings(max_examples=25)
@given(data=st.data())
def test_a_trace_explains_the_token_that_is_listed_first_and_written_first(name, data):
    text, reader = COUNTED[name]
    text = text[: data.draw(st.integers(0, len(text)))].rpartition("\n")[2]
    (best,), found = api.next_tokens(reader, text, 1).candidates, api.trace(reader, text)
    assert found.tokens[-1] == best.token
    assert api.generate(reader, text, 1, GREEDY) == best.adds
    if best.adds:
        assert found.tokenizer.decode(found.earlier + found.tokens).split() == (
            (text + best.adds).split()
        )
        if not name.endswith("word"):  # Influence asks Compare about the text, tail and all
            assert found.guess_after(found.guess_at)[0].lstrip(" ") == text.lstrip(" ")


def test_a_pin_finds_the_token_that_takes_in_the_end_of_the_text():
    reader = COUNTED["zh-bpe"][1]
    (best,) = api.next_tokens(reader, "你为什", 1).candidates
    assert (best.adds[0], best.typed > 0) == ("么", True)
    assert token_rank(reader, "你为什", best.adds)[1].rank == 1


CAFE = "le café était fermé. le café ouvre. un café noir était là.\n\n" * 3
ASKED = {
    "words": lambda r, s: api.next_words(r, s("le café")),
    "tokens": lambda r, s: api.next_tokens(r, s("le café é")),
    "writing": lambda r, s: api.generate(r, s("le café"), 8),
    "pin": lambda r, s: word_probability(r, s("le café "), s("était")),
    "raw pin": lambda r, s: token_rank(r, s("le café "), s("était")),
    "trace": lambda r, s: api.trace(r, s("le café"), s(" était")).labels,
    "influence": lambda r, s: list(influences(r, s("le café "), s("était"))),
    "score": lambda r, s: api.score(r, s(CAFE)),
    "read": lambda r, s: api.line_up(s("café là."), [api.surprisal(r, s("café là."))]),
    "pairs": lambda r, s: api.log_probabilities(r, [s("le café")]),
    "passages": lambda r, s: api.Document(s(CAFE)).search(s("fermé")),
    "retrieval": lambda r, s: api.next_words_with(r, s("le café "), (s("le café gèle"),)),
    "retrieved pin": lambda r, s: chance_with(r, s("café "), (s("café gèle"),), 0.5, s("gèle")),
}


@pytest.mark.parametrize("kind", ["bpe", "char", "word"])
def test_a_decomposed_accent_gives_the_numbers_of_a_composed_one(kind):
    made = make("ngram", CAFE, kind, size=300)
    for name, ask in ASKED.items():
        decomposed = ask(Reader(made), lambda text: unicodedata.normalize("NFD", text))
        assert decomposed == ask(Reader(made), str), name


@pytest.mark.parametrize(
    ("text", "order", "seen"),
    [("a 🙂", 4, "🙂²🙂³🙂⁴"), ("a 氣", 3, "氣²氣³"), ("a 氣!", 3, "氣³!"), ("a 氣", 4, "氣")],
)
def test_a_character_that_the_window_cuts_is_shown_by_its_parts(text, order, seen):
    assert api.next_tokens(Reader(make("ngram", kind="bpe", order=order)), text).seen == seen


def test_tokens_that_share_a_character_are_labelled_with_it():
    data = " 好知道".encode()
    tokenizer = Pieces(data[:3], data[3:5], data[5:6], data[6:], b"\xff")
    assert tokenizer.labels(range(3, 8)) == [" 好¹", "好²知¹", "知²", "知³道", "<FF>"]


def test_writing_never_stops_inside_a_character():
    tokenizer = Pieces(*(bytes([byte]) for byte in range(256)))
    reader = Reader(make("ngram", "a🙂氣", tokenizer=tokenizer, order=3, smoothing="mle"))
    found = [api.generate(reader, "a", tokens) for tokens in range(8)]
    assert found == [""] * 4 + ["🙂"] * 3 + ["🙂氣"]


@pytest.mark.parametrize("text", ["the fox was", "the fox.\n\nThe end\n"])
def test_without_the_end_every_cut_is_scored_on_the_same_characters(text):
    """Each model is given the same chance for every token, so only what it is asked can differ."""
    found, tokenizer = {}, make("ngram").tokenizer
    for cut in "stream", "lines", "documents":
        reader = Reader(
            make(
                "ngram", "a", cut=cut, tokenizer=tokenizer, order=1, smoothing="add-k", add_k=1000.0
            )
        )
        found[cut] = api.surprisal(reader, text, with_end=False)
        assert found[cut].score == api.score(reader, text, with_end=False)
    each, size = math.log2(len(tokenizer)), len(text.rstrip())
    breaks = text.count("\n\n")  # two characters to a stream, and one end to the others
    assert [one.score.bits_per_byte for one in found.values()] == pytest.approx(
        [each, *[each * (size - breaks) / size] * 2], rel=0.02
    )
    words = api.line_up(text, list(found.values()))
    assert words[-1].text == text.split()[-1]
    assert all(np.ptp(word.bits) < 0.5 for word in words if word.text)
