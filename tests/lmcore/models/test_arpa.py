"""ARPA files out and in, against the format's own rule written out over a dictionary."""

import gzip
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lmcore import api, bundle
from lmcore.errors import LmError
from lmcore.importing import import_arpa
from lmcore.models.ngram.arpa import arpa_lines, arpa_words
from lmcore.models.ngram.explain import look_up
from lmcore.models.registry import FAMILIES
from lmcore.text.lookup import WordTokenizer
from lmcore.text.tokenizer import START
from tests.helpers import SAM, STORIES, make

SMALL = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-2\t<unk>\t0
-99\t<s>\t-0.5
-0.7\t</s>\t0
-0.4\tI\t-0.25
-0.6\tam\t0

\\2-grams:
-0.1\t<s> I\t-0.125
-0.2\tI am\t0
-0.3\tam </s>\t0

\\3-grams:
-0.05\t<s> I am

\\end\\
"""


def by_the_rule(arpa, words):
    """The log10 probability of each word after `<s>`."""
    rows = [line.split("\t") for line in arpa.split("\n") if "\t" in line]
    listed = {tuple(row[1].split(" ")): (float(row[0]), float([*row, 0][2])) for row in rows}
    order = max(map(len, listed))

    def log10(ngram):
        if ngram in listed:
            return listed[ngram][0]
        return listed.get(ngram[:-1], (0, 0))[1] + log10(ngram[1:]) if ngram[1:] else -100

    text = ("<s>", *(word if (word,) in listed else "<unk>" for word in words))
    return [log10(text[max(0, end - order) : end]) for end in range(2, len(text) + 1)]


def exported(made):
    return "\n".join(arpa_lines(made.model, made.tokenizer, made.card.cut)) + "\n"


def imported(data, **options):
    """By way of a saved folder."""
    Path("a.arpa").write_bytes(data.encode() if isinstance(data, str) else data)
    bundle.save(import_arpa(Path("a.arpa"), "a", **options), Path("a"))
    return bundle.load(Path("a"), "a")


def log10s(made, text):
    return made.model.score(made.tokenizer.pack([text], made.card.cut)) / math.log(10)


@given(
    texts=st.lists(st.text("ab c", min_size=1, max_size=30), min_size=1, max_size=3),
    probe=st.text("abd ", min_size=1, max_size=8),
    order=st.integers(1, 6),
    smoothing=st.sampled_from(["add-k", "interpolated", "kneser-ney"]),
    cut=st.sampled_from(["stream", "lines"]),
    prune=st.integers(0, 1),
)
def test_any_export_and_its_import_score_as_the_model_does(
    texts, probe, order, smoothing, cut, prune
):
    made = make("ngram", "abc ", "char", cut, order=order, smoothing=smoothing)
    packed = made.tokenizer.pack(texts, cut)  # several streams, as from several files
    counted = FAMILIES["ngram"].load().learn(made.card.config, packed, prune)
    made = bundle.Bundle("", made.card, made.tokenizer, counted)
    arpa, names = exported(made), arpa_words(made.tokenizer)
    words = [names[token] for token in made.tokenizer.pack([probe], cut)[1:]]
    assert_allclose(by_the_rule(arpa, words), log10s(made, probe), atol=1e-5)
    assert_allclose(log10s(imported(arpa), probe), log10s(made, probe), atol=1e-5)


@pytest.mark.parametrize("commented", [True, False])
def test_an_export_of_pieces_comes_back_cutting_text_in_the_same_way(commented):
    made = make("ngram", STORIES[:6000], "bpe", "documents", 500, order=3)
    back = imported(exported(made).split("\n", not commented)[-1])
    text = STORIES[6000:9000] + "  好\t▁ <s>"
    assert back.tokenizer.encode(text) == made.tokenizer.encode(text)
    assert back.card.cut == ("documents" if commented else "lines")
    assert_allclose(log10s(back, text), log10s(made, text), atol=1e-5)


def test_a_literal_unk_is_the_unknown_word():
    made = make("ngram", SAM + "the <unk> am\nI am <unk>\n<UNK> ham", "word", "lines", order=3)
    for line in "I am <unk>", "I am zebra", "<UNK> ham":
        expected = by_the_rule(exported(made), [*line.split(), "</s>"])
        assert_allclose(log10s(made, line), expected, atol=1e-5)


@pytest.mark.parametrize("cut", ["lines", "stream"])
def test_a_texts_own_sentence_marks_change_nothing(cut):
    marked = "".join(f"<s> {line} </s>\n" for line in SAM.splitlines())
    plain, made = (make("ngram", text, "word", cut, order=3) for text in (SAM, marked))
    assert exported(made) == exported(plain)
    reader = api.Reader(made)
    assert api.score(reader, marked).loss == api.score(reader, SAM).loss
    assert api.next_words(reader, "<s> I ").candidates == api.next_words(reader, "I ").candidates
    words = api.line_up(marked, [api.surprisal(reader, marked)])
    bits = [word.bits[0] for word in words]
    assert_allclose(bits, api.surprisal(reader, SAM).bits)


def test_a_saved_table_with_marks_for_words_keeps_them():
    tokenizer = WordTokenizer(json.dumps(["<s>", "a", "<unk>", "</s>"]).encode())
    assert tokenizer.encode("<s> a <unk> b </s>") == [3, 4, 5, 0, 6]
    made = make("ngram", "a <unk> a\n<unk> a", cut="lines", tokenizer=tokenizer, order=2)
    expected = by_the_rule(exported(made), ["a", "<unk>", "</s>"])
    assert_allclose(log10s(made, "a <unk>"), expected, atol=1e-5)


DIALECTS = {
    "KenLM": SMALL.replace("-99", "0").encode(),
    "SRILM": ("\n" + SMALL.replace("\t0\n", "\n")).encode(),
    "IRSTLM": SMALL.replace("ngram 2=3", "ngram  2=        4")
    .replace("-99", "-1.5")
    .replace("\\2-grams:\n", "\\2-grams:\n-0.4\t<s> <s>\t-0.3\n")
    .encode(),
    "CMU": (
        "Beginning of data mark: \\data\\\n" + SMALL.replace("\t", " ").replace("unk", "UNK")
    ).encode(),
    "Notepad": SMALL.replace("\n", "\r\n").encode("utf-8-sig"),
    "gzip": gzip.compress(SMALL.encode()),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_numbers_worked_by_hand(dialect):
    made = imported(DIALECTS[dialect])
    assert_allclose(log10s(made, "I am"), [-0.1, -0.05, -0.3], atol=1e-6)
    assert_allclose(log10s(made, "I I x"), [-0.1, -0.125 - 0.25 - 0.4, -0.25 - 2, -0.7], atol=1e-6)
    assert made.model.distribution((START,))[START] == 0


def test_without_unk_an_unknown_word_costs_what_it_does_in_kenlm():
    made = imported(SMALL.replace("-2\t<unk>\t0\n", "").replace("1=5", "1=4"))
    assert_allclose(log10s(made, "x"), [-0.5 - 100, -0.7], atol=1e-5)
    assert "no <unk>" in made.card.history.notes[0]


def test_words_are_found_however_their_accents_were_written():
    made = imported(
        SMALL.replace("am\t", "cafe\u0301\t")
        .replace(" am", " cafe\u0301")
        .replace("\tam", "\tcafe\u0301")
    )
    assert_allclose(log10s(made, "I café"), [-0.1, -0.05, -0.3], atol=1e-6)


def test_a_file_in_an_older_encoding_is_read():
    made = make(
        "ngram",
        "今天 天气 很 好\n我们 一起 去 学校 学习 中文\n他们 在 家里 看 电视",
        "word",
        "lines",
    )
    assert imported(exported(made).encode("gbk")).tokenizer.units == made.tokenizer.units


def test_a_file_of_characters_can_read_text_without_spaces():
    arpa = SMALL.replace("I", "你").replace("\tam", "\t好").replace(" am", " 好")
    assert_allclose(log10s(imported(arpa, kind="char"), "你好"), log10s(imported(arpa), "你 好"))
    with pytest.raises(LmError, match="“am” is not one character"):
        imported(SMALL, kind="char")


NGRAMS = st.lists(st.sampled_from(["<s>", "a", "b", "c", "</s>"]), min_size=2, max_size=4).map(
    tuple
)


@given(
    longer=st.dictionaries(
        NGRAMS, st.tuples(st.integers(-30, -4), st.integers(-9, 1)), max_size=30
    ),
    probe=st.lists(st.sampled_from("abcd"), max_size=6),
)
def test_a_file_pruned_in_any_way_follows_the_rule_everywhere(longer, probe):
    """Its N-grams come in any order, and their beginnings and ends may be absent."""
    listed = {(word,): (-7, -3) for word in ("c", "</s>", "a", "<s>", "b", "<unk>")} | longer
    orders = [[g for g in listed if len(g) == n] for n in range(1, max(map(len, listed)) + 1)]
    arpa = "\\data\\\n" + "".join(f"ngram {n}={len(o)}\n" for n, o in enumerate(orders, 1))
    for n, ngrams in enumerate(orders, 1):
        arpa += f"\\{n}-grams:\n"
        arpa += "".join(
            f"{listed[g][0] / 10}\t{' '.join(g)}\t{listed[g][1] / 10}\n" for g in ngrams
        )
    made, expected = imported(arpa + "\\end\\"), by_the_rule(arpa, [*probe, "</s>"])
    assert made.card.parameters == len(listed)
    assert_allclose(log10s(made, " ".join(probe)), expected, atol=1e-5)
    assert_allclose(by_the_rule(exported(made), [*probe, "</s>"]), expected, atol=1e-5)
    tokens = tuple(made.tokenizer.pack([" ".join(probe)], "lines").tolist())
    for at, log10 in enumerate(expected, 1):
        assert made.model.distribution(tokens[:at])[tokens[at]] == pytest.approx(
            10**log10, rel=1e-4
        )
        adds = [step.adds for step in look_up(made.model, tokens[:at], tokens[at])]
        assert (np.count_nonzero(adds), sum(adds)) == (1, pytest.approx(10**log10, rel=1e-4))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "not an ARPA file"),
        (SAM, "not an ARPA file"),
        (b"mmap lm http://kheafield.com/code format version 5\n\0", "KenLM's binary"),
        ("iARPA\n" + SMALL, "compile-lm"),
        (gzip.compress(SMALL.encode())[:-20], "gzip data is damaged"),
        (gzip.compress(b"\n" * 100_000), "line 1,001: this is not"),
        (gzip.compress(b"a" * 100_000), "line 1: this is not"),
        (SMALL[: SMALL.index("-0.3")], "the 2-grams end after 2 of the 3"),
        (SMALL.replace("2=3", "2=4"), "line 18: the 2-grams end after 3 of the 4"),
        (SMALL.replace("2=3", "2=2"), r"line 16: expected \\3-grams:"),
        (SMALL.replace("\\end\\", ""), r"expected \\end\\"),
        (SMALL.replace("-0.2\tI am", "-0.2\tI was"), "line 15: “was” is not among the 1-grams"),
        (SMALL.replace("-0.2\tI am\t0", "-0.2\tI"), "line 15: expected a log10 probability"),
        (SMALL.replace("-0.2\t", "nan\t"), "line 15: expected a log10 probability"),
        (SMALL.replace("-0.2\t", "0.63\t"), "line 15: expected a log10 probability"),
        (SMALL.replace("3=1", "3=900000000"), "N-grams, and the limit is 20,000,000"),
        (SMALL.replace("1=5", "1=600000"), "600,000 words, and the limit"),
        ("\\data\\\n" + "".join(f"ngram {n}=1\n" for n in range(1, 8)), "7 orders"),
    ],
    ids=lambda value: str(value)[:20] if len(value) < 60 and type(value) is str else "",
)
def test_a_bad_file_is_refused_with_its_fault(data, message):
    with pytest.raises(LmError, match=f"^cannot import a.arpa: .*{message}"):
        imported(data)
