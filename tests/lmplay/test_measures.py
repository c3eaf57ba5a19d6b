"""A lesson's measures, against figures worked out by hand."""

import pytest

from lmplay.lessons.checking import check

SAM = 'model = "demo/sam"'  # a bigram of “I am Sam”, “Sam I am” and “I do not like green eggs…”
TAKEN = {
    # After “I”: am 2/3, do 1/3. After “Sam”: I 1/2, the end 1/2. After “am”: Sam 1/2, the end 1/2.
    f'of = "shift", {SAM}, text = "I ", other = "Sam "': 1,
    f'of = "shift", {SAM}, text = "am ", other = "Sam "': 0.5,
    f'of = "shift", {SAM}, text = "I ", other = "Sam I "': 0,
    f'of = "setting", {SAM}, word = "order"': 2,
    f'of = "setting", {SAM}, word = "smoothing", other = "mle"': 1,
    f'of = "setting", {SAM}, word = "smoothing", other = "add-k"': 0,
    f'of = "versions", {SAM}, text = "green "': 1,
    f'of = "same_sources", {SAM}, other = "demo/copier1"': 0,
    'of = "same_sources", model = "demo/copier2", other = "demo/copier1"': 1,
    f'of = "jump", {SAM}': 0,
    f'of = "pieces", {SAM}, text = "I am Sam"': 3,
    f'of = "begins", {SAM}, text = "{{green|not}} ", word = "eggs"': 0.5,
    f'of = "typed", {SAM}, text = "I am Sam", word = "SAM"': 1,
    'of = "correct", model = "demo/reviews-en"': (17 + 21) / 58,
    'of = "attention", model = "demo/copier1", text = ""': 1,  # <s> can see only itself
    'of = "worksheet", word = "attention", numbers = [0, 0, 0]': 1 / 3,
    'of = "worksheet", word = "attention", other = "scores", numbers = [1, 0, 0]': 0.4619,
}


@pytest.mark.parametrize("measure", TAKEN)
def test_a_measure_gives_the_figure_that_is_worked_out_by_hand(measure, tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text(
        'title = "Mine"\n[[step]]\nsay = "One"\nscreen = { models = ["demo/sam"] }\n'
        f'measure.it = {{ {measure} }}\nchecks = ["it = {TAKEN[measure]}"]'
    )
    (result,) = check(file)
    assert result.holds, result.found
