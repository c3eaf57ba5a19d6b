"""A bag of words, against scikit-learn, and the tables that it is trained on."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix

from lmcore import api, store
from lmcore.errors import LmError
from lmcore.text.builtin import BUILTINS
from lmcore.text.labelled import read_labelled, with_one_spelling
from lmcore.text.lookup import TermTokenizer
from lmcore.training.recipe import make_recipe
from lmcore.training.trainer import train

ROWS = [line.split("\t") for line in BUILTINS["reviews-en"].load().splitlines()[1:]]
CLEAN = [
    ("Good, very good.", "yes"),
    ("Bad film", "no"),
    ("Café was nice", "yes"),
    ("Dull one", "no"),
]


def tsv(rows):
    return "".join("\t".join(row) + "\n" for row in [("text", "label"), *rows])


def trained(rows=ROWS, **values):
    recipe = make_recipe(
        {"name": "mine", "task": "classify", "sources": [{"text": tsv(rows)}]} | values
    )
    return list(train(recipe))[-1], api.load("mine")


def read(table, encoding="utf-8", text=None, label=None):
    return with_one_spelling(
        read_labelled("a.csv", table.encode(encoding), None, text, label), ["yes", "no"]
    )


@pytest.mark.parametrize(
    ("weighting", "theirs"), [("tf-idf", TfidfVectorizer), ("counts", CountVectorizer)]
)
@pytest.mark.parametrize("labels", [2, 3])
def test_it_agrees_with_scikit_learn(weighting, theirs, labels):
    rows = [
        (text, "neutral" if labels == 3 and n % 5 == 0 else label)
        for n, (text, label) in enumerate(ROWS)
    ]
    (texts, truth), held_out = zip(*rows[:130], strict=True), rows[130:]
    finished, model = trained(
        rows[:130], valid=[{"text": tsv(held_out)}], shape={"weighting": weighting}
    )
    features = theirs(analyzer=TermTokenizer.split)
    fitted = LogisticRegression(alpha=0.1, tol=1e-8, max_iter=5000).fit(
        features.fit_transform(texts), truth
    )
    unseen = features.transform([text for text, _label in held_out])
    found = [
        {one.label: one.probability for one in api.classify(model, text)} for text, _ in held_out
    ]
    assert_allclose(
        [[one[c] for c in fitted.classes_] for one in found],
        fitted.predict_proba(unseen),
        atol=5e-3,
    )
    expected = confusion_matrix([label for _text, label in held_out], fitted.predict(unseen))
    assert finished.report.confusion == expected.tolist()
    assert finished.accuracy == pytest.approx(np.trace(expected) / len(held_out))
    assert finished.report.commonest_share == pytest.approx(
        expected.sum(axis=1).max() / len(held_out)
    )


@pytest.mark.parametrize(
    ("code", "text", "label"), [("en", "A great film", "positive"), ("zh", "又脏又差", "差评")]
)
def test_the_built_in_reviews_teach_it_something(code, text, label):
    model = api.train(f"builtin:reviews-{code}", name="mine", family="bow")
    assert api.classify(model, text)[0].label == label


def test_order_is_lost_and_the_pushes_add_up_to_the_log_odds():
    _finished, model = trained()

    @given(st.permutations(["the", "food", "was", "not", "very", "very", "good", "zorp"]))
    def holds(words):
        found, (first, second) = (
            api.bag(model, " ".join(words)),
            api.classify(model, " ".join(words)),
        )
        assert found.words == api.bag(model, " ".join(sorted(words)).upper()).words
        total = found.bias + sum(word.push for word in found.words)
        assert total == pytest.approx(np.log(first.probability / second.probability), abs=1e-4)
        shorter = api.classify(model, " ".join(w for w in words if w != found.words[0].word))
        assert found.words[0].probability == pytest.approx(
            next(o.probability for o in shorter if o.label == found.label)
        )

    holds()


def test_no_held_out_text_is_trained_on_or_quoted_in_the_card():
    finished, _model = trained(ROWS * 2)
    assert (sum(map(sum, finished.report.confusion)), finished.notes) == (2 * len(ROWS) // 5, [])
    assert finished.report.mistakes[0].text not in (store.find("mine") / "card.json").read_text()


@pytest.mark.parametrize(
    "use",
    [api.next_words, api.next_tokens, api.generate, api.score, api.surprisal, api.why, api.flow],
)
def test_a_classifier_says_that_it_is_not_a_language_model(use):
    with pytest.raises(LmError, match=r"is a classifier|no parts"):
        use(trained()[1], "good")


CSV = 'text,label\n"Good, very good.",yes\nBad film,no\nCafé was nice,yes\nDull one,no\n'


@pytest.mark.parametrize(
    ("table", "encoding"),
    [
        (CSV, "utf-8-sig"),
        (CSV.replace("\n", "\r\n"), "utf-16"),
        (
            "My reviews\n\n"
            + CSV.replace("text,label", "Review, SENTIMENT").replace("no\n", "No\n\n"),
            "utf-8",
        ),
        (CSV.replace("text,label", "phrase,mood"), "utf-8"),
        (CSV.replace("film,no", "film,No.").replace("nice,yes", "nice,ｙｅｓ"), "utf-8"),
        (CSV.partition("\n")[2], "utf-8"),
        ("".join(f"{n};{label};{text}\n" for n, (text, label) in enumerate(CLEAN)), "utf-8"),
        (CSV.replace("Café", "text,label\nCafé"), "utf-8"),
        (
            "".join(
                json.dumps({"id": n, "y": y, "body": x}) + "\n" for n, (x, y) in enumerate(CLEAN)
            ),
            "utf-8",
        ),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_rows(table, encoding):
    assert read(table, encoding) == CLEAN


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (CSV.replace(",no", ",yes"), "every row has the label “yes”"),
        (CSV.replace("Bad film", ""), "line 3: the text is empty"),
        (CSV.replace("Bad film,no", "Bad film"), "line 3: the label is empty"),
        (CSV.replace('"', ""), "line 2: expected 2 columns, found 3"),
        ("text,label\n", "has no rows"),
        (
            "a,b,c\n" + "One long text,x,p\nAnother long text,y,q\n" * 3,
            "name its text column.*3 “c”",
        ),
        ("text,label\n" + "".join(f"word,{n}\n" for n in range(101)), "101 different labels"),
    ],
)
def test_a_bad_table_names_its_cause_and_keeps_the_old_model(table, cause):
    trained()
    Path("a.csv").write_text(table)
    with pytest.raises(LmError, match=cause):
        api.train("a.csv", name="mine", family="bow", overwrite=True)
    assert (store.own_names(), store.card_of("mine").labels) == (["mine"], ["negative", "positive"])


def test_columns_can_be_named_or_numbered():
    table = "a,b,c\nOne long text,x,yes\nAnother long text,y,no\n"
    assert (
        read(table, label="C")
        == read(table, text="1", label="3")
        == [("One long text", "yes"), ("Another long text", "no")]
    )
