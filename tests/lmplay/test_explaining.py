"""Why, Flow and Tokens, by their keys and from the shell."""

import json
import re

import pytest

from lmcore import api, store
from lmcore.text.builtin import stories_in
from lmcore.text.percent import fine_percent
from lmplay.cli import run
from lmplay.state.session import Place
from tests.lmplay.driving import playing

TEXT = "The little fox opened the "
TOKENS = {"page": "inspect", "place": Place(view="tokenizer")}
COPIER = {"models": ("demo/copier2",), "follow_language": False}


def from_the_shell(capsys, *arguments):
    assert run([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)["models"]


@pytest.mark.parametrize("family", ["ngram", "lstm", "transformer", "moe"])
async def test_w_answers_in_a_sentence_and_x_does_what_its_row_promised(family):
    async with playing(TEXT, models=(f"en/{family}",)) as app:
        await app.press("down", "w")
        found = api.why(api.load(f"en/{family}"), TEXT, app.session.place.guess)
        assert found.summary in app.said()
        lead = found.particular[0]
        assert str(lead.part) in app.line_with("▸")
        await app.press("x")
        assert app.session.edits == ((f"en/{family}", lead.part.edit),)
        assert app.lines()[-2].split()[-1] == fine_percent(lead.probability)
        assert "x brings it back" in app.line_with("▸")
        await app.press("x")
        assert app.session.edits == ()


@pytest.mark.parametrize(
    ("family", "kind", "shown"),
    [
        ("transformer", "head", r"layer {layer}/\d head {index}/"),
        ("transformer", "mlp", r"The MLP, or"),
        ("moe", "expert", r"layer {layer}/\d.*▸ {index} "),
        ("lstm", "unit", r"unit {index} keeps"),
        ("ngram", "order", r"{index}▸"),
    ],
)
async def test_enter_opens_a_part_in_its_own_view(family, kind, shown):
    async with playing(TEXT, models=(f"en/{family}",)) as app:
        await app.press("down", "w")
        causes = api.why(api.load(f"en/{family}"), TEXT, app.session.place.guess).causes
        row = next(row for row, cause in enumerate(causes) if cause.part.kind == kind and row)
        await app.press(*["up"] * 8, *["down"] * row, "enter")
        part = causes[row].part
        assert re.search(shown.format(layer=part.layer + 1, index=part.index + 1), app.said())


async def test_v_asks_why_not_another_word_until_the_text_changes():
    async with playing(TEXT, models=("en/transformer",)) as app:
        await app.press("down", "w", "v", *"tree", "enter")
        found = api.why(api.load("en/transformer"), TEXT, app.session.place.guess, "tree")
        assert (
            f"and not “{found.rival.strip()}” ({fine_percent(found.rival_probability)})?"
            in app.said()
        )
        assert found.summary in app.said()
        await app.press("escape", "backspace")
        assert "and not" not in app.screen()


async def test_a_rival_that_cannot_be_told_apart_is_explained_and_can_be_taken_off():
    async with playing(TEXT, models=("en/lstm",)) as app:
        await app.press("down", "w")
        await app.press("v", *app.session.place.guess, "enter")
        assert "no token at which" in app.screen()
        await app.press("v", "enter")
        assert "Why does it give “" in app.screen()


async def test_t_patches_in_another_text_and_finds_where_the_copier_keeps_its_answer():
    async with playing("dragonflyrag", (100, 30), **COPIER, raw=True) as app:
        await app.press("down", "w", "t", *["left"] * 7, "backspace", "u", "enter")
        assert app.session.place.patch == "dragunflyrag"
        rows = [app.line_with(f" {name}  ").split() for name in ("embedding", "layer 1", "layer 2")]
        chances = [[float(cell.strip("<>%")) for cell in row[-8:]] for row in rows]
        # The letter itself, until layer 2 has copied it to the last token.
        assert [row.index(min(row)) for row in chances] == [0, 0, 7]
        assert all(min(row) < 5 and sorted(row)[1] > 50 for row in (chances[0], chances[2]))


@pytest.mark.parametrize("family", ["ngram", "rnn", "lstm", "ssm", "transformer", "moe"])
async def test_flow_is_walked_from_the_text_to_the_guess(family):
    async with playing(TEXT, models=(f"en/{family}",)) as app:
        await app.press("down", "w", "tab")
        stops = api.flow(api.load(f"en/{family}"), TEXT, app.session.place.guess)
        for stop in stops:
            assert not stop.parameters or f"{stop.parameters:,}" in app.screen()
            if stop.kind == "softmax":
                logit, total = re.search(r"exp\(([−\d.]+)\) ÷ (\S+)", app.screen()).groups()
                worked = 2.718281828 ** float(logit.replace("−", "-")) / float(
                    total.replace(",", "")
                )
                assert worked == pytest.approx(stops[-1].chance, rel=0.01)
            await app.press("down")
        await app.press("enter")
        assert "Why does it give" in app.screen()


@pytest.mark.parametrize(
    ("text", "lesson"),
    [
        ("I like strawberry ", "tokens, not 10 letters"),
        ("It costs 1234567 ", "never told how large"),
        ("It is 龘 ", "spelled in bytes"),
        ("I see the ", "a token of its own"),
    ],
)
async def test_tokens_says_what_a_word_teaches(text, lesson):
    async with playing(text, **TOKENS, follow_language=False) as app:
        assert lesson in app.said()
        for code, title in ("en", "English models"), ("zh", "Chinese models"):
            count = len(store.load(f"{code}/ngram").tokenizer.encode(text.strip()))
            assert f" {count} tokens" in app.line_with(f"{title}   ")


async def test_the_merges_are_replayed_one_at_a_time():
    async with playing("I see the ", **TOKENS) as app:
        assert "· t h e" in app.line_with("one by one")
        assert "0 of 3" in app.screen()
        await app.press("down", "down", "down")
        assert app.screen().count(" is token ") == 4
        assert "next merge" not in app.screen()


def test_why_from_the_shell_names_edits_that_inspect_takes(capsys):
    asked = TEXT, "--guess", "door", "--model", "en/moe"
    (found,) = from_the_shell(capsys, "why", *asked)
    assert {cause["kind"] for cause in found["causes"]} == {"head", "mlp", "expert"}
    for cause in found["causes"][:3]:
        edit = json.dumps(cause["edit"])
        (edited,) = from_the_shell(capsys, "inspect", *asked, "--view", "layers", "--edit", edit)
        assert edited["probability"] == pytest.approx(cause["probability"], rel=1e-3)
    assert run(["why", *asked]) == 0
    assert found["summary"] in capsys.readouterr().out


def test_tokens_from_the_shell_spell_the_text(capsys):
    text = "A 龘\x1b[2J costs 12"
    for model in from_the_shell(capsys, "tokens", text, "--lang", "en"):
        assert bytes.fromhex(" ".join(t["bytes"] for t in model["tokens"])).decode() == text
        assert [t["id"] for t in model["tokens"]] == store.load(model["name"]).tokenizer.encode(
            text
        )
    assert run(["tokens", text]) == 0
    assert "\x1b" not in capsys.readouterr().out


async def test_a_chinese_character_opens_at_the_token_that_carries_it():
    model = api.load("zh/transformer")
    text = next(
        text
        for text in (stories_in("zh")[:end] for end in range(3, 60))
        if len(api.next_tokens(model, text).candidates[0].adds) > 1
    )
    token = api.next_tokens(model, text).candidates[0]
    async with playing(text, models=("zh/transformer",)) as app:
        await app.press("down", "w")
        assert app.session.place.guess == token.adds[0]
        assert f"give “{token.word}”" in app.screen()
