"""The replay of BPE, against sentencepiece's own scores."""

from functools import cache
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from lmcore.text.bpe import BpeTokenizer
from lmcore.text.lookup import WordTokenizer
from lmcore.text.merges import merges
from tests.helpers import STORIES


@cache
def tokenizer():
    return BpeTokenizer.learn([STORIES], 800)


def by_the_scores(word):
    """Merge the best-scoring pair anywhere in the word, until none is left."""
    theirs, pieces = tokenizer().processor, list(word.replace(" ", "▁"))
    yield pieces
    while known := [
        (-theirs.get_score(token), at)
        for at, pair in enumerate(pairwise(pieces))
        if (token := theirs.piece_to_id("".join(pair)))
    ]:
        at = min(known)[1]
        pieces = [*pieces[:at], pieces[at] + pieces[at + 1], *pieces[at + 2 :]]
        yield pieces


@given(st.text("abcdefghilmnoprstuwy", min_size=1, max_size=12) | st.sampled_from(STORIES.split()))
def test_the_merges_are_sentencepieces_in_its_order(word):
    steps = list(merges(tokenizer(), tokenizer().encode(" " + word)))
    found = [tokenizer().processor.id_to_piece(list(step.tokens)) for step in steps]
    assert found == list(by_the_scores(" " + word))
    for last, step in pairwise(steps):
        assert tokenizer().pieces[step.tokens[step.new]] == tokenizer().spell(
            last.tokens[step.new :][:2]
        )


@given(st.text(max_size=8))
def test_any_text_ends_in_its_own_tokens(text):
    tokens = tokenizer().encode(text)
    assert list(merges(tokenizer(), tokens))[-1].tokens == tuple(tokens)


def test_whole_words_are_not_merged_from_anything():
    words = WordTokenizer.learn(["a b ab"], 100)
    assert len(list(merges(words, words.encode("ab")))) == 1
