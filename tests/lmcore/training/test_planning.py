"""From a recipe to a corpus, batches and a plan."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lmcore.errors import LmError
from lmcore.evaluation import growth
from lmcore.paths import ASSETS
from lmcore.text.tokenizer import END, START
from lmcore.training import calibration, hardware, mixing
from lmcore.training.batches import Batches
from lmcore.training.corpus import prepare
from lmcore.training.plan import make_plan
from lmcore.training.recipe import Source, check_settings, make_recipe, merge, read_recipe
from tests.helpers import STORIES, recipe, run

NUMBERS = "".join(f"line {n}\n" for n in range(2000))


def plain(**values):
    return make_recipe(
        {"name": "a", "sources": [{"path": "builtin:python-docs"}], "tokenizer": "char"} | values
    )


@pytest.mark.parametrize("cut", ["stream", "lines", "documents"])
@pytest.mark.parametrize("tokenizer", ["char", "word"])
def test_a_tenth_is_held_out_and_nothing_is_lost(cut, tokenizer):
    (parts, _), whole = mixing.read_source(Source(text=NUMBERS), cut, None), tokenizer == "word"
    train, valid = mixing.hold_out(parts, 10**6, whole)
    assert mixing.size(valid) == pytest.approx(mixing.size(parts) / 10, rel=0.02)
    split = str.split if whole else list
    assert sorted(u for part in train + valid for u in split(part)) == sorted(
        u for part in parts for u in split(part)
    )
    assert mixing.repeated_share(train, valid) == 0


def test_a_weight_says_how_often_a_source_is_read():
    sources = [{"text": "a\n" * 100, "weight": 2.5}, {"text": "b\n" * 100, "weight": 0.25}]
    corpus = prepare(recipe(sources=sources, cut="lines"), neural=True)
    text = corpus.tokenizer.decode(corpus.train.tolist())
    assert (text.count("a"), text.count("b")) == (250, 25)
    assert corpus.tokenizer.decode(corpus.train[: corpus.once].tolist()).count("a") == 100


def test_sources_can_be_cut_thinned_and_curled():
    source = Source(paragraphs=2, thin={"Tom": 0}, curl=1)
    parts = mixing.reshape(
        ["\n".join("abcdefgh"), "Tom ran", 'Tomorrow, "don\'t"'], source, "documents"
    )
    assert parts[-1] == "Tomorrow, “don’t”"
    assert "\n".join(parts[:-1]) == "\n".join("abcdefgh")
    assert len(parts) > 3


def test_a_short_run_reads_only_an_even_share_of_a_huge_text():
    corpus = prepare(plain(sources=[{"text": "a" * 6_000_000 + "b" * 6_000_000}], seconds=1), True)
    assert len(corpus.train) == pytest.approx(3_000_000, rel=0.02)
    assert np.bincount(corpus.train)[3:] == pytest.approx([1_500_000] * 2, rel=0.05)
    assert "an even 25%" in corpus.facts.notes[0]


def test_batches_pair_each_token_with_the_next_and_cover_the_text():
    packed = np.array([token for n in range(3, 603, 3) for token in (START, n, n + 1, n + 2, END)])
    batches, seen = Batches(packed, context=8, tokens=32, seed=0), set()
    for step in range(75):
        inputs, targets = batches.at(step)
        assert (inputs[:, 0] == START).all()
        assert (inputs[:, 1:] == np.where(targets == END, START, targets)[:, :-1]).all()
        seen |= set(targets.ravel().tolist())
    assert len(seen) > 590
    assert (Batches(packed, 8, 32, 0).at(74)[0] == inputs).all()


def test_more_time_or_speed_buys_a_larger_model_but_a_small_text_caps_it():
    corpus = prepare(plain(), neural=True)

    def size(seconds, speed, corpus=corpus):
        config = make_plan(plain(seconds=seconds), corpus, speed).config
        return config.width**2 * config.layers

    assert size(5, 1e10) < size(100, 1e10) == size(10, 1e11)
    small = prepare(recipe(STORIES), neural=True)
    assert size(3000, 1e10, small) == size(5, 1e10)
    assert make_plan(plain(seconds=3000), small, 1e10).config.dropout > 0


def test_the_fastest_device_is_chosen(monkeypatch):
    monkeypatch.setattr(hardware, "devices", lambda _: ["cpu", "mps"])
    corpus = prepare(recipe(), neural=True)
    for speeds, fastest in ({"cpu": 2e9, "mps": 1e9}, "cpu"), ({"cpu": 2e9, "mps": 9e9}, "mps"):
        monkeypatch.setattr(
            calibration, "_speed", lambda plan, _, speeds=speeds: speeds[plan.device]
        )
        assert calibration.calibrated_plan(recipe(), corpus, None).device == fastest


def test_the_2017_preset():
    config = make_plan(plain(preset="2017"), prepare(recipe(), True), 1e10).config
    found = config.positions, config.norm, config.width, config.heads, config.feed_forward
    assert found == ("sinusoidal", "post", 128, 2, 256)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"seconds": 0}, "seconds"),
        ({"seconds": 5, "steps": 5}, "not both"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"shape": {"width": 100_000}}, "width.*2048"),
        ({"shape": {"width": 2048, "layers": 24}}, "over the limit"),
        ({"shape": {"width": 30, "heads": 4}}, "multiple of"),
        ({"shape": {"context": 1024, "heads": 8, "layers": 8}, "batch": 65_536}, "6 GB"),
        ({"family": "moe", "shape": {"top_k": 5}}, "more than the 4 experts"),
        ({"family": "lstm", "shape": {"heads": 2}}, "LSTM has no setting heads"),
        ({"family": "ngram", "shape": {"order": 7}}, "order"),
        ({"base": "en/ngram"}, "cannot be fine-tuned"),
        ({"sources": [{"path": "builtin:nothing"}]}, "no built-in text"),
        ({"sources": [{"path": "missing.txt"}]}, "cannot read missing.txt"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(values, cause, home):
    with pytest.raises(LmError, match=cause):
        run(**values)
    assert not [
        path for path in home.rglob("*") if path.suffix != ".lock" and path.name != "models"
    ]


def test_later_recipes_win_and_paths_start_from_the_file(tmp_path):
    (tmp_path / "r.toml").write_bytes(
        'steps = 5\r\n[[sources]]\r\npath = "a.txt"\r\n[shape]\r\nwidth = 32\r\n'.encode("utf-16")
    )
    merged = merge(read_recipe(tmp_path / "r.toml"), {"seconds": 2, "shape": {"layers": 1}})
    assert merged == {
        "sources": [{"path": str(tmp_path / "a.txt")}],
        "shape": {"width": 32, "layers": 1},
        "seconds": 2,
    }
    (tmp_path / "r.toml").write_text("stepz = 5")
    with pytest.raises(LmError, match=r"r\.toml.*stepz"):
        read_recipe(tmp_path / "r.toml")


@pytest.mark.parametrize(
    "file", sorted((ASSETS / "recipes").glob("*-*.toml")), ids=lambda f: f.stem
)
def test_the_shipped_recipes_are_valid(file):
    shared = read_recipe(file.with_name(file.name[:2] + ".toml"), Path("corpora"))
    found = make_recipe(merge(shared, read_recipe(file)))
    check_settings(found)
    assert found.name == file.stem


@pytest.mark.parametrize("shrink", [{"thin": {"Tom": 0.1}}, {"practice": "names"}])
def test_the_limit_is_on_the_text_that_is_trained_on(monkeypatch, shrink):
    text = "Tom sat on the mat all day long.\n" * 200 + "We saw Ann, and Ann saw us.\n" * 20
    monkeypatch.setattr("lmcore.training.corpus.MAX_MIX", len(text))
    source = {"text": text, "weight": 3}
    assert len(prepare(recipe(sources=[source | shrink], cut="lines"), True).train) < len(text)
    with pytest.raises(LmError, match="weighted text"):
        prepare(recipe(sources=[source], cut="lines"), True)


def test_a_cost_is_never_zero_where_a_threads_clock_ticks_slowly(monkeypatch):
    monkeypatch.setattr(growth, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(growth.time, "thread_time", lambda: 0.015625)  # no tick during a pass
    monkeypatch.setattr(growth, "LENGTHS", (4, 8))
    assert all(seconds > 0 for _, seconds, _ in growth.costs_by_length("rnn"))
