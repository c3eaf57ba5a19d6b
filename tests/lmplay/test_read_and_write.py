import re
from pathlib import Path

import numpy as np

from lmcore import api, bundle, store
from lmcore.text.percent import percent
from tests.helpers import SAM, STORIES, make
from tests.lmplay.driving import playing

TEXT = "The keys to the cabinet are on the table."


async def test_read_shows_the_scorers_totals_and_jumps_to_a_disagreement():
    models = [api.load(name) for name in store.default_names("en")]
    words = api.line_up(TEXT, [api.surprisal(model, TEXT) for model in models])
    worst = max(words, key=lambda word: np.ptp(word.bits))
    async with playing(TEXT, page="read") as app:
        for model in models:
            score = api.score(model, TEXT)
            assert f"{score.perplexity:,.1f} over {score.tokens} tokens" in app.line_with(
                f"{score.bits_per_byte:.3f} bits"
            )
        await app.press("d")
        assert words[app.session.word] == worst
        assert all(f"{bits:.1f}" in app.screen() for bits in worst.bits)
        await app.press("w")
        assert (app.session.page, app.session.text, app.session.place.guess) == (
            "inspect",
            TEXT[: worst.start],
            worst.text,
        )
        await app.press("3")
        assert app.session.text + app.session.after == TEXT


async def test_read_shows_what_each_model_expected_in_place_of_the_chosen_word():
    async with playing("Once upon a carrot", page="read") as app:
        await app.press("right", "right", "right")
        assert "expected in place of carrot" in app.screen()
        for name in store.default_names("en"):
            first, second = api.next_tokens(api.load(name), "Once upon a ", 2).candidates
            assert f"·time {percent(first.probability)}  ·{second.word[1:]} " in app.screen()


async def test_neutral_settings_change_nothing_even_after_a_typed_space():
    async with playing("The keys to the cabinet ", page="write") as app:
        own, drawn = re.findall(r"[\d.]+%", app.line_with("·are"))
        assert own == drawn


async def test_read_compares_two_sentences_and_opens_a_file():
    Path("tale.txt").write_bytes(STORIES[:300].encode("utf-16"))
    async with playing("He is happy.", page="read") as app:
        await app.press("v", *"He are happy.", "enter")
        assert app.screen().count("A is ") == 5
        await app.press("o", "enter")
        assert app.session.text == STORIES[:300]


async def test_other_tokenizers_are_compared_in_bits_per_byte_and_unknown_words_are_flagged():
    bundle.save(make("ngram", SAM, "word", "lines"), store.own_folder("sam"))
    async with playing("I am Pam", page="read", models=("en/ngram", "sam")) as app:
        assert "perplexity" not in app.screen()
        assert "not comparable: hides 1 token behind <unk>" in app.screen()


def written(app, name):
    return "".join(word.text for word in app.app.main.page.written[name])


async def test_write_steps_goes_back_and_branches():
    async with playing("Once upon a ", page="write") as app:
        await app.press(*"....")
        four = written(app, "en/ngram")
        assert api.generate(api.load("en/ngram"), "Once upon a ").startswith(four)
        assert four.startswith("time")
        await app.press(",", ",", ".", ".")
        assert written(app, "en/ngram") == four
        second = api.next_tokens(api.load("en/ngram"), "Once upon a ").candidates[1]
        await app.press(*",,,,", "down", "enter", "a")
        assert app.session.text.startswith("Once upon a " + second.word.strip())


async def test_write_streams_stops_and_shows_what_a_setting_does():
    async with playing("She said", page="write", column=2) as app:
        await app.press("tab", *"-" * 6)
        assert (app.session.sampling.top_k, app.screen().count(" cut")) == (2, 3)
        assert "Cut after 2 tokens" in app.lines()[-5]
        app.send("space")
        while len(app.app.main.page.written.get("en/transformer", [])) < 2:
            await app.breathe()
        await app.press("space")
        stopped = written(app, "en/transformer")
        await app.settle()
        assert written(app, "en/transformer") == stopped
        assert api.generate(
            api.load("en/transformer"), "She said", 300, app.session.sampling
        ).startswith(stopped)


async def test_a_document_shows_its_passages_and_each_word_without_and_with_them():
    Path("notes.txt").write_text(
        "The Velmari drink a tea called moorleaf.\n\nTheir boats are made of glass."
    )
    async with playing("They like a tea called ") as app:
        await app.press("down", "o", "enter", "]")
        assert "weight 40%" in app.screen()
        assert "The Velmari drink a tea called moorleaf." in app.screen()
        assert len(re.findall(r"moorleaf +<\.1%→ 40%", app.screen())) == 4
        await app.press("o")
        assert "moorleaf" not in app.screen()


async def test_the_scoreboard_measures_and_names_a_winner():
    async with playing(models=("en/ngram", "en/lstm")) as app:
        await app.press("escape", "b")
        assert f"{store.card_of('en/lstm').history.score.bits_per_byte:.3f}" in app.line_with(
            "en/lstm  "
        )
        assert "en/lstm wins on their shared held-out text" in app.screen()


async def test_a_key_that_comes_with_the_one_that_opens_write_reaches_every_model():
    async with playing("Once upon a") as app:
        await app.press("escape", "4", ".")
        assert list(app.app.main.page.written) == list(app.session.models)


async def test_a_cut_that_is_far_down_the_list_is_still_on_the_screen():
    sampling = api.Sampling(top_p=0.99)
    chances = [c.probability for c in api.next_tokens(api.load("en/ngram"), "She ", 999).candidates]
    kept = next(n for n in range(1, 999) if sum(chances[:n]) >= 0.99)
    async with playing("She ", page="write", sampling=sampling) as app:
        assert kept > 12
        assert f"Cut after {kept} tokens" in app.screen()
