import json
import re
import subprocess
import sys
import xml.dom.minidom
from pathlib import Path

import pytest
from rich.cells import cell_len
from textual.binding import Binding

from lmcore import bundle, store
from lmcore.errors import LmError
from lmcore.inference.reader import Reader
from lmcore.inspection.tracing import trace
from lmcore.inspection.why import why
from lmcore.text.percent import percent
from lmplay.pages.inspect.page import Inspect
from lmplay.shell.main import Main
from lmplay.state import findings
from lmplay.state.session import Place
from tests.helpers import LANGUAGE_MODELS, STORIES, make
from tests.lmplay.driving import playing

GENERAL = ["Why", "Flow", "Tokens"]
VIEWS = {
    "ngram": ["Counts", "Influence"],
    "transformer": ["Attention", "Layers", "Influence", "Words"],
    "moe": ["Router", "Attention", "Layers", "Influence", "Words"],
}


def test_no_view_claims_a_key_that_is_taken():
    keys = [binding.key for binding in Binding.make_bindings(Inspect.BINDINGS)]
    taken = {binding.key for binding in Binding.make_bindings(Main.BINDINGS)}
    assert (len(set(keys)), taken & set(keys)) == (len(keys), set())


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("from lmplay.pages.inspect.views import all_views; all_views()", {"textual", "torch"}),
        ("import lmplay.lessons.kinds", {"textual", "numpy", "torch"}),
    ],
)
def test_queries_can_be_imported_without_slow_libraries(program, unwanted):
    listing = [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"]
    assert not unwanted & set(subprocess.check_output(listing, text=True).split())


async def test_why_opens_the_model_at_that_word_and_the_place_is_kept(real_workers):
    async with playing("Once upon a ti") as app:
        await app.press("down", "w")
        assert "Once upon [a] time" in app.screen()
        await app.press("tab", "tab", "tab")
        chance = trace(Reader(store.load("en/ngram")), "Once upon a").probabilities[-1].max()
        assert f"P(time) = {chance:.4f}" in app.screen()
        await app.press("left", "m")
        assert "Once [upon] a time" in app.screen()
        assert "forget gate" in app.screen()


@pytest.mark.parametrize("family", LANGUAGE_MODELS)
@pytest.mark.parametrize("text", ["", "a[/] 好🙂 " + STORIES[:60]], ids=["empty", "awkward"])
async def test_every_view_of_every_family_draws_and_takes_its_keys(family, text):
    bundle.save(make(family, kind="bpe"), store.own_folder("mine"))
    async with playing(text, models=("mine",), page="inspect") as app:
        views = VIEWS.get(family, ["Gates", "Layers", "Influence", "Words"])
        assert re.findall(r"\b(?!Tab)[A-Z]\w+", app.lines()[4]) == [*GENERAL, *views]
        for view in views + GENERAL:
            app.app.main.change(place=Place(view=view.lower().replace("tokens", "tokenizer")))
            await app.press(
                "left", "down", *"].xgf", *"t" * (view != "Why"), *"nds[", "enter", "up"
            )
            assert "measuring" not in app.screen()
            assert "Error" not in app.screen()
            assert "after  " in app.screen()
            assert {cell_len(line) for line in app.lines()} == {80}


@pytest.mark.parametrize(
    "text", [STORIES[:900].replace("\n", " ") + "end", "好 🙂 " * 30 + "fin"], ids=["en", "bytes"]
)
async def test_the_matrix_labels_match_the_tensor_after_scrolling_past_the_context(text):
    found = trace(Reader(store.load("en/transformer")), text)
    assert found.earlier
    async with playing(text, models=("en/transformer",), page="inspect") as app:
        await app.press("]", "]", ".", *["up"] * 30, *["left"] * 12)
        query, key = len(found) - 31, len(found) - 43
        weights = found.sites["2.attention"][1]
        assert percent(weights[query, key]) in app.line_with(" gives ")
        assert "layer 3/4 head 2/4" in app.screen()
        # The chosen cell, its row's label and its column's label are marked; read around them.
        strips = app.strips()
        row = next(strip for strip in strips[7:] if any(s.style and s.style.reverse for s in strip))
        label, cell = [s.text.strip() for s in row if s.style and s.style.reverse]
        heading = next(s.text.strip() for s in strips[6] if s.style and s.style.underline)
        assert label == (found.labels[query].strip() or "·")
        assert (found.labels[key].strip() or "·").startswith(heading.rstrip("… "))
        assert cell == f"{100 * weights[query, key]:.0f}"
        shown = " ".join(row.text[1:].replace("░", " ").split()[1:])
        assert shown in " ".join(f"{100 * w:.0f}" for w in weights[query, : query + 1])


async def test_heads_are_listed_by_effect_and_drawn_as_lines_with_their_real_weights():
    text, place = "The little fox opened the", Place(view="attention", zoom=0, lines=True)
    reader = Reader(store.load("en/transformer"))
    heads = [cause.part for cause in why(reader, text).causes if cause.part.kind == "head"]
    async with playing(
        text, (120, 40), models=("en/transformer",), page="inspect", place=place
    ) as app:
        listed = re.findall(r"(?m)^ [▸ ] (\d)\.(\d) ", app.screen())
        assert listed == [(str(head.layer + 1), str(head.index + 1)) for head in heads]
        await app.press(*["up"] * 16, "down", "enter")
        weights = trace(reader, text).sites[f"{heads[1].layer}.attention"][heads[1].index, -1]
        shown = re.findall(r"(?m)(\S+%) *$", app.screen())[:-1]
        assert shown == [percent(weight) for weight in weights if weight >= 0.01]
        await app.press("g")
        assert "░" in app.screen()


async def test_a_masked_cell_is_not_a_zero():
    async with playing("one two three", models=("en/transformer",), page="inspect") as app:
        assert app.line_with("<s>   ").count("░") == 0
        assert "░" in app.line_with(" 100 ")
        await app.press("up", "enter", "up")
        assert "−∞" in app.screen()


async def test_the_router_shows_the_real_gates_and_steps_through_layers_and_tokens():
    found = trace(Reader(store.load("en/moe")), "The cat sat")
    async with playing("The cat sat", models=("en/moe",), page="inspect") as app:
        await app.press("]", "left")
        at = len(found) - 2
        for value in [*found.sites["1.gates"][at], *found.sites["1.weights"][at]]:
            assert f"{value:.4f}" in app.screen()


async def test_an_edit_shows_everywhere_and_clears_with_one_key():
    async with playing("She opened the", column=2, page="inspect") as app:
        await app.press("x")
        assert app.line_with("before")[8:] != app.line_with("after  ")[8:]
        for page in "5", "1":
            await app.press(page)
            assert "head 1.1 silenced" in app.lines()[0]
        plain = next(c for c in app.app.main.page.columns.by_name["en/transformer"].before.values())
        assert "edited" in app.screen()
        assert "→" in app.line_with("door   ")
        await app.press("c")
        assert "silenced" not in app.screen()
        assert app.app.main.page.columns.by_name["en/transformer"].prediction.candidates[
            0
        ].probability == pytest.approx(plain, abs=2e-3)


@pytest.mark.parametrize(("prune", "others"), [(1, []), (0, ["add-k", "mle"])])
async def test_the_order_and_smoothing_change_live_and_come_back(prune, others):
    bundle.save(make("ngram", prune=prune), store.own_folder("mine"))
    async with playing("She opened the", models=("mine",), page="inspect") as app:
        await app.press("[", "[", "s")
        assert [str(edit) for _, edit in app.session.edits] == ["order 2", "interpolated smoothing"]
        await app.press("]", "]", "]")
        for smoothing in others:  # which pruned counts do not allow
            await app.press("s")
            assert [edit.smoothing for _, edit in app.session.edits] == [smoothing]
        await app.press("s")
        assert app.session.edits == ()


async def test_a_word_is_compared_across_two_sentences():
    async with playing(
        "They sat by the river and", column=2, page="inspect", place=Place(view="words")
    ) as app:
        await app.press("v", *"He paid the money and", "enter")
        assert app.lines()[app.lines().index(app.line_with("embedding  ")) + 1].split()[0] == "1.00"


async def test_a_view_is_saved_as_text_picture_and_finding_and_reopens_the_same():
    async with playing("<b>&amp; [/] cat", column=3, page="inspect") as app:
        await app.press("tab", "]", "up", "x")
        before = app.screen()
        await app.press(
            "S",
            "enter",
            "enter",
            "S",
            "down",
            "enter",
            "enter",
            "S",
            "down",
            "down",
            "enter",
            "enter",
        )
        Path("keep.txt").write_text("precious")
        await app.press("S", *"text", "enter", *"keep", "enter", "enter")
    assert Path("keep.txt").read_text() == "precious"
    assert "layer 2/4 head 1/4" in Path("inspect-1.txt").read_text()
    picture = xml.dom.minidom.parse("inspect-1.svg")
    assert any(
        "<b>&amp;" in node.firstChild.data
        for node in picture.getElementsByTagName("text")
        if node.firstChild
    )
    async with playing(finding=findings.read(Path("inspect-1.lmplay"))) as app:
        assert app.screen() == before


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ({"format": 2}, "newer lmplay"),
        ({"format": 1, "session": {"models": []}}, "models"),
        ({"format": 1, "session": {"models": ["a"], "place": {"layer": -1}}}, "layer"),
        ([], "not a whole finding"),
    ],
)
def test_a_bad_finding_is_refused(saved, cause):
    Path("a.lmplay").write_text(json.dumps(saved))
    with pytest.raises(LmError, match=cause):
        findings.read(Path("a.lmplay"))
