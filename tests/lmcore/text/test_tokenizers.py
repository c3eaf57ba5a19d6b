import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from lmcore.text.bpe import BpeTokenizer
from lmcore.text.builtin import BUILTINS
from lmcore.text.lookup import CharTokenizer, WordTokenizer
from lmcore.text.parts import count_bytes, cut_into_parts, open_part
from lmcore.text.tokenizer import END, START, UNKNOWN
from tests.helpers import STORIES

ENGLISH = BpeTokenizer.learn([STORIES], 600)
SPACELESS = BpeTokenizer.learn([BUILTINS["stories-zh"].load()], 400)
AWKWARD = st.text(
    st.sampled_from(" \n\t\r\0▁▅ab<s>’，好🙂\u200d\ufeff") | st.characters(codec="utf-8")
)


@pytest.mark.parametrize("tokenizer", [ENGLISH, SPACELESS])
@given(AWKWARD)
@example("  two  spaces \n\n<s> <0x41> ▁ ，！？")
def test_bpe_loses_nothing(tokenizer, text):
    tokens = tokenizer.encode(text)
    assert tokenizer.decode(tokens) == text
    assert not {UNKNOWN, START, END} & set(tokens)
    assert list(tokenizer.encode_parts([text, "", text])) == [tokens, [], tokens]


@pytest.mark.parametrize(
    ("tokenizer", "name"), [(ENGLISH, "stories-en"), (SPACELESS, "stories-zh")]
)
@given(AWKWARD, st.integers(0, 1100))
def test_a_long_text_in_stretches_gives_the_same_tokens(tokenizer, name, odd, at):
    story = (BUILTINS[name].load() * 3)[:3500]
    text = story[:at] + odd + story[at:]
    assert len(tokenizer.stretches(text)) > 2
    assert list(tokenizer.encode_typed(text)) == tokenizer.encode(text)


def test_bpe_learns_from_one_long_line():
    tokenizer = BpeTokenizer.learn(["the cat▅ sat " * 2000], 300)
    assert len(tokenizer.encode(" sat the cat")) == 3


def test_the_same_text_gives_the_same_tokenizer():
    assert BpeTokenizer.learn([STORIES], 600).to_bytes() == ENGLISH.to_bytes()


def test_the_bytes_of_a_character_are_labelled_with_it():
    assert ENGLISH.labels(ENGLISH.encode("a🙂好")) == [
        "a",
        "🙂¹",
        "🙂²",
        "🙂³",
        "🙂⁴",
        "好¹",
        "好²",
        "好³",
    ]


def test_words_keep_their_case_and_a_literal_unk_is_the_unknown_word():
    tokenizer = WordTokenizer.learn(["The the <unk>"], 100)
    assert tokenizer.encode("The\tthe\n<unk>") == [3, 4, UNKNOWN]
    assert tokenizer.encode("THE") == [UNKNOWN]


def test_parts_are_framed_and_a_stream_only_begins():
    tokenizer = CharTokenizer.learn(["aab"], 100)
    a, b = tokenizer.encode("ab")
    assert tokenizer.pack(["a", "b"], "lines").tolist() == [START, a, END, START, b, END]
    assert tokenizer.pack(["ab"], "stream").tolist() == [START, a, b]


def test_cutting_a_text():
    text = "\none\ntwo\n \n\n\n好\n"
    assert cut_into_parts(text, "stream") == [text]
    assert cut_into_parts(text, "lines") == ["one", "two", "好"]
    assert cut_into_parts(text, "documents") == ["one\ntwo", "好"]
    assert count_bytes(["one", "好"], "lines") == 8
    assert open_part("a\n\nb\nc", "documents") == "b\nc"
    assert open_part("a\n\nb\nc", "lines") == "c"
