import pytest

from lmcore import api
from lmcore.evaluation.scoreboard import measure, verdict
from lmcore.text.builtin import BUILTINS
from tests.helpers import make, run


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda m: api.next_words(m, "a", top=0), "top must be"),
        (lambda m: api.next_tokens(m, "a", top=-1), "top must be"),
        (lambda m: api.generate(m, "a", tokens=-1), "tokens must be"),
        (lambda m: api.generate(m, "a", sampling=api.Sampling(temperature=-1)), "temperature"),
        (lambda m: m.edited((api.Edit("typo"),)), "kind"),
        (lambda m: api.pair_accuracy(m, []), "no pairs"),
        (lambda m: api.next_words_with(m, "a", ("a b",), weight=3), "weight must be"),
    ],
)
def test_a_wrong_argument_is_named(mistake, cause):
    with pytest.raises(api.LmError, match=cause):
        mistake(api.Reader(make("ngram")))


def test_a_long_list_of_words_is_never_cut_inside_one():
    text = "alpha\nbeta\tgamma\n" * 2000
    found = api.score(api.Reader(make("ngram", text, "word", "stream", order=2)), text)
    assert (found.tokens, found.unknown) == (6000, 0)


def test_a_model_is_measured_on_the_stories_of_its_own_language():
    chinese = BUILTINS["stories-zh"].load()
    run(chinese, name="one", family="ngram", tokenizer="bpe")
    run(sources=[{"path": "builtin:stories-en"}], name="cheat", shape={"causal": False})
    run(sources=[{"path": "builtin:stories-en"}], name="honest")
    one, cheat, honest = (measure(api.load(name)) for name in ("one", "cheat", "honest"))
    assert one.stories == api.score(api.load("one"), chinese, with_end=False).bits_per_byte
    assert verdict([one, cheat, honest]) == "There are not two models that can be compared."
